"""How much of the gold evidence reached the generator."""

from collections.abc import Sequence
from statistics import fmean

import polars as pl

from ragcaliper.corpus.locate import distinct_evidence, locate
from ragcaliper.language import tr
from ragcaliper.metrics.base import ColumnMetric
from ragcaliper.samples.score import Score, score_column


def _measure(samples: pl.DataFrame) -> pl.Series:
    rows = samples.select("evidence", "contexts").iter_rows()
    return score_column(
        "gold_coverage", [_coverage(evidence or (), contexts or ()) for evidence, contexts in rows]
    )


def _coverage(evidence: Sequence[str], contexts: Sequence[str]) -> Score:
    """The share of each evidence text that the contexts hold between them, averaged over the texts."""
    wanted = distinct_evidence(evidence)
    if not wanted:
        return Score.skipped(tr("the gold list is empty", "标注列表为空"))
    found = locate(wanted, contexts)
    whole, absent = sum(each.whole for each in found), sum(not each.share for each in found)
    pieces = len(found) - whole - absent
    reason = tr(
        f"evidence: {whole} whole, {pieces} in pieces, {absent} not retrieved",
        f"证据：{whole} 条完整，{pieces} 条被切开，{absent} 条未检索到",
    )
    return Score(fmean(each.share for each in found), reason if whole < len(found) else None)


gold_coverage = ColumnMetric(
    name="gold_coverage", needs=("evidence", "contexts"), measure=_measure, reading=(0.6, 0.85)
)
