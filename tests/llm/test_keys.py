"""Which key goes where. Addresses other than loopback are only looked at, never connected to."""

from pathlib import Path

import pytest

import ragcaliper
from ragcaliper.llm.access import Access
from ragcaliper.settings import load_settings
from tests.llm.rows import ROWS
from tests.mock_llm import error

OPENAI, OWN = {"OPENAI_API_KEY": "sk-openai"}, {"RAGCALIPER_API_KEY": "sk-own"}
PROXY = {"OPENAI_BASE_URL": "https://proxy.example/v1"}


@pytest.mark.parametrize(
    ("variables", "url", "key"),
    [
        (OPENAI | OWN, None, "sk-openai"),
        (OPENAI | PROXY, None, "sk-openai"),
        (OPENAI | PROXY, "https://PROXY.example:443/v1/", "sk-openai"),
        (OPENAI | PROXY, "http://proxy.example/v1", ""),
        (OPENAI, "http://api.openai.com/v1", ""),
        (OPENAI, "https://api.openai.com.other.example/v1", ""),
        (OPENAI, "http://localhost.other.example/v1", ""),
        (OPENAI, "http://localhost:8000/v1", "sk-openai"),
        (OPENAI, "http://[::1]:8000/v1", "sk-openai"),
        (OPENAI | OWN, "http://127.0.0.1:8000/v1", "sk-own"),
        (OPENAI | OWN, "https://other.example/v1", "sk-own"),
    ],
)
def test_each_key_goes_only_where_it_is_meant_to(monkeypatch, variables, url, key):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert Access.of(load_settings(llm={"base_url": url}).llm).key == key


@pytest.mark.parametrize(
    ("llm", "message"),
    [
        ({"model": "m"}, "No endpoint is named"),
        ({"base_url": "localhost:8000"}, "must look like"),
        ({"base_url": "https://me:secret@other.example/v1"}, "no password or query"),
        ({"base_url": "https://other.example/v1?key=secret"}, "no password or query"),
        ({"key_variable": "OPENAI_API_KEY"}, "RAGCALIPER_"),
        ({"budget": 5}, "needs input_price"),
        ({"jury": [{}]}, "need a model"),
    ],
)
def test_bad_settings_are_refused_without_showing_a_secret(llm, message):
    with pytest.raises(ragcaliper.InputError, match=message) as refusal:
        Access.of(load_settings(llm=llm).llm)
    assert "secret" not in str(refusal.value)


def test_a_key_does_not_switch_the_judge(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-openai")
    assert load_settings().judge == "local"


def test_the_usual_variables_name_the_endpoint(serve, monkeypatch):
    server = serve()
    for name, value in (OPENAI | {"OPENAI_BASE_URL": server.url, "OPENAI_MODEL": "usual"}).items():
        monkeypatch.setenv(name, value)
    ragcaliper.evaluate(ROWS[:1], "faithfulness", judge="llm")
    (call,) = server.calls
    assert (call.body["model"], call.headers["authorization"]) == ("usual", "Bearer sk-openai")


@pytest.mark.parametrize("custom", ["X-Team: hidden", "Authorization: Bearer hidden"])
def test_openais_other_variables_do_not_reach_another_endpoint(serve, judge, monkeypatch, custom):
    ambient = dict.fromkeys(("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"), "hidden")
    for name, value in (OWN | ambient | {"OPENAI_CUSTOM_HEADERS": custom}).items():
        monkeypatch.setenv(name, value)
    server = serve()
    judge(server, ROWS[:1])
    (call,) = server.calls
    assert call.headers["authorization"] == "Bearer sk-own"
    assert "hidden" not in str(call.headers)


def test_a_juror_elsewhere_has_its_own_key(serve, judge, monkeypatch):
    monkeypatch.setenv("RAGCALIPER_API_KEY", "sk-first")
    monkeypatch.setenv("RAGCALIPER_SECOND_KEY", "sk-second")
    first, second = serve(), serve()
    judge(
        first,
        ROWS[:1],
        jury=[{"model": "b", "base_url": second.url, "key_variable": "RAGCALIPER_SECOND_KEY"}],
    )
    assert [one.calls[0].headers["authorization"] for one in (first, second)] == [
        "Bearer sk-first",
        "Bearer sk-second",
    ]


def test_a_key_that_the_server_echoes_is_neither_shown_nor_stored(serve, cli, jsonl):
    server = serve(lambda call: error(401, f"Wrong key: {call.headers['authorization']}"))
    options = ("--judge", "llm", "--base-url", server.url, "--model", "m", "--metrics", "faithfulness")
    done = cli(
        "eval", jsonl(ROWS), *options, "--out", "out.jsonl", code=3, env={"RAGCALIPER_API_KEY": "sk-echoed"}
    )
    assert "Wrong key: Bearer ***" in done.out + done.err
    assert "sk-echoed" not in done.out + done.err
    assert not any(b"sk-echoed" in path.read_bytes() for path in Path().rglob("*") if path.is_file())
