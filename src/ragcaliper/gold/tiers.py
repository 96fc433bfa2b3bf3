"""Tiers, must-pass cases and retirement."""

import random
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any, Protocol

import polars as pl

from ragcaliper.errors import InputError
from ragcaliper.gold.files import add_cases, case_ids, existing_cases, read_gold, update_cases
from ragcaliper.gold.formats import Row
from ragcaliper.gold.questions import Question
from ragcaliper.language import tr
from ragcaliper.samples.cells import is_marked
from ragcaliper.samples.reader import sample_from
from ragcaliper.samples.sample import FIELDS, OUTPUT_FIELDS, Sample, iter_samples
from ragcaliper.samples.tiers import NESTED, in_tier, tag_text
from ragcaliper.settings import Settings, load_settings
from ragcaliper.settings.gold import Tier
from ragcaliper.store import Store
from ragcaliper.text import language_of


class Fixed(Protocol):
    """A case of the bad-case library."""

    @property
    def id(self) -> str: ...
    @property
    def question(self) -> str | None: ...
    @property
    def status(self) -> str: ...
    @property
    def run(self) -> str: ...


def stratified(strata: Sequence[Hashable], seed: object = 0) -> list[int]:
    """All positions, in a random order whose every beginning holds the strata in proportion.

    One of each stratum comes first, so that a small one is not left out.
    """
    chance, members = random.Random(str(seed)), dict[Hashable, list[int]]()
    for at, stratum in enumerate(strata):
        members.setdefault(stratum, []).append(at)
    keys: dict[int, tuple[bool, float]] = {}
    for own in members.values():
        chance.shuffle(own)
        keys |= {at: (rank > 0, (rank + chance.random()) / len(own)) for rank, at in enumerate(own)}
    return sorted(keys, key=keys.__getitem__)


def tag_of(case: Sample, name: str) -> str:
    """A tag as text, whatever the case of its name; "" if there is none."""
    return next((str(value) for key, value in case.tags.items() if key.lower() == name and value), "")


def kind_of(case: Sample) -> str:
    """Its `kind` tag, or else what its words suggest."""
    if tagged := tag_of(case, "kind"):
        return tagged
    return "unanswerable" if case.answerable is False else Question(case.question or "").kind


def gold_row(case: Sample, without: Sequence[str] = ("id", "session", "user")) -> dict[str, Any]:
    """What of a sample belongs in a gold file: what was asked and what is right, and no output."""
    names = [name for name in FIELDS if name not in OUTPUT_FIELDS and name not in without]
    return {name: value for name in names if (value := getattr(case, name)) is not None}


def add_in_tiers(path: Path, rows: Sequence[Row], tier: Tier | None, settings: Settings) -> list[str]:
    """Add cases. Those without a tier go to `tier`, or else fill the smallest tiers that have room."""
    gold = existing_cases(path, settings.columns).samples
    known = set(gold["id"])
    new = [row for row, name in zip(rows, case_ids(rows), strict=True) if name not in known]
    cases = [sample_from(row) for row in new]
    bare = [at for at, case in enumerate(cases) if not tag_of(case, "tier")]
    tiers = [tier] * len(bare) if tier else _tiers(gold, [cases[at] for at in bare], settings)
    for at, name in zip(bare, tiers, strict=True):
        new[at] = {**new[at], "tier": name}
    return add_cases(path, new, settings.columns)


def assign_tiers(
    file: str | Path, ids: Iterable[str] = (), tier: Tier | None = None, **settings: Any
) -> dict[str, int]:
    """Move these cases to `tier`; or, without ids, give a tier to each case that has none.

    Returns how many cases in use each tier then adds to the smaller ones.
    """
    path, chosen = Path(file), load_settings(**settings)
    samples, names = read_gold(path, chosen.columns).samples, list(ids)
    if names and not tier:
        raise InputError(tr("Name the tier to move them to, with --to.", "请用 --to 指定要移入的层级。"))
    bare = in_tier(samples, None) & (tag_text(samples, "tier") == "")
    names = names or samples["id"].filter(bare).to_list()
    cases = list(iter_samples(samples.filter(bare)))
    tiers = [tier] * len(names) if tier else _tiers(samples.filter(~bare), cases, chosen)
    update_cases(path, {name: {"tier": to} for name, to in zip(names, tiers, strict=True)}, chosen.columns)
    samples = read_gold(path, chosen.columns).samples
    counts = Counter(tag_text(samples, "tier").filter(in_tier(samples, None)).replace("", "full"))
    return dict.fromkeys((*NESTED, "stress"), 0) | counts


def retire_cases(file: str | Path, ids: Iterable[str], reason: str, **settings: Any) -> None:
    """Keep these cases in the file, with the reason, and out of every run."""
    if not is_marked(reason):
        raise InputError(tr("Say why they are retired, with --reason.", "请用 --reason 说明停用原因。"))
    update_cases(Path(file), {name: {"retired": reason} for name in ids}, load_settings(**settings).columns)


def promote_case(
    file: str | Path, case: Fixed, reference: str | None = None, *, force: bool = False, **settings: Any
) -> str:
    """Put a fixed case of `bad_cases()` in the core tier as must-pass, and return its id in the gold file."""
    path, chosen = Path(file), load_settings(**settings)
    if case.status != "fixed" and not force:
        raise InputError(
            tr(
                f"Case {case.id!r} is not fixed yet. Run `ragcaliper cases add` once it is, or add --force.",
                f"案例 {case.id!r} 尚未修复。请在修复后运行 `ragcaliper cases add`，或加上 --force。",
            )
        )
    with Store(chosen) as store:
        run = store.find(case.run)
        sample = run.case(case.id).sample if run else Sample(case.id, case.question)
    samples = existing_cases(path, chosen.columns).samples
    own = samples.filter(samples["question"] == (case.question or ""))
    own = own.filter(own["id"] == case.id) if case.id in own["id"] else own.head(1)
    marks: dict[str, Any] = {"must_pass": True} | ({"reference": reference} if reference else {})
    if own.height:
        tier = "smoke" if tag_text(own, "tier")[0] == "smoke" else "core"
        update_cases(path, {own["id"][0]: marks | {"tier": tier, "retired": None}}, chosen.columns)
        return str(own["id"][0])
    row = ({} if case.id in samples["id"] else {"id": case.id}) | gold_row(sample) | marks
    lacks_gold = not row.keys() & {"reference", "evidence", "relevant_ids"} and sample.answerable is not False
    row |= {"tier": "core", "origin": "promoted", "needs_review": lacks_gold or None}
    add_cases(path, [row], chosen.columns)
    return case_ids([row])[0]


def _tiers(gold: pl.DataFrame, cases: Sequence[Sample], settings: Settings) -> list[Tier]:
    """Each tier gets the kinds and languages in proportion."""
    places: list[Tier] = []
    for tier in NESTED[:-1]:
        room = getattr(settings.gold, tier) - int(in_tier(gold, tier).sum()) - len(places)
        places += [tier] * min(len(cases), room)
    order = stratified([(kind_of(case), language_of(case.question or "")) for case in cases])
    found = dict(zip(order, places, strict=False))
    return [found.get(at, "regression") for at in range(len(cases))]
