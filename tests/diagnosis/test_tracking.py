import pytest

import ragcaliper
from tests.diagnosis.planted import METRICS, ranked_only, sample
from tests.scripted import scripted_run


def run_of(ranks, latency=0.1, **labels):
    rows = ranked_only(ranks, latency=[latency] * len(ranks))
    return ragcaliper.evaluate(rows, "mrr", progress=False, labels=labels)


def test_an_action_is_verified_against_a_later_run():
    base = run_of([15] * 30 + [1] * 30, top_k=5, model="a")
    action = ragcaliper.add_action("Rerank", ragcaliper.diagnose(base), cost=1, expected=0.4)
    assert (action.hotspot, len(action.ids)) == ("topk_truncation", 30)

    later = run_of([1] * 28 + [15] * 2 + [None] + [1] * 29, 0.3, top_k=20, model="b")
    (check,) = ragcaliper.verify_action(action.number, later).verifications
    assert (check.outcome, check.fixed_of_aim, check.broken) == ("worked", 28, ["q30"])
    assert check.low < check.actual == pytest.approx(27 / 60)
    assert check.metrics["mrr"].verdict == "better"
    assert check.latency["p50"] == pytest.approx((0.1, 0.3))
    assert len(check.changed) == 2

    ragcaliper.verify_action(action.number, run_of([15] * 30 + [1] * 30))
    ragcaliper.verify_action(action.number, run_of([15] * 60))
    (kept,) = ragcaliper.list_actions()
    assert [each.outcome for each in kept.verifications] == ["worked", "fell_short", "harmed"]
    assert ragcaliper.list_actions(project="other") == []
    with pytest.raises(ragcaliper.InputError, match="not later"):
        ragcaliper.verify_action(action.number, base)


@pytest.mark.parametrize("wrong", [{"cost": -1}, {"cost": 1, "expected": 5}, {"cost": 1, "hotspot": "7"}])
def test_an_action_that_makes_no_sense_is_refused(wrong):
    with pytest.raises(ragcaliper.InputError):
        ragcaliper.add_action("Rerank", ragcaliper.diagnose(run_of([15])), **wrong)
    assert ragcaliper.list_actions() == []


def statuses():
    return {case.id: case.status for case in ragcaliper.bad_cases()}


def test_a_case_is_fixed_and_comes_back():
    first = run_of([15, 8, 1])
    ragcaliper.collect_cases(first)
    ragcaliper.collect_cases(run_of([1, 8, 1]))
    assert statuses() == {"q0": "fixed", "q1": "open"}
    assert ragcaliper.collect_cases(first) == []
    assert [case.id for case in ragcaliper.collect_cases(run_of([None, 8, 1]))] == ["q0"]
    assert statuses() == {"q0": "returned", "q1": "open"}


def test_a_run_that_could_not_see_the_fault_does_not_fix_it():
    rows = [sample(answer="It takes a year.")]
    ragcaliper.collect_cases(scripted_run(rows, METRICS))
    ragcaliper.collect_cases(scripted_run(rows, "mrr"))
    ragcaliper.collect_cases(scripted_run([sample(answer="BREAK this.")], METRICS))
    assert statuses() == {"s": "open"}


def test_a_ruling_holds_until_the_fault_changes():
    run = run_of([15, 8])
    ragcaliper.collect_cases(run)
    ragcaliper.overrule("q0", "chunk_split", "The table is cut in two.")
    ragcaliper.overrule("q1", "good")
    assert ragcaliper.diagnose(run).rows["cause"].to_list() == ["chunk_split", None]
    assert ragcaliper.diagnose(run_of([15, 20])).rows["cause"].to_list() == ["chunk_split", "topk_truncation"]
    with pytest.raises(ragcaliper.InputError, match="no cause"):
        ragcaliper.overrule("q0", "gremlins")
