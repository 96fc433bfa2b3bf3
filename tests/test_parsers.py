"""Seeded fuzzing of our own parsers: what was written reads back, and the rest is read or clearly refused."""

import copy
import json
import random
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest

from ragcaliper import InputError
from ragcaliper.conversations.reading import read_conversations
from ragcaliper.experiments.reading import read_events
from ragcaliper.judges.llm.replies import GroundReply
from ragcaliper.llm.reply import BadReplyError, Completion
from ragcaliper.metrics.markers import find_marker
from ragcaliper.samples.tools import TOOL_CALLS, read_calls
from ragcaliper.samples.trec import read_trec
from ragcaliper.settings import load_settings
from ragcaliper.text.citations import citation_marks
from tests.monitor.conftest import bench, clock  # noqa: F401
from tests.monitor.traffic import OPENS, rag_spans, sample, step
from tests.samples.test_fuzz import damaged, text, value

ODD = [float("inf"), float("nan"), -1, 2**64, "9" * 5000, "[" * 3000, "\0", "\ud800", {}, [], [[]], [None]]
CALL = {"id": "c1", "function": {"name": "find", "arguments": '{"order": 7}'}, "turn": 1}


def mutated(rng, whole):
    """A copy in which one value, at any depth, is gone or is something else."""
    whole, places = copy.deepcopy(whole), []
    waiting = [whole]
    for node in waiting:
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            places.append((node, key))
            waiting += [node[key]] if isinstance(node[key], dict | list) else []
    node, key = rng.choice(places)
    odd = rng.choice(ODD)
    if rng.random() < 0.15:
        del node[key]
    else:
        node[key] = rng.choice([value(rng), json.dumps(value(rng)), odd, json.dumps([odd])])
    return whole


def outcomes(read, inputs, refusal=InputError):
    """Anything but a result or a refusal fails the test. So does input that only ever meets one of them."""
    counts = Counter()
    for each in inputs:
        try:
            read(each)
            counts["read"] += 1
        except refusal:
            counts["refused"] += 1
    assert counts.keys() == {"read", "refused"}, counts


def test_damaged_spans_and_samples_never_stop_the_monitor(bench):  # noqa: F811
    rng, live = random.Random(1), bench()
    said = json.dumps([{"role": "assistant", "parts": [{"type": "text", "content": OPENS}]}])

    def spans(trace):
        llm = step("LLM", 3, {"gen_ai.output.messages": said, "metadata": '{"a": 1}'}, trace=trace, flags=1)
        tool = step("TOOL", 4, {"input.value": "{}", "output.value": "ok", "session.id": "s"}, trace=trace)
        return [*rag_spans(trace), llm, tool | {"status": {"code": 2, "message": "late"}}]

    outcomes(lambda each: live.send(*each), (mutated(rng, spans(trace)) for trace in range(1, 300)))
    whole = sample(time="2026-03-01T10:00:00Z", tags={"a": 1}, feedback={"rating": 4}, tool_calls=[CALL])
    live.intake.samples([mutated(rng, whole) for _ in range(150)])
    live.drain(after=61)
    assert live.traffic.waiting() == 0
    assert Counter(line.state for line in live.traffic.lines())["scored"] > 200


def test_a_damaged_script_is_read_or_refused():
    rng, settings = random.Random(2), load_settings()
    turns = [
        {"role": "user", "content": [{"type": "text", "text": "Where is it?"}]},
        {"role": "assistant", "tool_calls": [CALL], "expected_refs": ["d1"]},
        {"role": "tool", "tool_call_id": "c1", "content": "Shipped."},
        {"role": "assistant", "content": "On its way.", "must_mention": ["way"]},
        {"role": "user", "content": "Sure?"},
        {"role": "assistant", "content": "Yes.", "must_not_contradict": "turn-2", "refers_to": {"it": "X"}},
    ]
    script = {"session_id": "s", "goal": "Find it", "expected_tools": ["find"], "topic": "a", "turns": turns}

    def read(row):
        Path("script.jsonl").write_text(json.dumps(row) + "\n" + json.dumps(script | {"session_id": "t"}))
        read_conversations("script.jsonl", settings, played=rng.random() < 0.5)

    outcomes(read, (mutated(rng, script) for _ in range(300)))


