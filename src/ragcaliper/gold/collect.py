"""Cases that need no LLM: question-answer pairs that exist already, and questions that users asked."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from ragcaliper.blocking import blocking
from ragcaliper.corpus.reading import holds_documents, read_corpus
from ragcaliper.gold.chunks import ids_as_tag
from ragcaliper.gold.desk import open_desk
from ragcaliper.gold.evidence import find_evidence
from ragcaliper.gold.files import case_id, existing_cases, read_gold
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
    rows = {
        at: {"id": case.id, **gold_row(case), "origin": "imported"}
        | {name: value for name, value in case.tags.items() if value is not None}
        for at, case in enumerate(cases)
    }
    chunks = None if corpus is None else read_corpus(corpus)
    async with open_desk(chosen, progress, [read]) as desk:
        if chunks is not None:
            bare = [at for at, case in enumerate(cases) if not case.evidence and case.answerable is not False]
            asked = [at for at in bare if cases[at].reference]
            places = dict(zip(asked, find_evidence([cases[at] for at in asked], chunks), strict=True))
            doubts = {at: chunks["text"][each.chunk] for at, each in places.items() if each and not each.sure}
            unsupported = await desk.each(
                tr("Checking evidence", "正在核对证据"),
                list(doubts),
                lambda at: judged_stale(desk.panel.judge, cases[at], doubts[at]),
            )
            for at in bare:
                if (place := places.get(at)) and not unsupported.get(at):
                    home = {"relevant_ids": [chunks["id"][place.chunk]]}
                    rows[at] |= (
                        ids_as_tag(home) if holds_documents(corpus) else home | {"relevant_grades": None}
                    )
                    rows[at]["evidence"] = place.quotes
                else:
                    rows[at]["needs_review"] = True
    for at, error in desk.failed.items():
        added.left_out["failed"], added.failure = len(desk.failed), str(error)
        del rows[at]
    added.ids = add_in_tiers(path, list(rows.values()), tier, own)
    added.needs_review = sum(row.get("needs_review") is True for row in rows.values())
    unfound = (row["question"] for row in rows.values() if row.get("needs_review") and "evidence" not in row)
    if chunks is not None:
        added.notes += [
            tr("No evidence found for: ", "未找到证据：") + each for each in islice(unfound, _NAMED)
        ]
    return added


import_gold = blocking(aimport_gold)


def sample_gold(
    logs: Any, file: str | Path, count: int = 100, *, tier: Tier | None = None, seed: int = 0, **settings: Any
) -> Added:
    """Add `count` questions from a log or a stored run, each from another group of like questions.

    They are stratified by kind, by confidence, and by the tags in the setting `by`. A logged answer never
    becomes a reference, so a case without one is flagged `needs_review`.
    """
    path, chosen, added = Path(file), load_settings(**settings), Added()
    log = read_log(logs, chosen)
    segments = [slicing_column(log.samples, tag) for tag in chosen.by]
    own = load_settings(**settings | {"columns": None})
    known = {Question(text).letters for text in existing_cases(path, own.columns).samples["question"]}
    texts = log.samples["question"].to_list()
    pools: dict[str, list[dict[str, Any]]] = {"common": [], "tail": []}
    groups, before = groups_of(log.samples["question"]), 0
    for group, case in zip(groups, iter_samples(log.samples[[g[0] for g in groups]]), strict=True):
        frequency = "common" if len(group) > 1 and before < 0.8 * len(texts) else "tail"
        before += len(group)
        if known and any(Question(text).letters in known for text in {texts[at] for at in group}):
            added.left_out["known"] += 1
        elif Question(case.question or "").letters:
            tags = {"frequency": frequency, "times_asked": len(group)} | {
                s.name: s[group[0]] for s in segments
            }
            pools[frequency].append(_logged(case) | tags)
    strata = ["kind", "confidence_band", *(segment.name for segment in segments)]
    common, tail = (
        [pool[at] for at in stratified([tuple(row[name] for name in strata) for row in pool], seed)]
        for pool in pools.values()
    )
    wanted = round(count * chosen.gold.common)
    taken = common[: max(wanted, count - len(tail))]
    rows = taken + tail[: count - len(taken)]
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
    new = []
    for case in cases:
        if not (case.question or "").strip():
            added.left_out["blank"] += 1
        elif _asked(case) in known:
            added.left_out["known"] += 1
        else:
            known.add(_asked(case))
            new.append(replace(case, id=case_id(gold_row(case))) if case.id in taken else case)
    return new


def _asked(case: Sample) -> tuple[str, str]:
    return " ".join((case.question or "").split()), str(case.history or "")


def _logged(case: Sample) -> dict[str, Any]:
    sure = case.confidence
    band = None if sure is None else "low" if sure < _LOW else "high" if sure >= _HIGH else "medium"
    return gold_row(case) | {
        "kind": kind_of(case),
        "language": language_of(case.question or ""),
        "confidence_band": band,
        "origin": "logged",
        "needs_review": not (case.reference or case.answerable is False) or None,
    }
