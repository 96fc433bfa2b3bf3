"""Ranking metrics. A name is a measure with an optional cut-off, such as `ndcg@10`.

The prefix `reranked_` scores the reranker's list, and `judged_` has the judge grade the contexts.
"""

import math
import re
from functools import partial

import polars as pl

from ragcaliper.language import tr
from ragcaliper.metrics.base import ColumnMetric, Metric, SampleMetric
from ragcaliper.metrics.ranking.formulas import FORMULAS, Formula, Gold
from ragcaliper.metrics.ranking.gold import RERANKER, RETRIEVER
from ragcaliper.metrics.ranking.judged import judged_score
from ragcaliper.samples.score import score_expr
from ragcaliper.settings.retrieval import RetrievalSettings

DEFAULTS = ("recall@50", "precision@5", "mrr", "ndcg@10")
"""Whether the candidates hold the gold, whether the top is clean, and how high the gold stands."""

_NAME = re.compile(rf"(reranked_|judged_)?({'|'.join(FORMULAS)})(?:@([1-9][0-9]{{0,8}}))?")
_NEED_A_CUT_OFF = ("recall", "precision", "hit")
_READINGS = {"mrr": (0.3, 0.5), "recall": (0.6, 0.85)}


def listed(settings: RetrievalSettings) -> list[Metric]:
    """The defaults, before and after a reranker."""
    names = [*DEFAULTS, *(f"reranked_{name}" for name in DEFAULTS if not name.startswith("recall"))]
    return [metric for name in names if (metric := find(name, settings))]


def find(name: str, settings: RetrievalSettings) -> Metric | None:
    """The metric of this name, if it is a ranking metric's."""
    if not (parts := _NAME.fullmatch(name)):
        return None
    prefix, measure, cut_off = parts.groups()
    if not cut_off and measure in _NEED_A_CUT_OFF:
        return None
    formula, k = FORMULAS[measure], int(cut_off) if cut_off else math.inf
    if prefix == "judged_":
        if measure == "recall":  # without gold, what was missed is unknown
            return None
        return SampleMetric(
            name=name,
            needs=("question", "contexts"),
            measure=partial(judged_score, formula, k),
            instruments=("judge", "embedder"),
            by_default=False,
        )
    stage = RERANKER if prefix else RETRIEVER
    return ColumnMetric(
        name=name,
        needs=stage.needs,
        measure=partial(_scores, formula, k, settings),
        prepare=stage.entries,
        warn=stage.warnings,
        reading=_READINGS.get(measure),
        ruler=_ruler(measure, settings),
    )


def naming_rule() -> str:
    """For the message about an unknown metric."""
    return tr(
        "Ranking metrics are recall@K, precision@K, hit@K, and ndcg, mrr or map with or without @K.",
        "排序指标有 recall@K、precision@K、hit@K，以及可带可不带 @K 的 ndcg、mrr、map。",
    )


def _ruler(measure: str, settings: RetrievalSettings) -> dict[str, str]:
    if measure == "ndcg":
        return {"gain": settings.gain}
    return {"min_grade": f"{settings.min_grade:g}"} if settings.min_grade else {}


def _scores(formula: Formula, k: float, settings: RetrievalSettings, entries: pl.DataFrame) -> pl.Series:
    gold = Gold.of(entries)
    skipped = entries.select("row", "skipped").drop_nulls()
    reasons = pl.repeat(None, gold.samples, dtype=pl.String, eager=True).scatter(*skipped)
    rows = pl.DataFrame({"value": formula(gold, k, settings), "reason": reasons})
    value = pl.when(pl.col("reason").is_null()).then("value")
    return rows.select(score_expr(value, pl.col("reason"))).to_series()
