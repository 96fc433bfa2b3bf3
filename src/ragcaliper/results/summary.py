"""Many scores as a few numbers, each with its doubt."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel

from ragcaliper.results.info import MetricInfo
from ragcaliper.stats.intervals import mean_interval
from ragcaliper.stats.shape import has_two_peaks

PERCENTILES = (1, 10, 50, 90, 99)
BINS = 10
RELATIONS = ("user", "session")
"""Samples that share one of these are not independent."""


class MetricSummary(BaseModel):
    """The mean and its 95% interval are over the scored samples; None where there is none."""

    mean: float | None = None
    low: float | None = None
    high: float | None = None
    scored: int = 0
    skipped: int = 0
    failed: int = 0
    percentiles: dict[str, float] = {}
    two_peaks: bool = False
    histogram: list[int] = []
    """Counts in equal steps between the metric's bounds, or else between its extremes."""


class Refusals(BaseModel):
    """Counts over the answers that were judged. A question is answerable unless it is marked otherwise."""

    answerable: int
    needless: int
    unanswerable: int
    missed: int


class Summary(BaseModel):
    samples: int
    metrics: dict[str, MetricSummary]
    refusals: Refusals | None = None
    latency: dict[str, float] | None = None
    """Percentiles of the application's time for one answer, in seconds."""

    @property
    def failed(self) -> int:
        """How many scores are missing because the judge or the application failed."""
        return sum(each.failed for each in self.metrics.values())


def summarize(
    metrics: Mapping[str, MetricInfo], samples: pl.DataFrame, scores: pl.DataFrame, declined: pl.Series
) -> Summary:
    clusters = clusters_of(samples)
    latency = samples.get_column("latency", default=pl.Series()).drop_nulls()
    return Summary(
        samples=samples.height,
        metrics={name: summarize_metric(scores[name], info, clusters) for name, info in metrics.items()},
        refusals=_count_refusals(refusal_faults(samples, declined)),
        latency=_percentiles(latency.to_numpy(), (50, 95)) if len(latency) else None,
    )


def summarize_metric(
    scores: pl.Series, info: MetricInfo, clusters: NDArray[np.integer] | None = None
) -> MetricSummary:
    column = scores.struct.field("value")
    values = column.drop_nulls().to_numpy()
    failed = int((scores.struct.field("status") == "failed").sum())
    summary = MetricSummary(scored=len(values), skipped=len(scores) - len(values) - failed, failed=failed)
    if len(values):
        related = None if clusters is None else clusters[column.is_not_null().to_numpy()]
        interval = mean_interval(values, info.bounds, related)
        summary.mean, summary.low, summary.high = interval.mean, interval.low, interval.high
        summary.percentiles = _percentiles(values, PERCENTILES)
        summary.two_peaks = not np.isin(values, (0, 1)).all() and has_two_peaks(values)
        summary.histogram = np.histogram(values, BINS, info.bounds)[0].tolist()
    return summary


def clusters_of(samples: pl.DataFrame) -> NDArray[np.integer] | None:
    """A number for each row, shared by the rows of one user or conversation; None if no rows are related.

    A column with one value throughout, such as a test account, tells no rows apart and is passed over.
    """
    named = [name for name in RELATIONS if name in samples.columns and samples[name].n_unique() > 1]
    if not named:
        return None
    keys = [pl.lit(name + ":") + pl.col(name) for name in named]
    key = pl.coalesce(*keys, pl.int_range(pl.len()).cast(pl.String))
    return samples.select(key.rank("dense") - 1).to_series().to_numpy()


def refusal_faults(samples: pl.DataFrame, declined: pl.Series) -> pl.DataFrame:
    """`needless_refusal` and `missed_refusal` for each row: null where it cannot arise or was not judged."""
    answerable = pl.col("answerable").fill_null(True) if "answerable" in samples.columns else pl.lit(True)
    return samples.with_columns(declined=declined).select(
        needless_refusal=pl.when(answerable).then(pl.col("declined")),
        missed_refusal=pl.when(~answerable).then(~pl.col("declined")),
    )


def _count_refusals(faults: pl.DataFrame) -> Refusals | None:
    (answerable, unanswerable), (needless, missed) = faults.count().row(0), faults.sum().row(0)
    if not answerable + unanswerable:
        return None
    return Refusals(answerable=answerable, needless=needless, unanswerable=unanswerable, missed=missed)


def _percentiles(values: NDArray[np.floating], points: tuple[int, ...]) -> dict[str, float]:
    return {f"p{at}": float(value) for at, value in zip(points, np.percentile(values, points), strict=True)}
