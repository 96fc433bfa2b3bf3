import asyncio
import gzip
import itertools
import socket
import time
from urllib.parse import parse_qs, urlsplit

import pytest

from ragcaliper import evaluate
from ragcaliper.errors import InputError
from ragcaliper.samples.sample import Sample
from ragcaliper.settings.target import TargetSettings
from ragcaliper.targets import open_target

HISTORY = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
AWKWARD = 'He said "{{user}}" \\1 ${HOME}\n七点 & x=1'


@pytest.mark.parametrize(
    "reply",
    [
        {"answer": "七点。", "contexts": [{"id": "a", "text": "七点开门。"}]},
        {
            "code": 0,
            "msg": "ok",
            "data": {"response": "七点。", "context": [{"id": "a", "content": "七点开门。"}]},
        },
        {"result": "七点。", "sources": [{"id": "a", "text": "七点开门。"}], "error": None},
    ],
)
def test_a_bare_url_posts_the_question_and_reads_usual_names(ask, server, reply):
    server.send(reply)
    output = ask(server.url, Sample(question="几点？", reference=["七点"], user="ann"))
    assert server.requests[0].body == {"question": "几点？", "user": "ann"}
    assert (output.answer, output.contexts, output.context_ids) == ("七点。", ["七点开门。"], ["a"])


@pytest.mark.parametrize(
    ("content", "headers", "answer"),
    [
        ("42", {"kind": "text/plain"}, "42"),
        ("At 7.", {"kind": "text/html"}, "At 7."),
        ('"At 7."', {}, "At 7."),
        ('{"answer": "At 7."}', {"kind": "text/plain"}, "At 7."),
        ("七点".encode("gbk"), {"kind": "text/plain; charset=gbk"}, "七点"),
        ('{"answer": "七点"}'.encode("gbk"), {"kind": "application/json; charset=gbk"}, "七点"),
        (gzip.compress(b'{"answer": "At 7."}'), {"content_encoding": "gzip"}, "At 7."),
        ("data: At\n\ndata:  7\n\ndata: .\n\ndata: [DONE]", {"kind": "text/event-stream"}, "At 7."),
        ('{"response": "At "}\n{"response": "7."}\n', {"kind": "application/x-ndjson"}, "At 7."),
    ],
)
def test_other_kinds_of_reply(ask, server, content, headers, answer):
    server.send(content, **headers)
    assert ask(server.url).answer == answer


def test_users_text_stays_text_in_a_template(ask, server):
    server.send({"answer": "ok"})
    request = {"q": "{{question}}", "in": {"prompt": "Q: {{ question }}", "past": "{{history}}", "k": 3}}
    ask(server.url, Sample(question=AWKWARD, history=HISTORY, user="ann"), request=request)
    assert server.requests[0].body == {
        "q": AWKWARD,
        "in": {"prompt": f"Q: {AWKWARD}", "past": HISTORY, "k": 3},
    }


def test_get_sends_the_template_as_the_query(ask, server):
    server.send({"answer": "ok"})
    ask(f"{server.url}/ask?v=2", AWKWARD, method="GET", request={"q": "{{question}}"})
    assert parse_qs(urlsplit(server.requests[0].path).query) == {"v": ["2"], "q": [AWKWARD]}


def test_response_paths(ask, server):
    server.send({"answer": "decoy", "out": [{"say": "At 7."}], "hits": [{"key": 1, "body": "Opens at 7."}]})
    output = ask(server.url, response={"answer": "out[0].say", "contexts": "hits[].{id: key, text: body}"})
    assert (output.answer, output.contexts, output.context_ids) == ("At 7.", ["Opens at 7."], ["1"])
    assert "no answer" in ask(server.url, response={"answer": "out[1].say"}).target_error


def test_a_path_wins_over_a_usual_name(ask, server):
    server.send({"answer": "At 7.", "context": "decoy", "hits": ["Opens at 7."]})
    assert ask(server.url, response={"contexts": "hits"}).contexts == ["Opens at 7."]


def test_response_paths_in_a_stream(ask, server):
    server.stream({"tok": "At "}, {"tok": "7."}, {"hits": ["Opens at 7."]})
    output = ask(server.url, response={"answer": "tok", "contexts": "hits"})
    assert (output.answer, output.contexts) == ("At 7.", ["Opens at 7."])


@pytest.mark.parametrize(
    ("content", "kind", "cause"),
    [
        ({"error": {"message": "index offline"}}, "application/json", "index offline"),
        ({"code": 500, "msg": "索引离线", "data": {"answer": ""}}, "application/json", "索引离线"),
        ({"success": False, "message": "index offline", "answer": ""}, "application/json", "index offline"),
        ({"blurb": "At 7."}, "application/json", "blurb"),
        ('{"answer": "At', "application/json", "not of the kind expected"),
        ("[" * 100_000, "application/json", "not of the kind expected"),
        ("<html>Sign in</html>", "text/html", "Sign in"),
        ("", "text/plain", "empty"),
        ("data: At\n\nevent: error\ndata: overloaded\n\n", "text/event-stream", "overloaded"),
        ('data: {"answer": "At"}\n\ndata: {"error": "overloaded"}\n\n', "text/event-stream", "overloaded"),
        (lambda: itertools.repeat(b"x" * 2**20), "text/plain", "over 32 MB"),
    ],
    ids=lambda value: str(value)[:20] if isinstance(value, str) else "",
)
def test_a_failure_behind_a_200_is_a_failure(ask, server, content, kind, cause):
    server.send(content, kind=kind)
    output = ask(server.url)
    assert cause in output.target_error
    assert output.answer is None


