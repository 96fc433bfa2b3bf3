import pytest
from statsmodels.stats.proportion import proportion_confint

import ragcaliper
from tests.mock_llm import MockLlm, error
from tests.scripted import scripted_run


def stored(name, answers, step=1):
    rows = [{"id": str(at), "question": f"Q{at}?", "answer": answer} for at, answer in enumerate(answers)]
    return scripted_run(rows[::step], ["refusal_rate"], name=name)


def fair(call):
    first, second = ("right" in call.data[place] for place in ("first", "second"))
    return {"reason": "Why.", "score": 2 + 2 * (first - second)}


def judge(server, base="old", new="new"):
    llm = {"base_url": server.url, "model": "m", "retries": 0}
    return ragcaliper.pairwise(base, new, llm=llm, progress=False)


def test_a_fair_judge_finds_the_better_run_whatever_the_row_order():
    stored("old", ["wrong"] * 32 + ["right"] * 8)
    stored("new", ["right, at length"] * 32 + ["wrong, at length"] * 8, step=-1)
    with MockLlm(fair) as server:
        result, swapped = judge(server), judge(server, "new", "old")
    means = {name: each.mean for name, each in result.summary.metrics.items()}
    assert means == {"win_rate": 0.8, "order_flips": 0, "first_wins": 0.5, "longer_wins": 0.8}
    assert (result.verdict, swapped.verdict) == ("better", "worse")
    assert result.tally == {"wins": 32, "ties": 0, "losses": 8}
    rate = result.summary.metrics["win_rate"]
    assert (rate.low, rate.high) == pytest.approx(proportion_confint(32, 40, method="wilson"), abs=0.03)
    assert len(server.chats) == 80


def test_a_judge_that_favours_the_first_place_decides_nothing(cli):
    stored("old", ["one"] * 12)
    stored("new", ["two"] * 12)
    with MockLlm(lambda call: {"reason": "First.", "score": 4}) as server:
        found = cli("pairwise", "old", "new", "--base-url", server.url, "--model", "m", "--json").json
    assert (found["verdict"], found["ties"]) == ("inconclusive", 12)
    assert [each["mean"] for each in found["metrics"].values()] == [0.5, 1, 1, None]


def test_equal_answers_cost_nothing_and_a_failed_order_is_no_tie():
    stored("old", ["same", "one", None, "alone"])
    stored("new", ["same", "two", "three"])
    with MockLlm(lambda call: error(500) if call.data["first"] == "one" else None) as server:
        result = judge(server)
    assert [score["status"] for score in result.scores["win_rate"]] == ["scored", "failed", "skipped"]
    assert {call.data["question"] for call in server.chats} == {"Q1?"}
    assert result.info.warnings == ["1 rows have no pair, and were left out."]


def test_it_needs_a_named_model_and_shared_questions(monkeypatch):
    stored("old", ["one"])
    scripted_run([{"question": "Other?", "answer": "two"}], ["refusal_rate"], name="new")
    with MockLlm() as server:
        with pytest.raises(ragcaliper.InputError, match="same questions"):
            judge(server)
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_MODEL", "m")
        with pytest.raises(ragcaliper.InputError, match="--model"):
            ragcaliper.pairwise("old", "old")
