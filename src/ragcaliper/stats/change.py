"""How much one paired metric changed, and how small a change its samples could have shown."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ragcaliper.stats.intervals import Estimate, Floats, Interval, difference_interval, tie_weight

_Z_POWER = 0.8416  # a change counts as detectable if it is found four times in five
_Z_LEAST = 1.96  # the critical value is lower than this only while too few samples have changed to reach it


@dataclass(frozen=True, slots=True)
class Change:
    """Scores seldom shift evenly: a mean changes as some samples move by a `step`, which adds variance."""

    interval: Interval
    pairs: int
    units: float
    noise: float
    """The variance of the differences that cancel out."""
    step: float

    @classmethod
    def of(
        cls,
        differences: Floats,
        span: float | None,
        clusters: NDArray[Any] | None = None,
        *,
        wary: bool = False,
    ) -> Self:
        """From one or more differences of a metric whose bounds, if it has any, are `span` apart.

        Samples are taken to move as far as they were seen to; if `wary`, across the whole span.
        """
        estimate, sizes = Estimate.of(differences, clusters), np.abs(differences)
        unseen = (span or 0) * (1 if wary else tie_weight(int(np.count_nonzero(sizes))))
        step = float((sizes**2).sum() / sizes.sum()) if sizes.any() else 0.0
        reach = max(float(sizes.max()), unseen)
        interval = difference_interval(estimate, reach)
        if interval.low is None or interval.high is None or not reach:
            interval = Interval(estimate.mean, None, None)
        elif span:
            interval = Interval(estimate.mean, max(interval.low, -span), min(interval.high, span))
        noise = max(estimate.mean_square - abs(estimate.mean) * step, 0)
        return cls(interval, len(differences), estimate.units, noise, max(step, unseen))

    def detectable(self, critical: float) -> float:
        """The smallest change that a test with this critical value finds four times in five."""
        return self._standing_out(0, _standard_errors(critical))

    def seen_beyond(self, threshold: float) -> float:
        """The smallest change whose estimate exceeds `threshold` four times in five."""
        return self._standing_out(threshold, _Z_POWER)

    def samples_needed(self, change: float, critical: float) -> int:
        """How many samples like these would make `change` detectable."""
        units = _standard_errors(critical) ** 2 * (self.noise + change * self.step) / change**2
        return math.ceil(units * self.pairs / self.units)

    def _standing_out(self, threshold: float, errors: float) -> float:
        """The change that lies so many of its own standard errors above `threshold`."""
        weight = errors**2 / self.units
        slope, variance = weight * self.step, self.noise + threshold * self.step
        return threshold + (slope + math.sqrt(slope**2 + 4 * weight * variance)) / 2


def _standard_errors(critical: float) -> float:
    return max(critical, _Z_LEAST) + _Z_POWER
