"""Metrics of the answer against the reference."""

from ragcaliper.judges.findings import Match
from ragcaliper.language import tr
from ragcaliper.metrics.base import metric
from ragcaliper.metrics.generation import of_refusal
from ragcaliper.metrics.inquiry import Inquiry
from ragcaliper.samples.score import Score

_FACTS = 0.75
"""The weight of the facts in correctness; similarity has the rest."""


@metric("answer", "reference", instruments=("judge", "embedder"), reading=(0.4, 0.7))
async def answer_correctness(inquiry: Inquiry) -> Score:
    """0.75 · F1 of the claims + 0.25 · similarity, against the acceptable reference that suits best."""
    references = inquiry.sample.reference or ()
    if not any(map(str.strip, references)):
        return _no_reference()
    found = await inquiry.match()
    if found.declines:
        return _of_declining(inquiry)
    if not found.answer_claims and not found.reference_claims:
        return Score.skipped(tr("neither text makes a checkable claim", "回答和参考答案中都没有可核查的陈述"))
    if (inquiry.sample.answer or "").strip() in map(str.strip, references):
        return Score(1.0, tr("the same as the reference", "与参考答案相同"))
    similarity = (await _similarities(inquiry))[found.reference]
    return Score(_FACTS * f1(found) + (1 - _FACTS) * similarity, _counts(found))


@metric("answer", "reference", instruments=("embedder",))
async def answer_similarity(inquiry: Inquiry) -> Score:
    """The cosine between the answer and the nearest reference. It barely sees a wrong number."""
    if not any(map(str.strip, inquiry.sample.reference or ())):
        return _no_reference()
    if not (inquiry.sample.answer or "").strip():
        return Score(0.0, tr("the answer is empty", "回答为空"))
    return Score(max(await _similarities(inquiry)))


def f1(found: Match) -> float:
    """TP / (TP + (FP + FN) / 2), where a claim counts as far as the judge believes it.

    TP: the answer's claims that the reference supports. FP: its others. FN: the reference's that it lacks.
    Coarse claims hide shared facts from either side, so there TP is the mean of what the two sides find.
    """
    right = sum(claim.probability for claim in found.answer_claims)
    given = sum(claim.probability for claim in found.reference_claims)
    wrong, missing = len(found.answer_claims) - right, len(found.reference_claims) - given
    shared = (right + given) / 2 if found.coarse else right
    return shared / (shared + (wrong + missing) / 2) if shared else 0.0


async def _similarities(inquiry: Inquiry) -> list[float]:
    answer, references = inquiry.sample.answer or "", inquiry.sample.reference or ()
    cosines = await inquiry.once("similarities", lambda: inquiry.embedder.similarities(answer, references))
    return [
        cosine if reference.strip() else 0.0 for cosine, reference in zip(cosines, references, strict=True)
    ]


def _of_declining(inquiry: Inquiry) -> Score:
    from ragcaliper.text import declines

    sample = inquiry.sample
    as_expected = any(each.strip() and declines(each) for each in sample.reference or ())
    if as_expected and (sample.answer or "").strip() and sample.answerable is not False:
        return Score(1.0, tr("declines, as the reference does", "回答和参考答案都是拒答"))
    return of_refusal(inquiry)


def _counts(found: Match) -> str:
    stated, expected = len(found.answer_claims), len(found.reference_claims)
    right = sum(claim.supported for claim in found.answer_claims)
    given = sum(claim.supported for claim in found.reference_claims)
    return tr(
        f"the reference supports {right} of the answer's {stated} claims; "
        f"the answer has {given} of the reference's {expected}",
        f"回答的 {stated} 条陈述中 {right} 条与参考答案相符；参考答案的 {expected} 条中答到 {given} 条",
    )


def _no_reference() -> Score:
    return Score.skipped(tr("the reference is empty", "参考答案为空"))
