"""Single samples made ready to show: which are the worst, and which words of their texts to mark."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import polars as pl

from ragcaliper.language import tr
from ragcaliper.results.run import Case, Run

ClaimJson = Mapping[str, Any]

_AROUND = 40


class Stretch(NamedTuple):
    text: str
    mark: str
    """Empty, "evidence", a verdict, or "fault" for the very words that make a claim wrong."""


class Quote(NamedTuple):
    source: str
    stretches: list[Stretch]


class ClaimGroup(NamedTuple):
    title: str
    claims: Sequence[ClaimJson]
    passages: Sequence[str] = ()
    names: Sequence[str] = ()

    def quotes(self, claim: ClaimJson) -> list[Quote]:
        """The evidence of one claim, with a little of what surrounds it."""
        return [
            Quote(self.names[each["passage"]], _excerpt(self.passages[each["passage"]], each))
            for each in claim["evidence"]
            if each["passage"] < len(self.passages)
        ]


def shortfalls(run: Run) -> pl.Series:
    """For each sample, how far its scores fall below a good reading, in all."""
    gaps = [
        ((info.reading[1] - pl.col(name)) * (1 if info.higher_is_better else -1)).clip(0)
        for name, info in run.info.metrics.items()
        if info.reading
    ]
    if not gaps:
        return pl.zeros(run.info.samples, eager=True)
    return run.values.select(pl.sum_horizontal(gaps)).to_series()


def with_failures(run: Run) -> pl.Series:
    """For each sample, whether any of its scores failed."""
    failed = pl.repeat(False, run.info.samples, eager=True)
    for column in run.scores:
        failed |= column.struct.field("status") == "failed"
    return failed


def worst_positions(run: Run, most: int) -> list[int]:
    """The samples that fall shortest. Those with a made-up claim come first, but leave room for one other."""
    faithfulness = run.values.get_column("faithfulness", default=pl.ones(run.info.samples, eager=True))
    ranked = (
        pl.DataFrame({"gap": shortfalls(run), "made_up": (faithfulness < 1).fill_null(False)})
        .with_row_index()
        .filter((pl.col("gap") > 0) | pl.col("made_up"))
        .sort("gap", descending=True, maintain_order=True)
    )
    first = ranked.filter("made_up")["index"].head(most - 1)
    return list(dict.fromkeys([*first, *ranked["index"].head(most)]))[:most]


def answer_claims(case: Case) -> Sequence[ClaimJson]:
    claims: Sequence[ClaimJson] = case.findings.get("answer", {}).get("claims", ())
    return claims


def marked(text: str, claims: Iterable[ClaimJson]) -> list[Stretch]:
    """A text cut where its marks change. Where claims overlap, the worse one shows."""
    ordered = sorted(claims, key=lambda claim: claim["verdict"] != "supported")
    spans = [(claim, claim["verdict"]) for claim in ordered]
    for claim in ordered:
        if claim["verdict"] != "supported":
            spans += [(fault, "fault") for fault in claim["faults"] or [claim]]
    return _cut(text, spans)


def marked_contexts(case: Case) -> dict[str, list[Stretch]]:
    """Each context by its name, with what the answer's claims were checked against."""
    evidence = [each for claim in answer_claims(case) for each in claim["evidence"]]
    return {
        name: _cut(text, [(each, "evidence") for each in evidence if each["passage"] == at])
        for at, (name, text) in enumerate(zip(context_names(case), case.sample.contexts or (), strict=True))
    }


def _cut(text: str, spans: Iterable[tuple[ClaimJson, str]]) -> list[Stretch]:
    marks = [""] * len(text)
    for span, mark in spans:
        marks[span["start"] : span["end"]] = [mark] * len(text[span["start"] : span["end"]])
    runs = groupby(zip(text, marks, strict=True), key=lambda pair: pair[1])
    return [Stretch("".join(letter for letter, _ in letters), mark) for mark, letters in runs]


def context_names(case: Case) -> list[str]:
    ids = list(case.sample.context_ids or ())
    numbers = range(len(case.sample.contexts or ()))
    return [f"[{at + 1}]" + (f" {ids[at]}" if at < len(ids) and ids[at] else "") for at in numbers]


def claim_groups(case: Case) -> list[ClaimGroup]:
    """Each set of claims that was checked for a sample, with what it was checked against."""
    sample, found = case.sample, case.findings
    contexts = sample.contexts or (), context_names(case)
    recalled, match = found.get("reference", {}).get("claims", ()), found.get("match", {})
    stated, expected = match.get("answer_claims", ()), match.get("reference_claims", ())
    groups = [
        ClaimGroup(
            tr("The answer, against the contexts", "回答是否有上下文依据"), answer_claims(case), *contexts
        ),
        ClaimGroup(tr("The reference, against the contexts", "上下文是否涵盖参考答案"), recalled, *contexts),
        ClaimGroup(tr("The answer, against the reference", "回答是否符合参考答案"), stated),
        ClaimGroup(tr("The reference, against the answer", "回答是否涵盖参考答案"), expected),
    ]
    return [group for group in groups if group.claims]


def _excerpt(passage: str, span: Mapping[str, int]) -> list[Stretch]:
    start, end = span["start"], span["end"]
    before = "…" * (start > _AROUND) + passage[max(0, start - _AROUND) : start]
    after = passage[end : end + _AROUND] + "…" * (end + _AROUND < len(passage))
    return [Stretch(before, ""), Stretch(passage[start:end], "evidence"), Stretch(after, "")]
