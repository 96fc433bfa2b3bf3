"""Cases that need no LLM: question-answer pairs that exist already, and questions that users asked."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from ragcaliper.blocking import blocking
from ragcaliper.corpus.reading import holds_documents, read_corpus
from ragcaliper.gold.chunks import ids_as_tag
from ragcaliper.gold.desk import Desk, open_desk
from ragcaliper.gold.evidence import find_evidence
from ragcaliper.gold.files import existing_cases, read_gold
from ragcaliper.gold.formats import Row
from ragcaliper.gold.logs import groups_of, read_log
from ragcaliper.gold.questions import Question
from ragcaliper.gold.staleness import judged_stale
from ragcaliper.gold.tiers import add_in_tiers, gold_row, kind_of, stratified
from ragcaliper.language import tr
from ragcaliper.results.run import slicing_column
from ragcaliper.samples.sample import Sample, iter_samples
from ragcaliper.settings import load_settings
from ragcaliper.settings.gold import Tier
from ragcaliper.text import language_of

_NAMED = 10
_COMMON = 0.8
"""The share of a log that its common questions make up."""
_LOW, _HIGH = 0.5, 0.8
"""Where the bands of confidence meet."""


@dataclass
class Added:
    """What a command added to a gold file."""

    ids: list[str] = field(default_factory=list)
    needs_review: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    """How many candidates were not added, for each reason."""
    notes: list[str] = field(default_factory=list)
    failure: str | None = None
    """What went wrong with a model. The same command goes on from there."""
    usage: dict[str, float] = field(default_factory=dict)


async def aimport_gold(
    pairs: Any,
    file: str | Path,
    corpus: Any = None,
    *,
    tier: Tier | None = None,
    encoding: str | None = None,
    progress: bool = True,
    **settings: Any,
) -> Added:
    """Add question-answer pairs to a gold file, each with the evidence that `corpus` holds for it.

    A pair that the corpus does not support gets no evidence, and is flagged `needs_review`.
    """
    path, chosen, added = Path(file), load_settings(**settings), Added()
    read = read_gold(pairs, chosen.columns, encoding)
    own = load_settings(**settings | {"columns": None})  # the columns that were passed are the source's
    cases = _new_pairs(list(iter_samples(read.samples)), existing_cases(path, own.columns).samples, added)
    rows = [
        gold_row(case, without=())
        | {"origin": "imported"}
        | {name: value for name, value in case.tags.items() if value is not None}
        for case in cases
    ]
    chunks = None if corpus is None else read_corpus(corpus)
    async with open_desk(chosen, progress, [read]) as desk:
        found = {} if chunks is None else await _evidence(desk, cases, chunks, holds_documents(corpus))
    for error in desk.failed.values():
        added.left_out["failed"], added.failure = len(desk.failed), str(error)
    kept = {at: {**row, **found.get(at, {})} for at, row in enumerate(rows) if at not in desk.failed}
    added.ids = add_in_tiers(path, list(kept.values()), tier, own)
    added.needs_review = sum(row.get("needs_review") is True for row in kept.values())
    unfound = [kept[at]["question"] for at in found if at in kept and "evidence" not in found[at]]
    added.notes += [tr("No evidence found for: ", "未找到证据：") + each for each in unfound[:_NAMED]]
    return added


import_gold = blocking(aimport_gold)


async def _evidence(
    desk: Desk, cases: Sequence[Sample], chunks: pl.DataFrame, our_ids: bool
) -> dict[int, Row]:
    """What to add to each case that lacks evidence: its chunk and sentences, or else `needs_review`."""
    bare = [at for at, case in enumerate(cases) if not case.evidence and case.answerable is not False]
    asked = [at for at in bare if cases[at].reference]
    searched = zip(asked, find_evidence([cases[at] for at in asked], chunks), strict=True)
    places = {at: place for at, place in searched if place}
    unsupported = await desk.each(
        tr("Checking evidence", "正在核对证据"),
        [at for at, place in places.items() if not place.sure],
        lambda at: judged_stale(desk.panel.judge, cases[at], chunks["text"][places[at].chunk]),
    )
    found: dict[int, Row] = {at: {"needs_review": True} for at in bare}
    for at, place in places.items():
        if not unsupported.get(at):
            home = {"relevant_ids": [chunks["id"][place.chunk]]}
            ids = ids_as_tag(home) if our_ids else home | {"relevant_grades": None}
            found[at] = {**ids, "evidence": place.quotes}
    return found


def sample_gold(
    logs: Any,
    file: str | Path,
    count: int = 100,
    *,
    tier: Tier | None = None,
    seed: int = 0,
    encoding: str | None = None,
    **settings: Any,
) -> Added:
    """Add `count` questions from a log or a stored run, each from another group of like questions.

    They are stratified by kind, by confidence, and by the tags in the setting `by`. A logged answer never
    becomes a reference, so a case without one is flagged `needs_review`.
    """
    path, chosen, added = Path(file), load_settings(**settings), Added()
    log = read_log(logs, chosen, encoding)
    segments = [slicing_column(log.samples, tag) for tag in chosen.by]
    own = load_settings(**settings | {"columns": None})
    known = {Question(text).letters for text in existing_cases(path, own.columns).samples["question"]}
    texts = log.samples["question"].to_list()
    pools: dict[str, list[tuple[Sample, Row]]] = {"common": [], "tail": []}
    groups, before = groups_of(log.samples["question"]), 0
    for group, case in zip(groups, iter_samples(log.samples[[g[0] for g in groups]]), strict=True):
        frequency = "common" if len(group) > 1 and before < _COMMON * len(texts) else "tail"
        before += len(group)
        if known and any(Question(text).letters in known for text in {texts[at] for at in group}):
            added.left_out["known"] += 1
        elif re.search(r"[\w+#]", case.question or ""):
            tags = {"kind": kind_of(case), "confidence_band": _band(case.confidence)}
            counts = {"frequency": frequency, "times_asked": len(group)}
            pools[frequency].append((case, tags | counts | {each.name: each[group[0]] for each in segments}))
    strata = ["kind", "confidence_band", *(segment.name for segment in segments)]
    common, tail = (
        [pool[at] for at in stratified([tuple(tags[name] for name in strata) for _, tags in pool], seed)]
        for pool in pools.values()
    )
    wanted = round(count * chosen.gold.common)
    taken = common[: max(wanted, count - len(tail))]
    rows = [_logged(case) | dict(tags) for case, tags in taken + tail[: count - len(taken)]]
    if len(taken) != wanted or len(rows) < count:
        added.notes.append(
            tr(
                f"The log has only {len(common):,} new groups of common questions, {len(tail):,} of rare.",
                f"日志中只有 {len(common):,} 组新的常见问题和 {len(tail):,} 组长尾问题。",
            )
        )
    added.notes += log.warnings
    added.ids = add_in_tiers(path, rows, tier, own)
    added.needs_review = sum(bool(row["needs_review"]) for row in rows)
    return added


def _new_pairs(cases: Sequence[Sample], gold: pl.DataFrame, added: Added) -> list[Sample]:
    """Those that the file lacks. One whose id is taken by another question gets a new id."""
    known, taken = {_asked(case) for case in iter_samples(gold)}, set(gold["id"])
    for_anyone = {asked[:2] for asked in known if asked[2] is None}
    new = []
    for case in cases:
        if not (case.question or "").strip():
            added.left_out["blank"] += 1
        elif _asked(case) in known or _asked(case)[:2] in for_anyone:
            added.left_out["known"] += 1
        else:
            known.add(_asked(case))
            new.append(replace(case, id="") if case.id in taken else case)
    return new


def _asked(case: Sample) -> tuple[str, str, str | None]:
    return " ".join((case.question or "").split()), str(case.history or ""), case.user


def _band(confidence: float | None) -> str | None:
    if confidence is None:
        return None
    return "low" if confidence < _LOW else "high" if confidence >= _HIGH else "medium"


def _logged(case: Sample) -> dict[str, Any]:
    return gold_row(case) | {
        "language": language_of(case.question or ""),
        "origin": "logged",
        "needs_review": not (case.reference or case.answerable is False) or None,
    }
