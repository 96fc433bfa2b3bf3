"""Estimates, budgets, usage, and what a stopped run repeats."""

import signal
import subprocess
import sys
import threading

import pytest

from tests.llm.rows import ROWS, SIX, row, scores
from tests.mock_llm import completion, error, fair_reply

MANY = [row(number) for number in range(100)]


def reporting(usage):
    return lambda call: completion(fair_reply(call), usage=usage)


@pytest.mark.parametrize(
    "limit",
    [{"token_budget": 5000}, {"token_budget": 5900}, {"budget": 0.006, "input_price": 1, "output_price": 2}],
)
def test_a_budget_is_a_hard_stop_that_can_be_resumed(serve, judge, limit):
    server = serve(reporting((900, 100)))
    for spent in (5, 10):
        result = judge(server, MANY, **limit)
        assert (len(server.chats), result.failed) == (spent, 100 - spent)
    assert "budget" in scores(result)[-1].reason
    assert judge(server, MANY).failed == 0
    assert len(server.chats) == 100


def test_a_budget_holds_against_a_model_that_uses_its_whole_cap(serve, judge):
    server = serve(lambda call: completion(fair_reply(call), usage=(500, call.body["max_tokens"])))
    usage = judge(server, MANY, token_budget=50_000).info.usage
    assert 45_000 < usage["prompt_tokens"] + usage["completion_tokens"] <= 50_000


def test_a_budget_holds_where_the_endpoint_reports_no_usage(serve, judge):
    server = serve(reporting(None))
    result = judge(server, MANY, token_budget=5000)
    assert 3 < len(server.chats) < 12
    assert "estimates" in result.info.warnings[0]


def test_usage_is_kept_by_purpose(serve, judge):
    usage = judge(serve(reporting((900, 100))), ROWS, SIX, input_price=2, output_price=10).info.usage
    assert (usage["calls"], usage["prompt_tokens"], usage["completion_tokens"]) == (20, 18_000, 2000)
    assert (usage["cost"], usage["ground.cost"], usage["match.calls"]) == (0.056, 0.028, 5)


def test_a_dry_run_counts_the_calls_that_are_left_and_makes_none(serve, judge, cli, jsonl):
    server = serve()
    judge(server, ROWS[:2], SIX)
    server.calls.clear()
    prices = {"RAGCALIPER_LLM__INPUT_PRICE": "2", "RAGCALIPER_LLM__OUTPUT_PRICE": "10"}
    options = ("--base-url", server.url, "--model", "judge", "--embedding-model", "vectors", "--metrics", SIX)
    estimate = cli("eval", jsonl(ROWS), "--dry-run", "--json", *options, env=prices).json["estimate"]
    assert (estimate["calls"], estimate["cached"], server.calls) == (12, 8, [])
    assert estimate["cost"] == pytest.approx(
        (2 * estimate["prompt_tokens"] + 10 * estimate["completion_tokens"]) / 1e6
    )
    assert judge(server, ROWS, SIX).info.usage["calls"] == 12


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_repeats_only_the_call_in_flight(serve, judge, jsonl, stop):
    reached = threading.Event()

    def hang_on_the_twentieth(call):
        if len(server.chats) == 20:
            server.closing.wait(1)  # for the nineteenth reply to be stored
            reached.set()
            server.closing.wait()

    server = serve(hang_on_the_twentieth)
    options = ["--judge", "llm", "--base-url", server.url, "--model", "judge", "--concurrency", "1"]
    command = [
        sys.executable,
        "-m",
        "ragcaliper",
        "eval",
        jsonl(MANY[:20]),
        "--metrics",
        "faithfulness",
        *options,
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not reached.wait(0.1):
            pass
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
    assert reached.is_set()
    assert judge(server, MANY[:20])["faithfulness"] == [1] * 20
    assert len(server.chats) == 21


def test_doctor_checks_the_set_up_with_one_call(serve, cli):
    server = serve()
    options = ("doctor", "--base-url", server.url, "--model", "judge")
    assert "judged an example rightly" in cli(*options).out
    assert len(server.calls) == 1

    server.respond = lambda call: error(401)
    assert "RAGCALIPER_API_KEY" in cli(*options, code=3).err
    server.respond = lambda call: {
        "claims": [one | {"verdict": "supported"} for one in fair_reply(call)["claims"]]
    }
    assert "easy example wrong" in cli(*options, code=3).err


def test_doctor_checks_an_embedding_endpoint_beside_the_local_judge(serve, cli):
    server = serve()
    assert "64 dimensions" in cli("doctor", "--base-url", server.url, "--embedding-model", "vectors").out
    assert not server.chats
