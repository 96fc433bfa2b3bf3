"""Seeded simulations of the intervals and the gate's test: `python -m benchmarks.statistics [TRIALS]`."""

import itertools
import sys
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

from ragcaliper.stats.change import Change
from ragcaliper.stats.intervals import mean_interval
from ragcaliper.stats.permutation import ALPHA, joint_test

Floats = NDArray[np.float64]

SIZES = (20, 100, 1000)
METRICS = 6
TOLERANCE = 0.02

# Each shape turns uniform numbers into scores, so that one source of correlated numbers serves them all.
SHAPES: dict[str, Callable[[Floats], Floats]] = {
    "binary, 50%": lambda u: (u > 0.5) * 1.0,
    "binary, 80%": lambda u: (u > 0.2) * 1.0,
    "binary, 95%": lambda u: (u > 0.05) * 1.0,
    "skewed, Beta(5, 1)": lambda u: u**0.2,
    "skewed, 90% perfect": lambda u: np.minimum(10 * u, 1),
    "two peaks, 30% low": lambda u: np.where(u < 0.3, u / 1.5, 0.8 + (u - 0.3) / 3.5),
    "two peaks, 5% low": lambda u: np.where(u < 0.05, 4 * u, 0.8 + (u - 0.05) / 4.75),
}
GATED_SHAPES = ("binary, 80%", "skewed, Beta(5, 1)", "two peaks, 30% low")


def coverage(shape: str, size: int, trials: int) -> tuple[float, float, float]:
    """The share of intervals that hold the true mean, their width in t-intervals, and the least width."""
    truth = SHAPES[shape]((np.arange(100_000) + 0.5) / 100_000).mean()
    scores = SHAPES[shape](np.random.default_rng(size).random((trials, size)))
    low, high = np.array([(found.low, found.high) for found in map(mean_interval, scores)]).T
    t_width = 2 * stats.t.ppf(0.975, size - 1) * stats.sem(scores, axis=1)
    varied = t_width > 0
    ratio = (high - low)[varied].mean() / t_width[varied].mean()
    return float(((low <= truth) & (truth <= high)).mean()), float(ratio), float((high - low).min())


def paired_differences(
    rng: np.random.Generator, shape: str, size: int, correlation: float, shift: Floats | float
) -> Floats:
    """New minus base on six metrics. Half of a score's variance is the question's, and half the run's."""
    shared, own = rng.standard_normal((3, size, 1)), rng.standard_normal((3, size, METRICS))
    question, base, new = (correlation**0.5 * shared + (1 - correlation) ** 0.5 * own) * 0.5**0.5
    return SHAPES[shape](special.ndtr(question + new - shift)) - SHAPES[shape](special.ndtr(question + base))


def alarms(shape: str, size: int, correlation: float, worsened: int, trials: int) -> Floats:
    """How often each rule fires: the gate, Holm with the same tolerance, then both without a tolerance."""
    rng = np.random.default_rng([size, worsened, list(SHAPES).index(shape), round(100 * correlation)])
    shift = (np.arange(METRICS) < worsened) * 3.2 / size**0.5  # keeps power mid-range at every size
    fired = np.zeros(4)
    for _ in range(trials):
        differences = paired_differences(rng, shape, size, correlation, shift)
        large = differences.mean(axis=0) < -TOLERANCE
        joint, holm = joint_test(differences, one_sided=True).p <= ALPHA, holm_rejects(differences)
        fired += [(joint & large).any(), (holm & large).any(), joint.any(), holm.any()]
    return fired / trials


def holm_rejects(differences: Floats) -> NDArray[np.bool_]:
    """One-sided paired t-tests with Holm's correction."""
    errors = differences.std(axis=0, ddof=1) / len(differences) ** 0.5
    p = special.stdtr(len(differences) - 1, differences.mean(axis=0) / np.maximum(errors, 1e-12))
    order, rejected = np.argsort(p), np.empty(len(p), bool)
    rejected[order] = np.logical_and.accumulate(p[order] <= ALPHA / np.arange(len(p), 0, -1))
    return rejected


def difference_coverage(shape: str, size: int, trials: int) -> float:
    rng = np.random.default_rng(size)
    truth = paired_differences(rng, shape, 200_000, 0, 0.3).mean()
    columns = np.hstack([paired_differences(rng, shape, size, 0, 0.3) for _ in range(trials // METRICS)])
    found = [Change.of(column, 1).interval for column in columns.T]
    return float(np.mean([interval.low <= truth <= interval.high for interval in found]))


def main(trials: int = 4000) -> None:
    print("scores | n | coverage | width / t | least width | coverage of a difference")
    for shape in SHAPES:
        for size in SIZES:
            figures = (*coverage(shape, size, trials), difference_coverage(shape, size, trials))
            print(shape, size, *(f"{figure:.3f}" for figure in figures), sep=" | ")
    print("\nscores | n | correlation | worsened | gate | Holm | gate, no tolerance | Holm, no tolerance")
    for size, correlation, worsened in itertools.product(SIZES, (0, 0.6), (0, 1)):
        rates = {shape: alarms(shape, size, correlation, worsened, trials) for shape in GATED_SHAPES}
        for shape, row in (rates | {"all three": np.mean(list(rates.values()), axis=0)}).items():
            print(shape, size, correlation, worsened, *(f"{rate:.4f}" for rate in row), sep=" | ")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
