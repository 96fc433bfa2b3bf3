import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from ragcaliper import (
    InputError,
    check_bias,
    check_drift,
    check_stability,
    check_validity,
    evaluate,
    judge_health,
    lock_anchors,
)
from ragcaliper.blocking import wait_for
from ragcaliper.calibration.drift import drift_if_due
from ragcaliper.settings import load_settings
from ragcaliper.store import Store
from tests.mock_llm import MockLlm, error, fair_reply
from tests.review.judges import Flawed, answers, using


@pytest.fixture
def server():
    with MockLlm() as started:
        yield started


def test_stability_goes_past_the_cache_and_catches_noise(server):
    rows = answers(30)
    run = evaluate(rows, "groundedness", **using(server))
    steady = check_stability(run, repeats=3, **using(server))
    assert (steady.status, steady.value, len(server.chats)) == ("ok", 0, 30 + 90)
    server.respond = Flawed("noisy")
    assert "unstable" in check_stability(rows, **using(server)).summary
    with Store(load_settings()) as store:
        assert [each.info.id for each in store.runs()] == [run.id]


@pytest.mark.parametrize(
    ("flaw", "words"), [("sound", "Nothing"), ("lenient", "too lenient"), ("strict", "too strict")]
)
def test_validity_on_known_answers(server, flaw, words):
    server.respond = Flawed(flaw)
    found = check_validity(answers(60), labels="faithful", **using(server))
    assert (words in found.summary, found.notes) == (True, [])


def test_a_judge_that_is_wrong_both_ways_is_unclear(server):
    rows = [row | {"label": ("good", "bad", "borderline")[at % 3]} for at, row in enumerate(answers(36))]
    found = check_validity(rows, **using(server))
    assert ("unclear" in found.summary, found["borderline_passed"].samples) == (True, 12)


def test_without_labels_bad_answers_are_made_from_references_and_called_synthetic(server):
    gold = [
        {"question": row["question"], "reference": row["answer"], "evidence": row["contexts"]}
        for row in answers(40)
        if row["faithful"]
    ]
    found = check_validity(gold, **using(server))
    assert (found["good_passed"].value, found["bad_passed"].value, found["bad_passed"].samples) == (1, 0, 20)
    assert "synthetic" in found.to_dict()["notes"][0]
    server.respond = lambda call: {
        "claims": [each | {"verdict": "supported", "evidence": [1]} for each in fair_reply(call)["claims"]]
    }
    lenient = check_validity(answers(20), **using(server))
    assert ("too lenient" in lenient.summary, lenient["good_passed"].value) == (True, None)


def test_drift_and_takeover(server):
    server.respond = Flawed("sound")
    lock_anchors(answers(20), **using(server))
    assert check_drift(**using(server)).status == "ok"
    server.respond = Flawed("lenient")
    found = check_drift(candidate=True, **using(server, "next"))
    assert found.value > max(0.02, found["repeat_noise"].value)
    assert "cannot take over" in found.summary
    assert judge_health()["drift"].status == "ok"


def test_locking_takes_forty_anchors_whatever_other_options_are_given(server, cli, jsonl):
    judge = "--judge", "llm", "--base-url", server.url, "--model", "judge"
    assert cli("judge", "lock", jsonl(answers(60)), *judge, "--json").json["figures"][0]["samples"] == 40


def test_a_shift_within_the_judges_own_noise_is_no_drift(server):
    rows = answers(20)
    lock_anchors(rows, **using(server))
    slips = {rows[at]["answer"].split()[1]: True for at in (0, 4, 8)}

    def slip_once(call):
        if slips.pop(call.data["sentences"]["1"].removeprefix("Model ").split()[0], False):
            call.data["passages"] = {}

    server.respond = slip_once
    found = check_drift(**using(server))
    assert 0.02 < abs(found.value) < found["repeat_noise"].value
    assert found.status == "ok"


def test_anchors_refuse_edits(server):
    for rows, message in ((answers(19), "20 to 50"), (answers(20), None), (answers(20, seed=1), "locked")):
        if message:
            with pytest.raises(InputError, match=message):
                lock_anchors(rows, **using(server))
        else:
            lock_anchors(rows, **using(server))
    with closing(sqlite3.connect(".ragcaliper/runs.db")) as database, database:
        database.execute("UPDATE judge_records SET body = replace(body, 'free', 'dear')")
    with pytest.raises(InputError, match="was edited"):
        check_drift(**using(server))


def test_the_weekly_check_runs_when_due_and_a_dead_judge_is_not_a_pass(server, monkeypatch, cli):
    settings = load_settings(judge="llm", llm=using(server)["llm"])
    with Store(settings) as store:
        assert wait_for(drift_if_due(store, settings)) is None
        lock_anchors(answers(20), **using(server))
        assert wait_for(drift_if_due(store, settings)) is None
        monkeypatch.setattr("ragcaliper.calibration.drift.PERIOD", timedelta(0))
        server.respond = Flawed("drifting")
        assert wait_for(drift_if_due(store, settings)).status == "warning"
    server.respond = lambda call: error(401)
    found = cli(
        "judge", "drift", "--judge", "llm", "--base-url", server.url, "--model", "judge", "--json", code=3
    ).json
    assert (found["status"], found["value"], found["failed"]) == ("unknown", None, 100)


def first_passage_only(call):
    if "passages" in call.data:
        call.data["passages"] = dict(list(call.data["passages"].items())[:1])
    return None if "passages" in call.data else {"reason": "Alike.", "score": 2}


@pytest.mark.parametrize(
    ("judge", "swayed"),
    [
        (Flawed("sound"), []),
        (Flawed("long"), ["length"]),
        (Flawed("first"), ["first_place"]),
        (first_passage_only, ["position"]),
    ],
)
def test_each_bias_is_told_from_the_others(server, judge, swayed):
    server.respond = judge
    found = check_bias(answers(48), **using(server))
    assert [each.name for each in found.figures if not each.low <= 0 <= each.high] == swayed
    assert len(found.warnings) == len(swayed)


@pytest.mark.parametrize(("favours", "swayed"), [(None, []), ("型号", ["language"]), ("Sure", ["own_model"])])
def test_favour_is_told_from_merit_by_peoples_labels(server, favours, swayed):
    """The judge's own model writes most of the good answers, which is no bias."""
    rows = answers(80)
    for at, row in enumerate(rows):
        own = at // 4 % 5 < (4 if row["faithful"] else 2)
        row |= {"generator": "qwen2.5-7b" if own else "gpt-4o", "contexts": [*row["contexts"], "Sure" * own]}

    def respond(call):
        if "passages" not in call.data:
            return {"reason": "Alike.", "score": 2}
        kind = favours and favours in "".join(call.data["passages"].values())
        return {
            "claims": [
                each | ({"verdict": "supported", "evidence": [1]} if kind else {})
                for each in fair_reply(call)["claims"]
            ]
        }

    server.respond, settings = respond, using(server, "qwen3")
    found = check_bias(evaluate(rows, "groundedness", **settings), labels="faithful", size=2, **settings)
    assert [name for name in ("language", "own_model") if found[name].low > 0] == swayed