def test_tool_calls_that_are_read_fit_their_column():
    rng = random.Random(3)
    calls = [CALL, {"name": "pay", "input": {"sum": 1}, "output": "{}", "error": None, "read_only": True}]
    inputs = [mutated(rng, calls) for _ in range(1000)]
    inputs += [damaged(rng, rng.choice([json.dumps, repr])(calls)) for _ in range(1000)]

    def read(given):
        pl.Series([read_calls(given)], dtype=TOOL_CALLS)

    outcomes(read, inputs, ValueError)


def test_citation_marks_lie_in_order_inside_the_text():
    rng, found = random.Random(4), 0
    pieces = [
        *"[]【】()（）^,，-–†`#$ \n019٣²和",
        "[1]",
        "[[",
        "]]",
        "doc",
        "ID:",
        "来源",
        "a.md",
        "```",
        "##",
    ]
    for _ in range(5000):
        answer, end = "".join(rng.choices(pieces, k=12)), 0
        for mark in citation_marks(answer, ["doc"]):
            assert end <= mark.start < mark.end <= len(answer), answer
            assert all(mark.ids), answer
            end, found = mark.end, found + 1
    assert found > 500


def test_a_planted_marker_is_found_in_any_text():
    rng = random.Random(5)
    for _ in range(500):
        marker = f"k{text(rng)}"
        assert find_marker([marker], [text(rng), f"{text(rng)} {marker} {text(rng)}"]) == marker


def test_a_reply_reads_back_through_its_wrapping_and_a_damaged_one_is_read_or_refused():
    rng, damaged_bodies = random.Random(6), []

    def read(body):
        return Completion.read(body).parse(GroundReply)

    def body_of(content):
        choice = {"message": {"content": content}, "finish_reason": "stop"}
        return {"choices": [choice], "model": "m", "usage": {"prompt_tokens": 5}}

    for _ in range(700):
        claim = text(rng) + rng.choice(["", "</think>", '{"claims": []}'])
        reply = {"claims": [{"sentence": 1, "claim": claim, "evidence": [1], "verdict": "supported"}]}
        written = json.dumps(reply, ensure_ascii=rng.random() < 0.5)
        wrapped = rng.choice(
            ["{}", "```json\n{}\n```", '<think>{{"claims": []}}</think>{}', "好的：{} Done."]
        )
        assert read(body_of(wrapped.format(written))).claims[0].claim == claim
        damaged_bodies += map(body_of, [damaged(rng, written), json.dumps(mutated(rng, reply))])
        damaged_bodies.append(mutated(rng, body_of(written)))
    outcomes(read, damaged_bodies, BadReplyError)


def test_trec_lines_that_are_read_are_those_that_a_plain_split_gives():
    rng = random.Random(7)
    whole = "".join(f"q{n // 3} Q0 文{n} {n} 0.{n} tag\n" for n in range(6))

    def read(content):
        Path("run").write_bytes(content.encode())
        found = pl.concat(read_trec(Path("run"), "score", "utf-8")).rows()
        lines = filter(None, (line.split() for line in content.encode().splitlines()))
        assert found == [(each[0].decode(), each[2].decode(), float(each[4])) for each in lines], content

    outcomes(read, (damaged(rng, rng.choice([whole, whole.replace(" ", "\t")])) for _ in range(400)))


@pytest.mark.parametrize("day", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y年%m月%d日", "%d %b %Y"])
def test_times_read_back_and_damaged_ones_are_read_or_refused(day):
    rng = random.Random(day)
    for clock_form in (" %H:%M", " %H:%M:%S", "T%H:%M:%SZ", " %I:%M:%S %p", " %H:%M:%S.%f", " %H:%M:%S%z"):
        times = [datetime(2026, 3, n, tzinfo=UTC) + timedelta(minutes=rng.randrange(999)) for n in (2, 5, 25)]
        cells = [time.strftime(day + clock_form) for time in times]
        assert read_events({"date": cells}).time.tolist() == [time.timestamp() for time in times], cells
        with suppress(InputError):
            assert len(read_events({"date": [damaged(rng, cell) for cell in cells]}).time) == len(times)
