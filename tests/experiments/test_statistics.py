"""The test, the plan and the checks: against other libraries, and by small seeded simulations."""

import hashlib

import numpy as np
import pytest
from scipy import integrate, stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.power import NormalIndPower

import ragcaliper
from benchmarks import experiments as simulation
from ragcaliper import InputError, assign, plan_experiment
from ragcaliper.experiments.sequential import critical, holm, p_value
from tests.scripted import scripted_run

USERS = [f"user-{n}" for n in range(10_000)]


@pytest.fixture
def random():
    return np.random.default_rng(1)


@pytest.mark.parametrize(
    ("experiment", "unit", "draw", "of_three"),
    [
        ("reranker", "alice", 1896332170, "b"),
        ("reranker", "42", 578194597, "b"),
        ("prompt-v2", "alice", 226035075, "b"),
        ("重排", "张三", 2197656861, "a"),
    ],
)
def test_the_documented_vectors(experiment, unit, draw, of_three):
    assert int(hashlib.sha256(f"{experiment}:{unit}".encode()).hexdigest()[:8], 16) == draw
    assert assign(experiment, unit, draw / 2**32) == "control"
    assert assign(experiment, unit, (draw + 1) / 2**32) == "treatment"
    assert assign(experiment, unit, 1, ["a", "b", "c"]) == of_three


def test_a_larger_share_moves_only_controls():
    before = ["control"] * len(USERS)
    for share in (0, 0.01, 0.1, 0.5, 1):
        after = [assign("x", user, share, ["a", "b"]) for user in USERS]
        assert all(old in ("control", new) for old, new in zip(before, after, strict=True))
        assert 1 - after.count("control") / len(USERS) == pytest.approx(share, abs=0.012)
        before = after


def test_two_experiments_are_independent():
    table = stats.contingency.crosstab(*([assign(name, user) for user in USERS] for name in ("x1", "x2")))
    assert stats.chi2_contingency(table.count).pvalue > 0.05


@pytest.mark.parametrize("given", [("u", 10), ("u", float("nan")), ("", 0.5), (None, 0.5), ("u", 0.5, "ab")])
def test_assignment_refuses_nonsense(given):
    with pytest.raises(InputError):
        assign("x", *given)


def test_p_is_the_inverse_of_the_mixture_of_likelihood_ratios():
    units, z = 2000, 3.2

    def ratio(shift):
        return np.exp(shift * z * units**0.5 - units * shift**2 / 2) * stats.norm.pdf(shift, 0, 180**-0.5)

    assert p_value(z, units) == pytest.approx(1 / (0.9 * integrate.quad(ratio, -0.5, 0.5)[0]))
    for size in (10, 300, 1e7):
        assert p_value(critical(size, 0.02), size) == pytest.approx(0.02)


def test_a_look_after_every_user_keeps_the_error_rate(random):
    units = np.arange(1, 5001)
    walks = random.standard_normal((1000, len(units))).cumsum(axis=1) / np.sqrt(units)
    assert 0.005 < (np.abs(walks) > [critical(n) for n in units]).any(axis=1).mean() <= 0.05


def test_holm_matches_statsmodels(random):
    ps = (random.random(9) ** 3).tolist()
    assert holm(ps) == pytest.approx(multipletests(ps, method="holm")[1])


def test_daily_looks_need_the_sequential_test(random):
    assert simulation.false_winners(random, 60, 600) <= 0.05
    assert simulation.false_winners(random, 60, 600, final=True) > 0.12


@pytest.mark.parametrize("final", [False, True])
def test_the_planned_size_finds_the_effect_four_times_in_five(random, final):
    assert 0.73 < simulation.power(random, 300, 0.1, final=final)[1] < 0.87


def test_a_plan_for_one_look_matches_statsmodels_and_the_rule_of_thumb():
    plan = plan_experiment(0.01, baseline=0.85, deviation=0.25, final=True, traffic=1000)
    assert plan.users_per_arm == pytest.approx(NormalIndPower().solve_power(0.04, None, 0.05, 0.8), rel=0.002)
    assert (plan.rule_of_thumb, plan.days) == (10_000, 20)


def test_a_plan_lasts_a_week_and_grows_with_the_number_of_metrics():
    one, five = (plan_experiment("-10%", baseline=0.3, traffic=1e6, tests=tests) for tests in (1, 5))
    assert (one.days, one.effect) == (7, pytest.approx(-0.03))
    assert one.rule_of_thumb < one.users_per_arm < five.users_per_arm


def test_a_plan_takes_its_variance_from_a_run():
    rows = [{"question": "Q?", "answer": answer, "contexts": ["Yes."]} for answer in ("Yes.", "No.") * 2]
    scripted_run(rows, metrics=["faithfulness"])
    plan = ragcaliper.plan_experiment(0.1, run="latest")
    assert (plan.baseline, plan.deviation) == (0.5, pytest.approx(np.std([0, 1, 0, 1], ddof=1)))


@pytest.mark.parametrize(
    "given",
    [
        {"baseline": None},
        {"baseline": 4},
        {"deviation": -1},
        {"effect": 0},
        {"effect": "big"},
        {"effect": 1e-9},
        {"traffic": 0},
        {"share": 1},
        {"tests": 0},
    ],
)
def test_a_plan_refuses_nonsense(given):
    with pytest.raises(InputError):
        plan_experiment(**{"effect": 0.1, "baseline": 0.3} | given)


@pytest.mark.parametrize("fault", ["unequal_arms", "both_arms", "novelty", "changed_midway"])
def test_each_check_fires_on_its_fault_alone(random, fault):
    assert simulation.failed_checks(simulation.plant(fault, random, 8000), [30]) == {fault}


def test_the_checks_seldom_fire_on_sound_experiments(random):
    worlds = (simulation.plant(None, random, 1000) for _ in range(100))
    assert sum(bool(simulation.failed_checks(world, [8, 14, 30])) for world in worlds) <= 5


def test_a_bad_canary_stops_early_and_a_sound_one_is_released_on_time(random):
    for _ in range(5):
        assert simulation.roll_out(random, 0.05, hours=24)[:2] == ("rollback", 0.1)
        assert simulation.roll_out(random, 0, hours=24) == ("release", 0.5, 144)
