"""Metrics of the answer and of the contexts behind it."""

from collections.abc import Sequence

import polars as pl

from ragcaliper.judges.findings import Claim, Grounding
from ragcaliper.language import tr
from ragcaliper.metrics.base import ColumnMetric, metric
from ragcaliper.metrics.inquiry import Inquiry
from ragcaliper.samples.score import Score, score_expr


@metric("answer", "contexts", reading=(0.7, 0.9))
async def faithfulness(inquiry: Inquiry) -> Score:
    """The share of the answer's claims that the contexts support."""
    found = await inquiry.answer_grounding()
    return _supported_share(found.claims) if found.claims else nothing_to_check(found)


@metric("answer", "contexts", reading=(0.5, 0.8))
async def groundedness(inquiry: Inquiry) -> Score:
    """The probability that the whole answer is supported. Under 0.5, it is flagged."""
    found = await inquiry.answer_grounding()
    if not found.claims:
        return nothing_to_check(found)
    weakest = min(found.claims, key=lambda claim: claim.probability)
    return Score(found.probability, weakest.reason or None)


@metric("question", "answer", instruments=("judge", "embedder"), reading=(0.5, 0.8))
async def answer_relevancy(inquiry: Inquiry) -> Score:
    """How well the answer addresses the question, true or not. An evasive answer scores 0."""
    found = await inquiry.relevance()
    if not found.declines:
        return Score(found.score, found.reason or None)
    return of_refusal(inquiry)


@metric("reference", "contexts", reading=(0.6, 0.85))
async def context_recall(inquiry: Inquiry) -> Score:
    """The share of the reference's claims that the contexts support; of several references, the best."""
    found = await inquiry.reference_grounding()
    return _supported_share(found.claims) if found.claims else _empty_reference()


@metric("reference", "contexts", reading=(0.5, 0.8))
async def context_precision(inquiry: Inquiry) -> Score:
    """Average precision: the mean of precision@k over each context k that supports some of the reference.

    It rewards order. Useful contexts at [1, 0, 0] score 1, and at [0, 0, 1] score 1/3.
    """
    found = await inquiry.reference_grounding()
    if not found.claims:
        return _empty_reference()
    ranks = _supporting_ranks(found)
    if not ranks:
        return Score(0.0, tr("no context supports the reference", "没有上下文支持参考答案"))
    precision = sum(count / rank for count, rank in enumerate(ranks, 1)) / len(ranks)
    listed = ", ".join(map(str, ranks))
    return Score(
        precision, tr(f"contexts that support the reference: {listed}", f"支持参考答案的上下文：{listed}")
    )


@metric("answer", "contexts")
async def context_utilization(inquiry: Inquiry) -> Score:
    """The share of the contexts that support some claim of the answer, in any order."""
    found = await inquiry.answer_grounding()
    total = sum(bool(context.strip()) for context in inquiry.sample.contexts or ())
    if not found.claims:
        return nothing_to_check(found)
    if not total:
        return Score.skipped(tr("there are no contexts", "没有上下文"))
    used = len(_supporting_ranks(found))
    return Score(
        used / total, tr(f"draws on {used} of {total} contexts", f"用到 {total} 段上下文中的 {used} 段")
    )


@metric("answer", "contexts|question", higher_is_better=False)
async def refusal_rate(inquiry: Inquiry) -> Score:
    """1 where the answer is empty or wholly declines, rightly or not."""
    return Score(1.0, _declined()) if await inquiry.declines() else Score(0.0)


latency = ColumnMetric(
    name="latency",
    needs=("latency",),
    higher_is_better=False,
    bounds=None,
    by_default=False,
    measure=lambda samples: samples.select(score_expr(pl.col("latency"), pl.lit("latency"))).to_series(),
)


def of_refusal(inquiry: Inquiry) -> Score:
    """An answer that declines scores 0, unless declining was right."""
    if inquiry.sample.answerable is False:
        return Score.skipped(tr("rightly declines an unanswerable question", "问题无法回答，拒答正确"))
    return Score(0.0, _declined())


def nothing_to_check(found: Grounding) -> Score:
    no_claims = tr("the answer makes no checkable claim", "回答中没有可核查的陈述")
    return Score.skipped(_declined() if found.declines else no_claims)


def _supported_share(claims: Sequence[Claim]) -> Score:
    supported, total = sum(claim.supported for claim in claims), len(claims)
    reason = tr(f"{supported} of {total} claims are supported", f"{total} 条陈述中 {supported} 条有依据")
    return Score(supported / total, reason)


def _supporting_ranks(found: Grounding) -> list[int]:
    return sorted({each.passage + 1 for claim in found.claims if claim.supported for each in claim.evidence})


def _declined() -> str:
    return tr("the answer declines or is empty", "回答为拒答或为空")


def _empty_reference() -> Score:
    return Score.skipped(tr("the reference makes no checkable claim", "参考答案中没有可核查的陈述"))
