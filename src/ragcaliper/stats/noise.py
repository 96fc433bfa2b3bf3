"""Where the variance of repeated scores comes from: the questions, the application or the judge.

Each part is the mean of one unbiased term for each question, so no part assumes normal or equal noise.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ragcaliper.stats.intervals import Floats, Interval, mean_interval

_Z = 1.959964


@dataclass(frozen=True, slots=True)
class Components:
    """Standard deviations with their 95% intervals, over the `scored` questions that have two scores."""

    scored: int
    questions: Interval
    application: Interval | None
    """None, like `judge`, where answers changed and none of them was judged twice."""
    judge: Interval | None
    rerun_margin: float
    """The means of two runs of an unchanged system differ by less than this 95% of the time."""


def variance_components(scores: Floats, again: Floats, changed: NDArray[np.bool_]) -> Components | None:
    """Split the variance of `scores`: a row for each question, a column for each run, NaN where unscored.

    `again` is the first run's answers judged a second time, and `changed` says whose answers differed
    between runs. Where they did not, all noise is the judge's. None with under two questions to go by.
    """
    counts = np.isfinite(scores).sum(axis=1)
    usable = counts >= 2
    size = int(usable.sum())
    if size < 2:
        return None
    scores, again, changed, counts = scores[usable], again[usable], changed[usable], counts[usable]
    # Measuring from one of its own scores makes a steady question's variance exactly 0.
    noise = np.nanvar(scores - np.nanmax(scores, axis=1, keepdims=True), axis=1, ddof=1)
    means = np.nanmean(scores, axis=1)
    questions = (means - means.mean()) ** 2 * size / (size - 1) - noise / counts
    judge = _judge_terms(noise, (scores[:, 0] - again) ** 2 / 2, changed)
    return Components(
        scored=size,
        questions=_deviation(questions),
        application=None if judge is None else _deviation(noise - judge),
        judge=None if judge is None else _deviation(judge),
        rerun_margin=_Z * math.sqrt(2 * noise.mean() / size),
    )


def _judge_terms(noise: Floats, rejudged: Floats, changed: NDArray[np.bool_]) -> Floats | None:
    known = changed & np.isfinite(rejudged)
    if changed.any() and not known.any():
        return None
    typical = rejudged[known].mean() if known.any() else 0.0
    return np.where(changed, np.where(known, rejudged, typical), noise)


def _deviation(terms: Floats) -> Interval:
    variance = mean_interval(terms, bounds=None)
    low, high = (None if end is None else math.sqrt(max(end, 0)) for end in (variance.low, variance.high))
    return Interval(math.sqrt(max(variance.mean, 0)), low, high)