def test_overload_is_retried(ask, server):
    server.send("slow down", 429, retry_after="0")
    server.send("restarting", 503, retry_after="0")
    server.send({"answer": "At 7."})
    assert ask(server.url, retries=2).answer == "At 7."


@pytest.mark.parametrize(
    ("status", "advice"), [(401, "api_key"), (422, "target.request"), (307, "Redirects")]
)
def test_a_refusal_is_neither_retried_nor_followed(ask, server, status, advice):
    server.send("no", status, **({"location": f"{server.url}/other"} if status == 307 else {}))
    error = ask(server.url, retries=2).target_error
    assert f"HTTP {status}" in error
    assert advice in error
    assert len(server.requests) == 1


def test_the_time_out_covers_a_stream_that_never_ends(ask, server):
    server.send(lambda: (time.sleep(0.02) or ": ping\n\n" for _ in range(5_000)), kind="text/event-stream")
    assert "Timed out" in ask(server.url, timeout=0.2).target_error


def test_a_closed_port_is_named(ask):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{held.getsockname()[1]}"
        assert f"No reply from {url}" in ask(url).target_error


def test_credentials_are_sent_but_never_kept(ask, server, monkeypatch):
    monkeypatch.setenv("DESK", "made-up-key")
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-targets")
    server.send("made-up-key, made-up-tenant and made-up-sig are wrong", 403)
    given = {
        "app": f"{server.url}/ask?sig=made-up-sig",
        "api_key": "${DESK}",
        "headers": {"X-T": "made-up-tenant"},
    }
    error = ask(None, **given).target_error
    sent = server.requests[0]
    assert (sent.headers["authorization"], sent.headers["x-t"]) == ("Bearer made-up-key", "made-up-tenant")
    assert "not-for-targets" not in str(sent)
    settings = TargetSettings(**given)
    assert "made-up" not in error + repr(settings) + settings.model_dump_json()


def test_a_credential_inside_a_list_of_the_request_is_never_kept(ask, server):
    server.send("made-up-key and made-up-token are wrong", 403)
    request = {"sources": [{"api_key": "made-up-key"}], "tokens": ["made-up-token"]}
    assert "*** and *** are wrong" in ask(server.url, request=request).target_error


def test_the_description_has_no_credentials_or_query(server):
    target = open_target(server.url.replace("//", "//ann:pw@") + "/ask?key=k#f", TargetSettings())
    asyncio.run(target.close())
    assert target.description == f"{server.url}/ask"


def test_a_cookie_does_not_link_questions(ask_all, server):
    server.send({"answer": "ok"}, set_cookie="session=1")
    ask_all(server.url, ["a", "b"], concurrency=1)
    assert "cookie" not in server.requests[1].headers


@pytest.mark.parametrize(
    ("path", "settings", "cause"),
    [
        ("/?q={{question}}", {}, "no placeholders"),
        ("x/", {}, "not a valid"),
        ("", {"request": {"q": "{{reference}}"}}, "{{reference}}"),
        ("", {"request": {"q": "{question}"}}, "not one of the placeholders"),
        ("", {"response": {"reference": "gold"}}, "not one of"),
        ("", {"response": {"answer": "$.answer"}}, "not a JMESPath"),
        ("", {"api_key": "${RAGCALIPER_TEST_UNSET}"}, "RAGCALIPER_TEST_UNSET"),
        ("", {"headers": {"x-a": "one\r\nx-b: two"}}, "line break"),
        ("", {"api_key": "密钥"}, "not ASCII"),
        ("", {"preset": "ragflow"}, "chat_id"),
    ],
)
def test_bad_settings_are_refused_before_any_request(server, path, settings, cause):
    with pytest.raises(InputError, match=cause):
        open_target(server.url + path, TargetSettings(**settings))


@pytest.mark.parametrize(
    ("events", "answer"),
    [
        ([("status", "searching"), ("token", "At "), ("token", "7."), ("done", "ok")], "At 7."),
        (['"At "', '"7."'], "At 7."),
        ([{"answer": "At "}, {"answer": "7."}, ("done", {"answer": "At 7."})], "At 7."),
        ([{"answer": "A"}, {"answer": "At"}, {"answer": "At 7."}], "At 7."),
        (["1", "1"], "11"),
        (["1", "1", "1"], "111"),
    ],
)
def test_the_usual_ways_to_stream(ask, server, events, answer):
    server.stream(*events)
    assert ask(server.url).answer == answer


def test_a_path_to_the_error_replaces_the_usual_check(ask, server):
    server.send({"code": 1, "say": "At 7."})
    server.send({"code": 0, "say": "", "why": "index offline"})
    paths = {"answer": "say", "error": "code != `1` && why"}
    assert ask(server.url, response=paths).answer == "At 7."
    assert "index offline" in ask(server.url, response=paths).target_error


def test_half_an_emoji_does_not_lose_the_run(server):
    server.send(r'{"answer": "At 7 \ud83d", "contexts": ["\ud83d"]}')
    result = evaluate([{"question": "Q"}], "latency", target=server.url)
    assert (result.failed, result.samples["answer"][0][:4]) == (0, "At 7")


def test_a_key_in_the_body_is_not_echoed(ask, server):
    server.send({"detail": {"input": {"token": "made-up-key"}}}, 422)
    assert "made-up" not in ask(server.url, request={"auth": {"token": "made-up-key"}}).target_error
