import asyncio
from pathlib import Path

import numpy as np
import pytest

import ragcaliper
from ragcaliper import InputError, Score, function_metric, rubric
from tests.mock_llm import MockLlm

ROWS = [
    {"question": "When?", "answer": "At 7.", "reference": "SECRET", "topic": "TAG"},
    {"question": "Where?"},
]


def run(metrics, rows=ROWS, **settings):
    return ragcaliper.evaluate(rows, metrics, progress=False, **settings)


def length(sample):
    return len(sample.answer)


async def is_short(sample) -> bool:
    await asyncio.sleep(0)
    return len(sample.question) < 6


def test_plain_and_async_functions():
    result = run([length, is_short, function_metric(length, name="Size", needs=["answer"])])
    assert (result["length"], result["is_short"], result["size"]) == ([5, None], [1, 0], [5, None])
    assert [column[1]["status"] for column in result.scores] == ["failed", "scored", "skipped"]
    assert "TypeError" in result.scores["length"][1]["reason"]
    assert [each.bounds for each in result.info.metrics.values()] == [None, (0, 1), None]


@pytest.mark.parametrize(
    ("returned", "value", "status"),
    [
        ((0.5, "why"), 0.5, "scored"),
        (np.float32(0.5), 0.5, "scored"),
        (np.True_, 1, "scored"),
        (Score(1.0), 1, "scored"),
        (None, None, "skipped"),
        (Score.skipped("no"), None, "skipped"),
        (float("nan"), None, "failed"),
        ("0.5", None, "failed"),
        (2, None, "failed"),
        (Score(2.0), None, "failed"),
        ((1, 2, 3), None, "failed"),
    ],
)
def test_what_a_function_may_return(returned, value, status):
    score = run(function_metric(lambda _: returned, name="own", bounds=(0, 1))).scores["own"][0]
    assert (score["value"], score["status"]) == (value, status)


def test_errors_fail_one_score_and_keep_keys_out(monkeypatch):
    monkeypatch.setenv("SERVICE_KEY", "sk-123456789")

    def leaky(sample):
        raise RuntimeError("bad key sk-123456789")

    def empty(sample):
        return next(iter(()))

    result = run([leaky, empty])
    assert result.failed == 4
    assert result.scores["leaky"][0]["reason"] == "leaky: RuntimeError: bad key ***"


@pytest.mark.parametrize(
    "metrics",
    [
        [lambda sample: 1],
        [divmod],
        [42],
        ["nowhere:length"],
        [rubric("faithfulness", "Is it?")],
        [rubric("answer", "Is it?")],
        [rubric("recall@5", "Is it?")],
        [length, rubric("length", "Is it long?")],
    ],
)
def test_unusable_metrics_are_refused(metrics):
    with pytest.raises(InputError):
        run(metrics)


def test_a_function_on_the_command_line(cli, jsonl):
    Path("checks.py").write_text("def asks(sample):\n    print('noise')\n    return '?' in sample.question\n")
    summary = cli("eval", jsonl(ROWS), "--metrics", "checks:asks", "--json").json
    assert summary["metrics"]["asks"]["mean"] == 1
    again = cli("rejudge", "latest", "--metrics", "checks:asks", "--json").json
    assert again["metrics"] == summary["metrics"]


def test_rubrics_from_the_file_and_from_python():
    Path("ragcaliper.toml").write_text('[rubrics]\n"礼貌" = "回答是否礼貌？"\n', "utf-8")
    exact = rubric("exact", "Does it agree?", sees=["answer", "reference"])
    with MockLlm() as server:
        result = run(["礼貌", exact], judge="llm", llm={"base_url": server.url, "model": "m"})
    assert result["礼貌"] == result["exact"] == [0.75, None]
    shown = {"礼貌" in call.prompt: call.data for call in server.chats}
    assert shown == {
        True: {"question": "When?", "answer": "At 7."},
        False: {"answer": "At 7.", "reference": "SECRET"},
    }


def test_the_local_judge_skips_a_rubric_and_says_why():
    result = run(None, [{"answer": "At 7."}], rubrics={"tone": {"text": "Polite?", "sees": ["answer"]}})
    assert result.scores["tone"][0]["status"] == "skipped"
    assert "--judge llm" in result.scores["tone"][0]["reason"]


def test_scores_by_different_rubrics_are_not_compared():
    with MockLlm() as server:
        llm = {"base_url": server.url, "model": "m"}
        runs = [run([rubric("tone", text)], judge="llm", llm=llm) for text in ("Polite?", "Warm?")]
    with pytest.raises(InputError, match="differently"):
        ragcaliper.compare(*runs)
