import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from benchmarks.statistics import SHAPES, SIZES, coverage
from ragcaliper.stats.intervals import Estimate, mean_interval
from ragcaliper.stats.shape import has_two_peaks


@pytest.mark.parametrize("size", SIZES)
def test_binary_scores_are_covered_at_every_true_rate(size):
    successes = np.arange(size + 1)
    found = [mean_interval(np.arange(size) < count) for count in successes]
    low, high = np.array([(interval.low, interval.high) for interval in found]).T
    rates = np.linspace(0.001, 0.999, 999)[:, None]
    covered = (stats.binom.pmf(successes, size, rates) * ((low <= rates) & (rates <= high))).sum(axis=1)
    assert covered.min() >= 0.93


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("shape", [name for name in SHAPES if not name.startswith("binary")])
def test_skewed_and_two_peaked_scores_are_covered(shape, size):
    covered, width, least = coverage(shape, size, trials=600)
    assert covered >= 0.93
    assert least > 0
    assert size < 100 or width <= 1.3


def test_far_side_of_binary_scores_is_wilsons():
    level = 2 * stats.norm.cdf(stats.t.ppf(0.975, 49)) - 1
    wilson = stats.binomtest(45, 50).proportion_ci(level, method="wilson")
    assert mean_interval(np.arange(50) < 45).low == pytest.approx(wilson.low, abs=1e-6)


@pytest.mark.parametrize("value", [0, 0.1, 1])
@pytest.mark.parametrize("size", [1, 2, 3, 30, 100_000])
def test_equal_scores_still_have_a_width(value, size):
    interval = mean_interval(np.full(size, value))
    assert interval.mean == value
    assert 0 <= interval.low <= value <= interval.high <= 1
    assert interval.low < interval.high


def test_one_slightly_lower_score_does_not_buy_certainty():
    assert mean_interval(np.array([1.0] * 99 + [0.99])).low < 0.98


def test_unbounded_values():
    assert mean_interval(np.array([2.5]), None).low is None
    latencies = np.random.default_rng(0).lognormal(size=(500, 20))
    found = [mean_interval(row, None) for row in latencies]
    assert np.mean([interval.low <= np.exp(0.5) <= interval.high for interval in found]) >= 0.93
    assert min(interval.low for interval in found) >= 0


def test_copies_within_a_cluster_add_no_evidence():
    values = np.random.default_rng(0).random(30)
    alone, copied = mean_interval(values), mean_interval(values.repeat(5), clusters=np.arange(30).repeat(5))
    assert (copied.low, copied.high) == pytest.approx((alone.low, alone.high))
    assert Estimate.of(values).error == pytest.approx(stats.sem(values))


def test_one_cluster_of_everything_is_no_clustering():
    values = np.random.default_rng(0).random(30)
    assert mean_interval(values, clusters=np.full(30, "alice")) == mean_interval(values)


def test_unequal_clusters_are_covered():
    rng = np.random.default_rng(0)
    clusters = np.arange(25).repeat(rng.geometric(0.15, 25))
    draws = (rng.random(len(clusters)) < rng.beta(2, 0.5, 25)[clusters] for _ in range(600))
    found = [mean_interval(scores, clusters=clusters) for scores in draws]
    assert np.mean([interval.low <= 0.8 <= interval.high for interval in found]) >= 0.93


def test_two_peaks():
    rng = np.random.default_rng(0)
    assert has_two_peaks(np.concatenate([rng.beta(2, 18, 15), rng.beta(18, 2, 35)]))
    assert has_two_peaks(np.tile([0.1, 0.9], 50_000))
    for one_peak in (rng.beta(5, 1, (100, 50)), rng.normal(0.5, 0.1, (100, 50)), rng.random((100, 200))):
        assert sum(map(has_two_peaks, one_peak)) <= 3
    assert not has_two_peaks(np.ones(50))
    assert not has_two_peaks(np.array([0.0, 1.0]))


def test_scipy_is_not_imported():
    code = (
        "import sys, ragcaliper.stats.change, ragcaliper.stats.permutation; sys.exit('scipy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
