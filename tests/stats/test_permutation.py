import numpy as np
import pytest
from scipy import stats

from benchmarks.statistics import alarms, difference_coverage
from ragcaliper.stats.change import Change
from ragcaliper.stats.permutation import joint_test


@pytest.mark.parametrize(("one_sided", "alternative"), [(True, "less"), (False, "two-sided")])
def test_small_samples_get_the_exact_p_value(one_sided, alternative):
    differences = np.random.default_rng(0).normal(-0.4, 1, 12)
    exact = stats.permutation_test(
        (differences,), np.mean, permutation_type="samples", alternative=alternative
    )
    assert joint_test(differences[:, None], one_sided=one_sided).p[0] == pytest.approx(exact.pvalue)


@pytest.mark.parametrize("size", [200, 20_000])
def test_large_samples_agree_with_the_t_test(size):
    noise = np.random.default_rng(0).normal(size=size)
    differences = noise - noise.mean() - 2 / size**0.5
    expected = stats.ttest_1samp(differences, 0).pvalue
    assert joint_test(differences[:, None]).p[0] == pytest.approx(expected, abs=0.005)


def test_a_rare_change_among_many_samples_is_the_sign_test():
    differences = np.zeros((50_000, 1))
    differences[:9, 0] = [-1] * 8 + [1]
    assert joint_test(differences).p[0] == pytest.approx(stats.binomtest(1, 9).pvalue)


def test_independent_metrics_cost_power_and_copies_do_not():
    noise = np.random.default_rng(0).normal(size=(500, 6))
    differences = noise - noise.mean(axis=0) - [0.1, 0, 0, 0, 0, 0]
    alone = joint_test(differences[:, :1]).p[0]
    assert joint_test(differences).p[0] == pytest.approx(1 - (1 - alone) ** 6, rel=0.15)
    assert joint_test(differences[:, [0] * 6]).p[0] == pytest.approx(alone, abs=0.005)


def test_direction_missing_pairs_and_no_change():
    differences = np.array([[-1, 1, 0, np.nan]] * 10)
    assert joint_test(differences, one_sided=True).p == pytest.approx([2 / 1024, 1, 1, 1])
    assert joint_test(np.zeros((5, 2))).p.tolist() == [1, 1]


def test_a_cluster_flips_as_one():
    differences = np.full((40, 1), -0.5)
    assert joint_test(differences).p[0] < 1e-6
    assert joint_test(differences, np.arange(4).repeat(10)).p[0] == pytest.approx(2 / 16)


@pytest.mark.parametrize("shape", ["binary, 80%", "two peaks, 30% low"])
def test_false_alarms_and_power(shape):
    assert alarms(shape, 20, 0.6, worsened=0, trials=500)[0] <= 0.05 + 2 * (0.05 * 0.95 / 500) ** 0.5
    gate, holm, *_ = alarms(shape, 20, 0.6, worsened=1, trials=500)
    assert gate >= holm > 0.2


@pytest.mark.parametrize("shape", ["binary, 95%", "skewed, Beta(5, 1)", "two peaks, 30% low"])
def test_a_difference_is_covered(shape):
    assert difference_coverage(shape, 20, trials=600) >= 0.93


def test_identical_runs_leave_room_for_a_change():
    change = Change.of(np.zeros(100), span=1)
    assert -0.03 < change.interval.low < -0.02
    assert Change.of(np.zeros(100), span=None).interval.low is None


@pytest.mark.parametrize("noise", [0, 0.1])
def test_the_detectable_change_is_found_about_four_times_in_five(noise):
    rng = np.random.default_rng(0)

    def differences(drop):
        return rng.choice([-1.0, 1.0, 0.0], 200, p=[noise + drop, noise, 1 - 2 * noise - drop])

    steady = Change.of(differences(0), span=1)
    drop = steady.detectable(1.96)
    found = np.mean([joint_test(differences(drop)[:, None]).p[0] <= 0.05 for _ in range(300)])
    assert 0.7 <= found <= 0.9
    assert steady.samples_needed(drop, 1.96) in (200, 201)
