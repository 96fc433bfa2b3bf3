"""The 95% interval of a mean.

Scores pile up at a bound, and there a t-interval is too short: twenty perfect scores would give [1, 1]. So
each side allows for scores at its bound that the sample has not met yet, as Wilson's does for 0/1 scores.
Once there are many scores and they vary, the allowance is capped, and the width stays near a t-interval's.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Bounds = tuple[float, float]

_MANY = 100
_WIDEST = 1.28  # times a t-interval, from _MANY scores on


@dataclass(frozen=True, slots=True)
class Interval:
    mean: float
    low: float | None
    high: float | None


@dataclass(frozen=True, slots=True)
class Estimate:
    """A mean and its standard error, from `units` independent samples or clusters."""

    mean: float
    error: float
    units: float

    @property
    def mean_square(self) -> float:
        return self.error**2 * (self.units - 1) + self.mean**2

    @classmethod
    def of(cls, values: Floats, clusters: NDArray[Any] | None = None) -> Self:
        count, mean = len(values), float(values.mean())
        codes = cluster_codes(clusters)
        if codes is None:
            return cls(mean, float(values.std(ddof=1)) / math.sqrt(count) if count > 1 else 0.0, count)
        shares = np.bincount(codes) / count
        residuals = np.bincount(codes, values - mean) / count
        # Bell and McCaffrey's correction: a large cluster pulls the mean its way and hides its own residual.
        return cls(mean, math.sqrt((residuals**2 / (1 - shares)).sum()), float(1 / (shares**2).sum()))


def cluster_codes(clusters: NDArray[Any] | None) -> NDArray[np.intp] | None:
    """Labels as 0, 1, 2…; None where they group nothing, or everything (one user asked all the questions)."""
    if clusters is None:
        return None
    labels, codes = np.unique(clusters, return_inverse=True)
    return codes if 1 < len(labels) < len(codes) else None


def mean_interval(
    values: NDArray[Any], bounds: Bounds | None = (0, 1), clusters: NDArray[Any] | None = None
) -> Interval:
    """The mean of one or more finite values, and its 95% interval.

    Values with the same label in `clusters` (one conversation, one user) count as one unit of evidence.
    Without `bounds`, values that do not vary give no scale, and so no interval.
    """
    values = np.asarray(values, np.float64)
    least, most = float(values.min()), float(values.max())
    estimate = Estimate.of(values, clusters)
    mean = min(max(estimate.mean, least), most)  # rounding can carry a sum past its own terms
    if bounds is not None:
        floor, ceiling = min(bounds[0], least), max(bounds[1], most)
    elif least == most:
        return Interval(mean, None, None)
    else:  # the worst to come is taken to lie half as far out again as the worst seen
        floor, ceiling = mean - 1.5 * (mean - least), mean + 1.5 * (most - mean)
        floor = max(floor, 0) if least >= 0 else floor
    # Where nearly all values tie, the median of any hundred of them is that value.
    untied = int(np.count_nonzero(values != np.sort(values[:_MANY])[min(len(values), _MANY) // 2]))
    below, above = _margins(estimate, np.array([mean - floor, ceiling - mean]), untied).tolist()
    return Interval(mean, max(mean - below, floor), min(mean + above, ceiling))


def interval_from_sums(count: int, total: float, squares: float) -> Interval:
    """The same for independent values from 0 to 1, of which only the sum and the sum of squares are kept."""
    mean = min(max(total / count, 0.0), 1.0)
    spread = max(squares - count * mean**2, 0.0)
    estimate = Estimate(mean, math.sqrt(spread / (count - 1) / count) if count > 1 else 0.0, count)
    # Each value that differs from the rest adds at most 1 to the spread, so this errs on the wide side.
    below, above = _margins(estimate, np.array([mean, 1 - mean]), round(spread)).tolist()
    return Interval(mean, max(mean - below, 0.0), min(mean + above, 1.0))


def difference_interval(estimate: Estimate, reach: float) -> Interval:
    """The 95% interval of a mean of paired differences, as if one more pair had moved by `reach` each way.

    On 0/1 scores this is Bonett and Price's interval.
    """
    units = estimate.units + 2
    centre = estimate.mean * estimate.units / units
    squares = estimate.units * estimate.mean_square + 2 * reach**2 - units * centre**2
    margin = t_quantile(units - 1) * math.sqrt(max(squares, 0) / (units * (units - 1)))
    return Interval(estimate.mean, centre - margin, centre + margin)


def tie_weight(untied: int) -> float:
    """From 1 to 0: how far to assume the worst when only so many values differ from the rest."""
    return math.exp(-untied / 2)


def _margins(estimate: Estimate, rooms: Floats, untied: int) -> Floats:
    """The margins below and above the mean, given the room that the bounds leave on each side."""
    quantile = t_quantile(estimate.units - 1)
    plain = np.minimum(quantile * estimate.error, rooms)
    wary = np.minimum([_margin(estimate, room, quantile) for room in rooms], rooms)
    cap = 2 * quantile * estimate.error * _WIDEST * max(1, _MANY / estimate.units)
    widest = max(cap, wary.sum() * tie_weight(untied))
    if wary.sum() > widest:
        wary -= (wary - plain) * (wary.sum() - widest) / (wary.sum() - plain.sum())
    return np.asarray(wary)


def _margin(estimate: Estimate, room: float, quantile: float) -> float:
    """How far the mean could move towards a bound `room` away, by scores at that bound, and go unnoticed.

    It solves margin² = quantile² × variance / units, with the variance of the scores so mixed.
    """
    if room <= 0:
        return 0.0
    variance = estimate.error**2 * (estimate.units - 1)
    weight = quantile**2 / estimate.units
    slope = weight * (room - variance / room)
    margin = (slope + math.sqrt(slope**2 + 4 * (1 + weight) * weight * variance)) / (2 * (1 + weight))
    # Wilson's interval is too short on the side of a near bound; halfway to the t-interval mends that.
    return max(margin, (margin + quantile * estimate.error) / 2)


def t_quantile(freedom: float) -> float:
    """Student's 97.5% point by Fisher's expansion, since importing SciPy would slow every command."""
    if freedom < 4:
        return float(np.interp(freedom, [1, 2, 3, 4], [12.7062, 4.3027, 3.1824, 2.7764]))
    return (
        1.959964 + 2.372271 / freedom + 2.822499 / freedom**2 + 2.555850 / freedom**3 + 1.589534 / freedom**4
    )
