"""Servers that push back, fail, stall or speak a dialect."""

import itertools
import socket
import threading
from collections import Counter
from types import SimpleNamespace

import pytest

from tests.llm.rows import ROWS, SIX, TRUE, invents, row, scores
from tests.mock_llm import Http, completion, error, fair_reply

MANY = [row(number) for number in range(200)]


def test_no_call_starts_before_retry_after(serve, judge):
    numbers = itertools.count()
    server = serve(lambda call: error(429, retry_after=1) if next(numbers) == 0 else None)
    assert judge(server, ROWS, concurrency=1)["faithfulness"] == TRUE
    assert server.chats[1].at - server.chats[0].at >= 1


def test_all_rows_finish_though_every_third_call_is_throttled(serve, judge):
    numbers = itertools.count(1)
    server = serve(lambda call: None if next(numbers) % 3 else error(429, retry_after_ms=10))
    assert judge(server, MANY[:40], retries=0)["faithfulness"] == [1] * 40


def test_concurrency_falls_to_what_the_server_allows(serve, judge):
    room = threading.Semaphore(2)

    def two_at_once(call):
        if not room.acquire(blocking=False):
            return error(429, retry_after_ms=1)
        server.closing.wait(0.02)
        room.release()
        return None

    server = serve(two_at_once)
    assert judge(server, MANY[:60])["faithfulness"] == [1] * 60
    assert len(server.chats) < 150


def test_calls_are_spaced_by_the_per_minute_limit(serve, judge):
    server = serve()
    assert judge(server, ROWS, requests_per_minute=300)["faithfulness"] == TRUE
    assert server.chats[-1].at - server.chats[0].at > 0.4


def test_time_in_the_servers_queue_is_not_a_timeout(serve, judge):
    server = serve(latency=0.3, slots=1)
    assert judge(server, MANY[:16], timeout=3, retries=0)["faithfulness"] == [1] * 16
    assert len(server.chats) == 16


def test_a_call_that_never_returns_fails_alone(serve, judge):
    server = serve(lambda call: server.closing.wait() if invents(call) else None)
    found = scores(judge(server, ROWS[:2], timeout=3, retries=0))
    assert [score.status for score in found] == ["scored", "failed"]
    assert "timeout of 3 s" in found[1].reason


@pytest.mark.parametrize(
    "fault",
    [error(500), error(503), Http(502, "<html>Bad gateway"), Http(200, "{"), Http(200, {"error": "busy"})],
)
def test_a_passing_fault_is_retried_and_a_lasting_one_is_counted(serve, judge, fault):
    asked = Counter()

    def failing(times):
        def respond(call):
            asked[call.prompt] += 1
            return fault if invents(call) and asked[call.prompt] <= times else None

        return respond

    assert judge(serve(failing(1)), ROWS)["faithfulness"] == TRUE
    assert judge(serve(failing(99)), ROWS, model="other", retries=1)["faithfulness"] == [
        1,
        None,
        None,
        None,
        1,
    ]


def test_moderation_fails_only_its_sample(serve, judge):
    server = serve(lambda call: error(400, code="data_inspection_failed") if invents(call) else None)
    assert judge(server, ROWS)["faithfulness"] == [1, None, None, None, 1]
    assert len(server.chats) == 5


@pytest.mark.parametrize(
    ("fault", "fix"),
    [
        (error(401, "Incorrect API key provided"), "RAGCALIPER_API_KEY"),
        (Http(400, [{"error": {"code": 400, "message": "API key not valid."}}]), "RAGCALIPER_API_KEY"),
        (error(404, "The model `judge` does not exist"), "model's name (judge)"),
        (error(400, "Model Not Exist"), "model's name (judge)"),
        (Http(307, "", {"location": "/elsewhere"}), "usually ends in /v1"),
        (error(429, "You exceeded your quota", code="insufficient_quota"), "no credit"),
        (error(402, "Insufficient Balance"), "no credit"),
        (error(429, "余额不足或无可用资源包", code="1113"), "no credit"),
        (error(429, retry_after=86400), "Try later"),
    ],
)
def test_a_hopeless_fault_stops_the_run_with_its_fix(serve, judge, fault, fix):
    server = serve(lambda call: fault)
    result = judge(server, MANY)
    assert result.failed == 200
    assert len(server.calls) <= 16
    assert all(fix in score.reason for score in scores(result))


@pytest.mark.parametrize("fault", [error(502), error(400, "Unknown field"), "Sorry, I cannot help."])
def test_a_server_that_fails_every_call_stops_the_run(serve, judge, fault):
    server = serve(lambda call: fault)
    result = judge(server, MANY, retries=0)
    assert result.failed == 200
    assert len(server.calls) < 180
    assert "No call succeeds" in scores(result)[-1].reason


def test_samples_that_always_fail_do_not_stop_a_repeat_run(serve, judge):
    server = serve(lambda call: error(400, code="data_inspection_failed") if invents(call) else None)
    rows = [row(number, invents=number % 4 == 0) for number in range(160)]
    for _ in range(2):
        assert judge(server, rows, concurrency=2)["faithfulness"] == [None, 1, 1, 1] * 40


def test_nothing_but_the_endpoint_is_contacted(serve, judge, monkeypatch):
    server, addresses, connect = serve(), set(), socket.socket.connect
    monkeypatch.setattr(socket.socket, "connect", lambda self, to: addresses.add(to) or connect(self, to))
    assert judge(server, ROWS, SIX).failed == 0
    assert {f"http://{host}:{port}/v1" for host, port in addresses} == {server.url}


