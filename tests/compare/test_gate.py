from pathlib import Path
from xml.etree import ElementTree

import pytest

import ragcaliper
from ragcaliper import InputError, gate
from tests.compare.runs import FACT, LIE, METRICS, REFUSAL, answers, rows, run
from tests.scripted import scripted_run


def failed(result):
    return [check.name for check in result.failures]


def check(result, name):
    return next(each for each in result.checks if each.name == name)


def test_limits_are_inclusive(cli):
    run([FACT + " " + LIE * 9] * 3, "new")  # three times 0.1 is not 0.3 in binary
    assert cli("gate", "new", "--min", "faithfulness=0.1", "--max", "faithfulness=0.1", "--json").json[
        "passed"
    ]
    assert not cli("gate", "new", "--min", "faithfulness=0.1001", "--json", code=1).json["passed"]
    assert not gate("new", max={"Faithfulness": 0.0999})


def test_a_slice_has_its_own_floor():
    new = run(answers(lies=4), lang=lambda at: "zh" if at < 5 else "en", vip=lambda at: at > 20)
    result = gate(new, min={"faithfulness": 0.9, "faithfulness[lang=zh]": 0.5, "faithfulness[vip=True]": 1})
    assert failed(result) == ["faithfulness[lang=zh] ≥ 0.5"]
    assert result.failures[0].ids == ["q0", "q1", "q2", "q3"]


@pytest.mark.parametrize("answer", [LIE, REFUSAL, "BREAK.", "no claim here"])
def test_a_must_pass_case_fails_alone(answer):
    new = run([answer] + [FACT] * 39, priority=lambda at: "P0" if at < 2 else "P1")
    rules = {"min": {"faithfulness": 0.9}, "allow_missing": 0.1}
    assert gate(new, must_pass=["q1", "priority=P1"], **rules)
    assert failed(gate(new, must_pass=["q0", "priority=P0"], **rules)) == [
        "must pass q0",
        "must pass priority=P0",
    ]


@pytest.mark.parametrize(("yes", "no"), [(True, False), ("Yes", "no"), (1, 0), ("是", None)])
def test_the_gold_set_may_mark_a_must_pass_case_in_any_spelling(yes, no):
    def marking(row):
        return run(answers(lies=1), Must_Pass=lambda at: yes if at == row else no)

    assert gate(marking(1), min={"faithfulness": 0.9})
    assert failed(gate(marking(0), min={"faithfulness": 0.9})) == ["must pass must_pass=true"]


def test_a_must_pass_case_may_be_one_to_decline():
    rules = {"min": {"faithfulness": 0.9}, "must_pass": "q0"}
    assert gate(run(answers(refusals=1), answerable=lambda at: at > 0), **rules)
    assert not gate(run(answers(), answerable=lambda at: at > 0), **rules)


def test_a_drop_must_be_significant_and_beyond_the_tolerance():
    base = run(answers())
    assert gate(run(answers(lies=4)), base)
    assert failed(gate(run(answers(lies=5)), base)) == ["faithfulness"]
    assert gate(run(answers(lies=5)), base, tolerance=0.125)
    assert gate(run(answers(lies=5)), base, tolerances={"faithfulness": 0.2})
    assert gate(base, run(answers(lies=20)))
    assert gate(run(answers(500, lies=10)), run(answers(500)))


def test_too_few_users_for_any_test_do_not_let_everything_pass():
    role = {"user": lambda at: f"role{at % 3}"}
    base = run(answers(), **role)
    assert gate(base, base)
    assert "too few" in gate(run(answers(lies=40), **role), base).failures[0].detail


def test_a_pass_says_what_it_could_have_missed_and_strict_demands_evidence():
    small, large = run(answers(20)), run(answers(200))
    missed = [check(gate(each, each), "faithfulness") for each in (small, large)]
    assert missed[0].could_miss > 0.3 > 0.05 > missed[1].could_miss > 0.02
    assert "could miss a 0.39 drop" in missed[0].detail
    assert not gate(small, small, strict=True)
    assert gate(large, large, strict=True)
    assert not gate(run(answers(200, lies=3)), large, strict=True)


