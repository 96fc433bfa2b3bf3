"""Requests to a file and replies from one, and the Batch API."""

import asyncio
import json
from pathlib import Path

import pytest

from ragcaliper import InputError, estimate, evaluate_batch
from ragcaliper.errors import JudgeUnavailableError
from ragcaliper.llm.batch import Batch
from ragcaliper.runs.batch import run_in_batches, run_on_replies
from ragcaliper.runs.evaluate import plan
from ragcaliper.settings import load_settings
from tests.llm.rows import ROWS, TRUE, invents, scores
from tests.mock_llm import error

OPTIONS = ("--judge", "llm", "--model", "judge", "--metrics", "faithfulness,context_recall", "--json")


def job(rows=ROWS, **llm):
    return plan(rows, load_settings(judge="llm", llm={"model": "judge", **llm}), "faithfulness")


def requests_of(batch):
    return b"".join(one.line() for one in batch.pending.values()).decode()


def replies_from(server):
    estimate(ROWS, "faithfulness", batch_out="requests.jsonl", llm={"model": "judge"})
    return server.answer_batch(Path("requests.jsonl").read_text("utf-8"))


def run_on(*files):
    batch = Batch()
    for text in files:
        batch.add(text, "replies.jsonl")
    return asyncio.run(run_on_replies(job(), batch)), batch


def test_out_and_in_need_no_endpoint_and_fill_the_cache(serve, judge, cli, jsonl):
    server, rows = serve(), jsonl(ROWS + ROWS)
    assert cli("eval", rows, *OPTIONS, "--batch-out", "requests.jsonl").json["estimate"]["calls"] == 10
    requests = Path("requests.jsonl").read_text("utf-8")
    lines = [json.loads(line) for line in requests.splitlines()]
    assert len({line["custom_id"] for line in lines}) == len(lines) == 10
    assert {(line["method"], line["url"]) for line in lines} == {("POST", "/v1/chat/completions")}

    Path("replies.jsonl").write_text(server.answer_batch(requests), "utf-16", newline="\r\n")
    metrics = cli("eval", rows, *OPTIONS, "--batch-in", "replies.jsonl").json["metrics"]
    assert (metrics["faithfulness"]["mean"], metrics["context_recall"]["mean"]) == (pytest.approx(0.7), 0.5)
    assert judge(server, ROWS)["faithfulness"] == TRUE
    assert not server.calls


def test_replies_are_read_from_python(serve):
    Path("replies.jsonl").write_text(replies_from(serve()), "utf-8")
    result = evaluate_batch(ROWS, "faithfulness", batch_in="replies.jsonl", llm={"model": "judge"})
    assert result["faithfulness"] == TRUE
    assert estimate(ROWS, "faithfulness", llm={"model": "judge"})["calls"] == 0


def test_a_target_is_asked_once_for_both_steps(serve, cli, jsonl):
    Path("app.py").write_text(
        "import uuid\n"
        "def answer(question):\n"
        "    text = f'The code is {uuid.uuid4()}.'\n"
        "    return {'answer': text, 'contexts': [text]}\n"
    )
    command = ("eval", jsonl([{"question": "What is the code?"}]), *OPTIONS, "--target", "app:answer")
    run = cli(*command, "--batch-out", "requests.jsonl").json["run"]
    Path("replies.jsonl").write_text(serve().answer_batch(Path("requests.jsonl").read_text("utf-8")))
    assert "--resume" in cli(*command, "--batch-in", "replies.jsonl", code=3).err
    assert (
        cli(*command, "--batch-in", "replies.jsonl", "--resume", run).json["metrics"]["faithfulness"]["mean"]
        == 1
    )


@pytest.mark.parametrize(("fault", "reason"), [("Sorry.", "Sorry."), (error(500, "Oops."), "Oops.")])
def test_a_bad_line_fails_its_score_and_is_pending_again(serve, fault, reason):
    first = replies_from(serve(lambda call: fault if invents(call) else None))
    result, batch = run_on(first)
    assert result["faithfulness"] == [1, None, None, None, 1]
    assert reason in scores(result)[1].reason
    assert len(batch.pending) == 3
    assert run_on(first, serve().answer_batch(requests_of(batch)))[0]["faithfulness"] == TRUE


def test_expired_missing_and_vllm_lines(serve):
    lines = [json.loads(line) for line in reversed(replies_from(serve()).splitlines())]
    lines[0] |= {"response": None, "error": {"code": "batch_expired", "message": "Too late."}}
    lines[1]["response"] = lines[1]["response"]["body"]
    result, _ = run_on("\n\n".join(map(json.dumps, lines[:-1])))
    assert result["faithfulness"] == [None, 0.5, 0.5, 0.5, None]
    assert "batch_expired" in scores(result)[0].reason


@pytest.mark.parametrize(
    "line", ['{"custom_id": "a", "resp', "[]", "3", '{"id": 1}', '{"custom_id": 1, "response": 2}']
)
def test_a_line_that_is_no_reply_is_named(line):
    with pytest.raises(InputError, match=r"replies\.jsonl, line 2"):
        run_on("\n" + line)


def test_the_requests_file_is_not_taken_for_replies():
    with pytest.raises(InputError, match="holds requests"):
        run_on('{"custom_id": "a", "method": "POST", "url": "/v1/chat/completions", "body": {}}')


def test_the_input_is_not_overwritten(cli, jsonl):
    assert "is an input" in cli("eval", jsonl(ROWS), *OPTIONS, "--batch-out", "rows.jsonl", code=2).err


def test_one_option_submits_polls_collects_and_asks_again(serve):
    def respond(call):
        if "temperature" in call.body:
            return error(400, "Unsupported value", param="temperature")
        return "Sorry." if invents(call) and "could not be used" not in call.prompt else None

    server, prices = serve(respond), {"input_price": 2, "output_price": 0}
    result = evaluate_batch(ROWS, "faithfulness", llm={"model": "judge", "base_url": server.url, **prices})
    usage = result.info.usage
    assert (result["faithfulness"], len(server.jobs), server.chats) == (TRUE, 3, [])
    assert (usage["calls"], usage["cost"]) == (8, pytest.approx(usage["prompt_tokens"] / 1e6))


def test_a_batch_asks_for_the_default_citation_metrics_too(serve):
    cites_wrongly = {"answer": "It opens at 7 [1].", "contexts": ["Lockers are green.", "It opens at 7 [1]."]}
    result = evaluate_batch([cites_wrongly], llm={"model": "judge", "base_url": serve().url})
    assert (result.failed, result["faithfulness"], result["citation_recall"]) == (0, [1], [0])


def test_a_job_that_was_left_running_is_collected_and_not_paid_twice(serve):
    def interrupt(state):
        raise InterruptedError(state)

    server = serve()
    with pytest.raises(InterruptedError, match="in_progress"):
        asyncio.run(run_in_batches(job(base_url=server.url), Batch(), interrupt))
    assert asyncio.run(run_in_batches(job(base_url=server.url), Batch()))["faithfulness"] == TRUE
    assert len(server.jobs) == 1


def test_a_batch_over_the_budget_is_not_submitted(serve):
    server = serve()
    with pytest.raises(JudgeUnavailableError, match="budget"):
        asyncio.run(run_in_batches(job(base_url=server.url, token_budget=1000), Batch()))
    assert not server.calls
