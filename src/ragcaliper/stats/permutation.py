"""One permutation test for several paired metrics at once.

If nothing changed, it is chance which run of a pair scored higher, so the sign of each row of differences may
be flipped. Flipping whole rows keeps the correlation between metrics, which Holm's correction throws away.
The p-values are Westfall and Young's step-down ones: each is corrected for all the metrics.
"""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ragcaliper.stats.intervals import Floats, cluster_codes

ALPHA = 0.05

_DRAWS = 2**14
_FLIPPED = 256  # rows flipped one by one; the sum of the lighter rest is normal, and is drawn as such
_TIE = 1e-5  # single precision must not decide whether a draw equals what was seen


@dataclass(frozen=True, slots=True)
class JointTest:
    p: Floats
    """For each metric."""
    critical: float
    """How many standard errors the strongest metric must move to be significant at `alpha`."""
    units: int
    """The samples or clusters that changed at all. No p-value can be under 2 ** -units."""


def joint_test(
    differences: Floats,
    clusters: NDArray[Any] | None = None,
    alpha: float = ALPHA,
    *,
    one_sided: bool = False,
) -> JointTest:
    """Test each column for a mean other than 0 or, if `one_sided`, below 0. NaN marks a missing pair."""
    rows = _scaled_rows(differences, clusters)
    if not len(rows):
        return JointTest(np.ones(differences.shape[1]), 0.0, 0)
    seen, drawn = rows.sum(axis=0), _flipped_sums(rows)
    seen, drawn = (-seen, -drawn) if one_sided else (np.abs(seen), np.abs(drawn))
    p = np.empty(len(seen))
    strongest = np.full(drawn.shape[1], -np.inf, np.float32)
    weakest_first = np.argsort(seen)
    for rivals, column in enumerate(weakest_first, 1):
        np.maximum(strongest, drawn[column], out=strongest)
        share = np.count_nonzero(strongest >= seen[column] - _TIE) / len(strongest)
        # Hoeffding's bound takes over where the draws are too few to resolve so small a p-value.
        p[column] = min(share, 2 * rivals * np.exp(-(max(seen[column], 0) ** 2) / 2))
    p[weakest_first[::-1]] = np.maximum.accumulate(p[weakest_first[::-1]])
    p[~rows.any(axis=0)] = 1
    rank = int((1 - alpha) * len(strongest))
    return JointTest(p, float(np.partition(strongest, rank)[rank]), len(rows))


def _scaled_rows(differences: Floats, clusters: NDArray[Any] | None) -> Floats:
    """A row for each unit that changed, scaled so that every column's flipped sum has variance 1."""
    rows = np.where(np.isnan(differences), 0, differences)
    if (codes := cluster_codes(clusters)) is not None:
        rows = np.column_stack([np.bincount(codes, column) for column in rows.T])
    rows = rows[rows.any(axis=1)]
    lengths = np.sqrt((rows**2).sum(axis=0))
    rows /= np.where(lengths > 0, lengths, 1)
    return rows


def _flipped_sums(rows: Floats) -> NDArray[np.float32]:
    """The column sums under many flips, as metrics × draws. Few rows get every possible flip."""
    rows = rows[np.argsort(-np.abs(rows).max(axis=1), kind="stable")]
    heavy, light = rows[:_FLIPPED], rows[_FLIPPED:]
    sums = heavy.T.astype(np.float32) @ _signs()[: len(heavy), : min(2 ** len(heavy), _DRAWS)]
    if len(light):
        variances, axes = np.linalg.eigh(light.T @ light)
        sums += (axes * np.sqrt(variances.clip(0))).astype(np.float32) @ _normals(rows.shape[1])
    sums[:, 0] = rows.sum(axis=0)  # what was seen is one of the draws
    return sums


@functools.cache
def _signs() -> NDArray[np.float32]:
    """Rows × draws. The first rows count in binary, so any few of them run through every combination."""
    bits = np.random.default_rng(0).integers(0, 2, (_FLIPPED, _DRAWS), np.int8)
    counted = _DRAWS.bit_length() - 1
    bits[:counted] = (np.arange(_DRAWS) >> np.arange(counted)[:, None]) & 1
    return np.asarray(1 - 2 * bits, np.float32)


@functools.lru_cache(maxsize=4)
def _normals(columns: int) -> NDArray[np.float32]:
    return np.random.default_rng(1).standard_normal((columns, _DRAWS), np.float32)
