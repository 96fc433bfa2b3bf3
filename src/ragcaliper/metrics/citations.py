"""Whether an answer's citations hold, and whether a structured answer agrees with itself."""

import asyncio
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from ragcaliper.judges.findings import Claim, Grounding
from ragcaliper.language import tr
from ragcaliper.metrics.base import metric
from ragcaliper.metrics.citing import Cited, Citing, passages_of, read_citations
from ragcaliper.metrics.generation import nothing_to_check
from ragcaliper.metrics.inquiry import Inquiry
from ragcaliper.samples.sample import Sample
from ragcaliper.samples.score import Score
from ragcaliper.text import citation_marks, declines, sentences

_CONFIDENT = 0.7
_MOST_QUOTED = 3


@dataclass(frozen=True)
class Audit:
    """An answer's citations, checked."""

    sound: list[str]
    """One id for each citation whose passage supports some of its sentence."""
    idle: list[str]
    """One for each whose passage does not, or does not exist."""
    invented: list[str]
    covered: int
    """How many claims their own citations support."""
    uncovered: list[str]


@metric("answer", "contexts", reading=(0.7, 0.9))
async def citation_precision(inquiry: Inquiry) -> Score:
    """The share of the citations whose passage supports a claim of their sentence. Invented ids count."""
    if isinstance(found := await _audited(inquiry), Score):
        return found
    sound, total = len(found.sound), len(found.sound) + len(found.idle)
    if not total:
        return Score.skipped(tr("the answer cites nothing", "回答没有引用"))
    said = [
        tr(f"{sound} of {total} citations support their sentence", f"{total} 处引用中 {sound} 处支持所在句")
    ]
    if idle := ", ".join(dict.fromkeys(name for name in found.idle if name not in found.invented)):
        said.append(tr(f"cited without support: {idle}", f"不支持所在句的引用：{idle}"))
    return Score(sound / total, joined([*said, *invented_in_words(found.invented)]))


@metric("answer", "contexts", reading=(0.7, 0.9))
async def citation_recall(inquiry: Inquiry) -> Score:
    """The share of the claims that the passages cited for their sentence support."""
    if isinstance(found := await _audited(inquiry), Score):
        return found
    covered, total = found.covered, found.covered + len(found.uncovered)
    said = [
        tr(
            f"{covered} of {total} claims have a citation that supports them",
            f"{total} 条陈述中 {covered} 条有引用支持",
        )
    ]
    if lacking := quoted(found.uncovered):
        said.append(tr(f"without one: {lacking}", f"缺少有效引用：{lacking}"))
    return Score(covered / total, joined([*said, *invented_in_words(found.invented)]))


@metric("answer", "contexts", "confidence|insufficient_evidence", reading=(0.7, 0.9))
async def structured_consistency(inquiry: Inquiry) -> Score:
    """1 where `citations`, `confidence` and `insufficient_evidence` fit the answer and the contexts."""
    sample, citing = inquiry.sample, read_citations(inquiry.sample)
    found = await inquiry.answer_grounding()
    problems = [*invented_in_words(citing.invented), *structure_problems(sample, citing, found)]
    return Score(0.0, joined(problems)) if problems else Score(1.0)


def in_use(samples: pl.DataFrame) -> bool:
    """Whether any answer cites. Where none does, a recall of 0 would say nothing about the application."""
    if "citations" in samples.columns and samples["citations"].list.len().sum():
        return True
    if "answer" not in samples.columns:
        return False
    ids = pl.col("context_ids") if "context_ids" in samples.columns else pl.lit(None)
    bracketed = samples.select("answer", ids=ids).filter(pl.col("answer").str.contains(r"[\[【［〔(（]|##"))
    return any(citation_marks(answer, known or ()) for answer, known in bracketed.iter_rows())


def structure_problems(sample: Sample, citing: Citing, found: Grounding) -> Iterator[str]:
    """Where what an answer reports about itself disagrees with its text or with the contexts."""
    confidence, lacks_evidence = sample.confidence or 0, sample.insufficient_evidence
    if lacks_evidence and confidence >= _CONFIDENT:
        yield tr(
            f"insufficient_evidence is true, yet confidence is {confidence:g}",
            f"自称证据不足，置信度却为 {confidence:g}",
        )
    if lacks_evidence and found.claims and not any(declines(s.text) for s in sentences(sample.answer or "")):
        yield tr("insufficient_evidence is true, yet it answers without reserve", "自称证据不足，却照常作答")
    if lacks_evidence is False and found.declines:
        yield tr("insufficient_evidence is false, yet it declines", "自称证据充分，却拒绝回答")
    if confidence >= _CONFIDENT and (wrong := quoted([c.text for c in found.claims if not c.supported])):
        yield tr(
            f"confidence is {confidence:g}, yet nothing supports {wrong}",
            f"置信度为 {confidence:g}，但{wrong}没有依据",
        )
    if sample.citations is None:
        return
    listed = passages_of(citing.listed)
    if unlisted := ", ".join(
        {n: 0 for cited in citing.inline for n, places in cited.items() if places - listed}
    ):
        yield tr(f"cited in the text but not listed: {unlisted}", f"正文引用了 {unlisted}，引用列表中却没有")
    elif found.claims and not sample.citations and not lacks_evidence:
        yield tr("it makes claims, yet lists no citation", "作出了陈述，引用列表却为空")