def test_failed_scores_cannot_lift_a_mean():
    new = run(answers(failures=4))
    assert failed(gate(new, min={"faithfulness": 0.95})) == ["nothing missing", "faithfulness ≥ 0.95"]
    assert failed(gate(new, min={"faithfulness": 0.95}, allow_missing=0.1)) == ["faithfulness ≥ 0.95"]
    assert gate(new, min={"faithfulness": 0.9}, allow_missing=0.1)
    assert not gate(new, max={"refusal_rate": 0.05}, allow_missing=0.1)
    assert not gate(run(answers(3, failures=3)), min={"faithfulness": 0}, allow_missing=0.99)


def test_failed_scores_cannot_hide_a_drop():
    base, new = run(answers()), run(answers(lies=4, failures=4))
    assert "nothing missing" in failed(gate(new, base))
    assert "faithfulness" in failed(gate(new, base, allow_missing=0.2))


def test_vanished_samples_and_changed_gold_cannot_hide_a_drop():
    base, data = run(answers()), rows(answers(lies=8))
    for new in (data[8:], [row | {"reference": "Mars"} for row in data[:8]] + data[8:]):
        assert "nothing missing" in failed(gate(scripted_run(new, METRICS), base))
        assert "faithfulness" in failed(gate(scripted_run(new, METRICS), base, allow_missing=0.5))
    assert not gate(run(answers(), id=lambda at: f"other{at}"), base)
    assert gate(run(answers(50)), base)


@pytest.mark.parametrize("field", ["answer", "contexts"])
def test_withholding_output_cannot_lift_a_mean(field):
    data = rows(answers(lies=3))
    new = scripted_run([row | {field: None} for row in data[:3]] + data[3:], METRICS)
    assert "nothing missing" in failed(gate(new, min={"faithfulness": 0.95}))
    assert not gate(new, run(answers()))
    assert gate(new, new)  # the baseline had none either


def test_a_sample_without_gold_is_no_fault():
    new = run(answers(), metrics="context_recall", reference=lambda at: FACT if at % 2 else None)
    assert gate(new, min={"context_recall": 1})


def test_refusing_cannot_hide_a_drop_or_lift_a_mean():
    assert "faithfulness" in failed(gate(run(answers(lies=4, refusals=4)), run(answers())))
    assert not gate(run(answers(refusals=3)), run(answers(lies=3)), min={"faithfulness": 0.95})
    assert not gate(run(["no claim here"] * 8 + [FACT] * 32), run(answers()))


def test_refusing_other_questions_than_before_is_no_drop():
    assert gate(run(answers(refusals=7)), run(answers(refusals=7)[::-1]), min={"faithfulness": 1})


def test_wrong_refusals_are_gated_without_being_asked_for():
    floor, marked = {"faithfulness": 0.9}, {"answerable": lambda at: at >= 8}
    assert failed(gate(run(answers(refusals=20)), min=floor)) == ["needless_refusal ≤ 0.2"]
    assert gate(run(answers(refusals=20)), min=floor, max={"needless_refusal": 0.5})
    assert gate(run(answers(3, refusals=2)), min=floor)
    assert failed(gate(run(answers(), **marked), min=floor)) == ["missed_refusal ≤ 0.5"]
    careful, reckless = run(answers(refusals=8), **marked), run(answers(), **marked)
    assert failed(gate(reckless, careful, metrics="faithfulness")) == ["missed_refusal"]
    assert gate(careful, reckless)


def test_refusals_are_gated_where_no_judge_read_the_answers():
    def ranked(answer):
        data = rows([answer] * 10, relevant_ids=lambda at: ["a"], retrieved_ids=lambda at: ["a"])
        return ragcaliper.evaluate(data, "mrr")

    assert failed(gate(ranked("抱歉，我不知道。"), ranked(FACT))) == ["needless_refusal"]
    assert gate(ranked("-"), min={"mrr": 1})


