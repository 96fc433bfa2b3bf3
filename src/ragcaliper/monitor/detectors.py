"""The statistics behind alerts. Scores run from 0 to 1, oldest first, and higher is better."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ragcaliper.stats.intervals import Floats

WINDOW = 500
"""A fall is looked for among so many of the newest scores."""
BASELINE = 7_000
_FEWEST_BEFORE, _FEWEST_AFTER = 50, 15
_LEVELS = np.linspace(0, 1, 21)
_CHANCE_STREAK = 1 / 500_000
_STREAKS = (5, 20)


class Fall(NamedTuple):
    evidence: float
    """The log of a likelihood ratio. Without a fall, its exponential averages 1 at any one starting point."""
    baseline: float
    mean: float
    length: int


def strongest_fall(scores: Floats, size: float, newest: int = WINDOW) -> Fall | None:
    """The likeliest start, among the `newest` scores, of a fall of about `size` that lasts until now.

    This is Page's CUSUM for scores of any shape: "fallen" is their own distribution, tilted
    until its mean is `size` lower. Each start is weighed against all the scores before it, less an allowance
    for that baseline's own noise.
    """
    scores = scores[-BASELINE - WINDOW :]
    after = np.arange(_FEWEST_AFTER, min(newest, WINDOW, len(scores) - _FEWEST_BEFORE) + 1)
    if not len(after):
        return None
    before, tilt = len(scores) - after, _tilt(scores, size)
    sums, weights = np.cumsum(scores), np.cumsum(np.exp(-tilt * scores))
    # One more 0 and 1 in the baseline: a run of perfect scores does not make a lapse impossible.
    typical = np.log((weights[before - 1] + 1 + math.exp(-tilt)) / (before + 2))
    noise = (after * tilt) ** 2 * scores.var() / (2 * before)
    evidence = -tilt * (sums[-1] - sums[before - 1]) - after * typical - noise
    best = int(evidence.argmax())
    baseline, fallen = np.split(scores, [before[best]])
    return Fall(float(evidence[best]), float(baseline.mean()), float(fallen.mean()), len(fallen))


def _tilt(scores: Floats, size: float) -> float:
    shares = np.bincount(np.rint(scores * (len(_LEVELS) - 1)).astype(int), minlength=len(_LEVELS)) + 0.1
    tilts = np.geomspace(0.05, 10, 60)
    tilted = shares * np.exp(-np.outer(tilts, _LEVELS))
    falls = shares @ _LEVELS / shares.sum() - tilted @ _LEVELS / tilted.sum(axis=1)
    return float(np.interp(size, falls, tilts))


def unlikely_streak(share_low: float) -> int:
    """The shortest run of low scores that chance gives less than once in 500,000 traces, within limits."""
    shortest, longest = _STREAKS
    return next((n for n in range(shortest, longest) if share_low**n < _CHANCE_STREAK), longest)


def in_streaks(low: NDArray[np.bool_], length: int) -> NDArray[np.bool_]:
    """Which of the scores lie in a run of at least `length` low ones."""
    run = np.cumsum(~low)
    return np.asarray(low & (np.bincount(run, low)[run] >= length))
