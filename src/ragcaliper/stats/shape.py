"""The shape of a set of scores, where the mean alone would mislead."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

_ENOUGH = 20_000  # more values than this change nothing, so a fixed draw of them is used


def has_two_peaks(values: NDArray[Any]) -> bool:
    """Whether the values gather at a low and a high level with few between, so that few are near the mean.

    Each outer third of their range must hold a tenth of them, and clearly more than the middle third does.
    Scores that can only be 0 or 1 often pass, so ask only about metrics that can lie between.
    """
    if len(values) < 10:
        return False
    if len(values) > _ENOUGH:
        values = values[np.random.default_rng(0).integers(len(values), size=_ENOUGH)]
    ordered = np.sort(values)
    strays = len(ordered) // 50
    least, most = ordered[strays], ordered[-1 - strays]
    third = (most - least) / 3
    low, high = int((ordered < least + third).sum()), int((ordered > most - third).sum())
    peak, valley = min(low, high), len(ordered) - low - high
    return (
        peak >= len(ordered) / 10 and valley < 0.7 * peak and peak - valley > 1.9 * math.sqrt(peak + valley)
    )