def test_a_metric_that_the_new_run_lacks_fails():
    assert failed(gate(run(answers(), metrics="refusal_rate"), run(answers()))) == ["faithfulness"]


def test_latency_is_held_against_the_baseline_only_with_its_own_tolerance():
    fast, slow = (run(answers(), metrics="faithfulness,latency", latency=lambda at, s=s: s) for s in (1, 2))
    assert gate(slow, fast)
    assert failed(gate(slow, fast, tolerances={"latency": 0.5})) == ["latency"]
    assert not gate(slow, max={"latency": 1.5})


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({}, "nothing to check"),
        ({"min": {"faithfullness": 0.5}}, "Try: faithfulness"),
        ({"min": {"mrr": 0.5}}, "no scores for a metric 'mrr'"),
        ({"min": {"faithfulness": float("nan")}}, "finite"),
        ({"max": {"refusal_rate": 5}}, "85% as 0.85"),
        ({"min": {"faithfulness[topic=b]": 0.5}}, "No sample has topic=b. Values: a"),
        ({"min": {"faithfulness[tpoic=a]": 0.5}}, "no column 'tpoic'"),
        ({"min": {"faithfulness": 0.5}, "must_pass": "q99"}, "no sample with the id 'q99'"),
        ({"min": {"faithfulness": 0.5}, "strict": True}, "needs a --baseline"),
        ({"baseline": "new", "must_pass": "q0"}, "needs a --min"),
        ({"baseline": "new", "tolerance": 2}, "less than 1"),
        ({"baseline": "new", "metrics": "faithfullness"}, "Try: faithfulness"),
        ({"baseline": "", "min": {"faithfulness": 0.5}}, "no run ''"),
        ({"baseline": "absent.json"}, "absent.json"),
        ({"baseline": "broken"}, "has no score for faithfulness"),
    ],
)
def test_a_rule_that_would_check_nothing_is_an_error(rules, message):
    run(answers(3, failures=3), "broken")
    with pytest.raises(InputError, match=message):
        gate(run(answers(3), "new", topic=lambda at: "a"), **rules)


@pytest.mark.parametrize("limits", [["0.9"], ["faithfulness=90%"], ["faithfulness=1", "faithfulness=0"]])
def test_a_malformed_limit_is_a_usage_error(cli, limits):
    assert "--min" in cli("gate", "new", *(f"--min={limit}" for limit in limits), code=2).err


def test_ci_starts_with_an_empty_store_and_a_file(cli, monkeypatch):
    hostile = {"id": lambda at: f"`@all|<b>\x1b{at}", "topic": lambda at: f"t{at // 10}"}
    run(answers(), "main", **hostile)
    cli("baseline", "main", "baseline.json")
    Path("ragcaliper.toml").write_text('[gate]\nbaseline = "baseline.json"\nmin = {faithfulness = 0.5}\n')
    monkeypatch.setenv("RAGCALIPER_DB", "sqlite:///empty.db")
    run(answers(lies=10), "pr", **hostile)
    shown = cli(
        "gate", "pr", "--max", "refusal_rate=0", "--junit", "gate.xml", "--markdown", "gate.md", code=1
    ).out
    assert "topic=t0" in shown
    assert "\x1b" not in shown

    suite = ElementTree.parse("gate.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), len(suite)) == ("5", "1", 5)
    assert f"unsupported: {LIE}" in suite.find("testcase[@name='faithfulness']/failure").text
    summary = Path("gate.md").read_text("utf-8")
    assert "Gate failed: 1 of 5 checks" in summary
    assert "`'@all\\|<b>\ufffd0`" in summary
    assert "depot" not in summary
    assert "is an input" in cli("gate", "pr", "--markdown", "baseline.json", code=2).err