def test_a_dead_endpoint_stops_the_run(judge):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        result = judge(SimpleNamespace(url=f"http://127.0.0.1:{unheard.getsockname()[1]}/v1"), MANY)
    assert result.failed == 200
    assert "that the server is running" in scores(result)[-1].reason


def reasoning_model(call):
    for name in ("temperature", "top_p", "max_tokens"):
        if name in call.body:
            hint = " Use 'max_completion_tokens' instead." * (name == "max_tokens")
            return error(400, f"Unsupported parameter.{hint}", code="unsupported_parameter", param=name)
    return None


def rejecting(test, message):
    return lambda call: error(400, message) if test(call.body) else None


@pytest.mark.parametrize(
    ("respond", "settings", "rejected"),
    [
        (reasoning_model, {"extra_body": {"top_p": 0.5}}, "max_tokens, temperature, top_p"),
        (
            rejecting(
                lambda body: "json_schema" in body["response_format"], "This response_format is unavailable"
            ),
            {"response_format": "json_schema"},
            "json_schema",
        ),
        (
            rejecting(
                lambda body: "json_object" in str(body), "'response_format.type' must be 'json_schema'"
            ),
            {},
            "json_object",
        ),
        (
            rejecting(lambda body: "response_format" in body, "Unexpected fields: response_format"),
            {},
            "json_object, json_schema",
        ),
        (rejecting(lambda body: len(body["messages"]) > 1, "System role not supported"), {}, "system"),
        (
            rejecting(
                lambda body: "max_tokens" in body or "max_completion_tokens" in body,
                "The maximum context length is 4096 tokens (700 in the messages, 4096 in the completion).",
            ),
            {},
            "max_completion_tokens, max_tokens",
        ),
    ],
)
def test_what_is_rejected_is_learned_once_and_recorded(serve, judge, respond, settings, rejected):
    server = serve(respond)
    result = judge(server, ROWS, **settings)
    assert result["faithfulness"] == TRUE
    assert result.info.warnings == [f"judge rejects {rejected}, so requests go without."]

    server.calls.clear()
    assert judge(server, [row(9)], **settings)["faithfulness"] == [1]
    assert len(server.chats) == 1


def test_the_users_sampling_is_sent_and_n_is_not(serve, judge):
    server = serve()
    judge(server, ROWS[:1], "answer_relevancy", temperature=0.7, extra_body={"enable_thinking": False})
    (body,) = [call.body for call in server.chats]
    assert (body["temperature"], body["enable_thinking"], "n" in body) == (0.7, False, False)


FILLER = "Nothing of note happened on that day. " * 100
LONG = {
    "answer": "The depot opens at 7. It lends bicycles. Lockers are green.",
    "reference": "Lockers are green.",
    "contexts": [f"The depot opens at 7. {FILLER}", FILLER, FILLER * 2 + "Lockers are green. " + FILLER * 2],
}


def small_window(call):
    too_long = len(call.prompt) > 7000
    return error(400, "This model's maximum context length is 2048 tokens.") if too_long else None


def silent_cutter(call):
    if len(call.prompt) <= 7000:
        return None
    call.data["passages"] = {}
    return completion(fair_reply(call), usage=(700, 50))


@pytest.mark.parametrize(
    ("respond", "settings"),
    [(small_window, {}), (silent_cutter, {}), (small_window, {"context_window": 2000})],
)
def test_contexts_past_the_window_are_split_and_none_is_dropped(serve, judge, respond, settings):
    server = serve(respond)
    result = judge(server, [LONG], "faithfulness,context_precision", **settings)
    assert (result["faithfulness"], result["context_precision"]) == ([2 / 3], [1 / 3])
    (evidence,) = next(result.cases([0])).findings["answer"]["claims"][2]["evidence"]
    assert LONG["contexts"][2][evidence["start"] : evidence["end"]] == "Lockers are green."

    server.calls.clear()
    assert judge(server, [LONG], **settings)["faithfulness"] == [2 / 3]
    assert not server.calls


def test_a_window_too_small_for_anything_is_a_failure(serve, judge):
    server = serve(lambda call: error(400, "prompt is too long"))
    (score,) = scores(judge(server, [LONG]))
    assert "Enlarge the model's context window" in score.reason
    assert len(server.chats) < 20


def test_a_placeholder_token_count_is_not_taken_for_a_cut(serve, judge):
    server = serve(lambda call: completion(fair_reply(call), usage=(1, 1)))
    assert judge(server, [LONG])["faithfulness"] == [2 / 3]
    assert len(server.chats) == 1


def test_a_very_long_answer_is_judged_in_parts(serve, judge):
    facts = [f"Locker {number} is green." for number in range(150)]
    result = judge(serve(), [{"answer": " ".join(facts), "contexts": [" ".join(facts[:100])]}])
    claims = next(result.cases([0])).findings["answer"]["claims"]
    assert [" ".join(facts)[claim["start"] : claim["end"]] for claim in claims] == facts
    assert result["faithfulness"] == [100 / 150]


@pytest.mark.parametrize("status", [408, 500, 502, 504])
def test_retry_after_is_honoured_on_any_passing_fault(serve, judge, status):
    server = serve(lambda call: error(status, retry_after=0.6) if call is server.chats[0] else None)
    assert judge(server, ROWS[:1])["faithfulness"] == TRUE[:1]
    assert server.chats[1].at - server.chats[0].at >= 0.6