def invented_in_words(ids: Sequence[str]) -> list[str]:
    names = ", ".join(ids)
    return (
        [tr(f"invented ids, never in the contexts: {names}", f"编造的引用（上下文中不存在）：{names}")]
        if ids
        else []
    )


def quoted(texts: Sequence[str]) -> str:
    return tr(", ", "、").join(f"“{text}”" for text in texts[:_MOST_QUOTED]) + " …" * (
        len(texts) > _MOST_QUOTED
    )


def joined(remarks: Sequence[str]) -> str:
    return tr("; ", "；").join(remarks)


async def _audited(inquiry: Inquiry) -> Audit | Score:
    """The audit, or else the score that says why there is none."""
    found, citing = await inquiry.answer_grounding(), read_citations(inquiry.sample)
    if not found.claims or not citing.sentences:
        return nothing_to_check(found)
    if names := ", ".join(citing.unplaced):
        return Score.skipped(
            tr(
                f"the contexts have no ids, so {names} cannot be looked up",
                f"上下文没有 id，无法核对 {names}",
            )
        )
    return await inquiry.once("citations", lambda: _audit(inquiry, citing, found))


async def _audit(inquiry: Inquiry, citing: Citing, found: Grounding) -> Audit:
    groups = [({at}, cited) for at, cited in enumerate(citing.inline) if cited]
    unmarked = {at for at, cited in enumerate(citing.inline) if not cited}
    groups += [(unmarked, citing.loose)] if unmarked else []
    checked = await asyncio.gather(*(_against_cited(inquiry, citing, found, *group) for group in groups))
    # A source of the whole answer may have served a sentence that has marks of its own.
    used = _sources([*found.claims, *(checked[-1] if unmarked else ())])
    holds = [(name, bool(places & used)) for name, places in citing.loose.items()]
    for (_, cited), claims in zip(groups, checked, strict=True):
        if cited is not citing.loose:
            holds += [(name, bool(places & _sources(claims))) for name, places in cited.items()]
    claims = sorted((claim for group in checked for claim in group), key=lambda claim: claim.start)
    return Audit(
        sound=[name for name, sound in holds if sound],
        idle=[name for name, sound in holds if not sound],
        invented=citing.invented,
        covered=sum(claim.supported for claim in claims),
        uncovered=[claim.text for claim in claims if not claim.supported],
    )


async def _against_cited(
    inquiry: Inquiry, citing: Citing, found: Grounding, group: set[int], cited: Cited
) -> list[Claim]:
    """The claims of some sentences, judged by their cited passages alone.

    The answer's own grounding settles that where it found just those passages, or no support anywhere.
    """
    starts, places = [sentence.start for sentence in citing.sentences], sorted(passages_of(cited))

    def own(claims: Sequence[Claim]) -> list[Claim]:
        return [claim for claim in claims if max(bisect_left(starts, claim.end) - 1, 0) in group]

    claims = own(found.claims)
    if _sources(claims) in (set(), set(places)):
        return claims
    again: list[Claim] = []
    if places:
        start = starts[max(min(group) - 1, 0)]  # the sentence before tells what "it" is
        text = (inquiry.sample.answer or "")[start : citing.sentences[max(group)].end]
        narrow = await inquiry.ground(text, [(inquiry.sample.contexts or ())[at] for at in places])
        again = own([_moved(claim, start, places) for claim in narrow.claims])
    return again or [replace(claim, verdict="unsupported") for claim in claims]


def _moved(claim: Claim, offset: int, places: Sequence[int]) -> Claim:
    evidence = tuple(replace(each, passage=places[each.passage]) for each in claim.evidence)
    return replace(claim, start=claim.start + offset, end=claim.end + offset, evidence=evidence, faults=())


def _sources(claims: Sequence[Claim]) -> set[int]:
    return {each.passage for claim in claims if claim.supported for each in claim.evidence}
