"""The mean label of a whole set, from labels on a random part and a prediction for every member.

This is PPI++ (Angelopoulos, Duchi and Zrnic, 2023) for a finite set: the labels' mean, moved by how far the
labelled members' predictions lie from everyone's, times the slope of labels on predictions. The slope is the
power tuning: for a useless judge it is near 0, and the estimate is that of the labels alone.
"""

import math
from dataclasses import dataclass

import numpy as np

from ragcaliper.stats.intervals import Floats, Interval, t_quantile

FEWEST_LABELS = 10
_STEEPEST = 2.0
_UNSEEN = 1.0
"""Squared error added for misjudged members that the labels happened to miss, as a good judge's often do."""


@dataclass(frozen=True, slots=True)
class Corrected:
    interval: Interval
    margin: float
    slope: float
    variance: float
    """What one label adds: the squared standard error is this times 1 / labels - 1 / size."""
    size: int

    def labels_for(self, margin: float) -> int:
        """How many labels in all would bring the interval to ± `margin`."""
        needed = self.size
        for _ in range(3):  # the quantile depends on the answer
            spread = t_quantile(max(needed, FEWEST_LABELS) - 2) ** 2 * self.variance
            needed = math.ceil(1 / (1 / self.size + margin**2 / spread) - 1e-9)
        return needed


def corrected_mean(
    labels: Floats, predicted: Floats, overall: float, size: int, weights: Floats | None = None
) -> Corrected:
    """Labels lie in [0, 1]. `overall` is the mean prediction for all `size` members.

    `weights` are the inverse chances of being drawn. Predictions that do not vary give the labels alone.
    """
    count = len(labels)
    shares = np.full(count, 1 / count) if weights is None else weights / weights.sum()
    centred = predicted - shares @ predicted
    spread = shares @ centred**2
    slope = float(np.clip(shares @ (centred * labels) / spread, 0, _STEEPEST)) if spread > 1e-12 else 0.0
    gap = overall - shares @ predicted
    mean = float(np.clip(shares @ labels + slope * gap, 0, 1))

    residuals = labels - shares @ labels - slope * centred
    # Each label's weight in the estimate, its pull on the slope included.
    pulls = shares * (1 + gap * centred / spread) if slope else shares
    squares = ((pulls * residuals) ** 2).sum() + _UNSEEN * (shares**2).mean()
    variance = float(squares * count**2 / (count - (2 if slope else 1)))
    # Unequal weights mean that some stratum was drawn more thinly than the whole, so the thinnest counts.
    drawn = min(1 / (size * shares.max()), 1)
    margin = t_quantile(count - 2) * math.sqrt(variance * round(1 - drawn, 12) / count)
    return Corrected(
        Interval(mean, max(mean - margin, 0), min(mean + margin, 1)), margin, slope, variance, size
    )
