"""`--cluster` with Dask's own scheduler and workers, and the real models."""

import json
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

import ragcaliper
from tests.mock_llm import MockLlm
from tests.runs.cluster import Dask

ROWS = [
    {
        "question": f"When does gate {number} open?",
        "contexts": [f"Gate {number} opens at {number % 9 + 1} am.", "仓库七点开门。"],
        "answer": f"Gate {number} opens at {number % 4 + 1} am. 仓库八点开门。",
    }
    for number in range(40)
]


def judgments():
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(".ragcaliper/runs.db")) as database:
        return database.execute("select count(*) from judgments").fetchone()[0]
    return 0


def start_run(address, until):
    """The command, once it has stored that many judgments."""
    arguments = f"eval rows.jsonl --metrics groundedness --cluster {address} --json --out out.jsonl"
    client = subprocess.Popen(
        [sys.executable, "-m", "ragcaliper", *arguments.split()], stdout=subprocess.PIPE
    )
    while judgments() < until:
        assert client.poll() is None
        time.sleep(0.01)
    return client


def test_a_cluster_scores_as_one_process_does_through_kills(jsonl, workspace):
    alone = ragcaliper.evaluate(jsonl(ROWS), "groundedness", cache=False, progress=False)["groundedness"]
    with Dask(workspace) as dask:
        doomed, _ = dask.add_worker(), dask.add_worker()
        client = start_run(dask.address, until=5)
        client.kill()
        client.communicate()
        kept = judgments()
        assert kept < len(ROWS) - 5

        client = start_run(dask.address, until=kept + 3)
        doomed.kill()
        assert judgments() < len(ROWS)
        printed = json.loads(client.communicate()[0])
        assert printed["metrics"]["groundedness"]["scored"] == judgments() == len(ROWS)
        assert [
            json.loads(line)["groundedness"] for line in Path("out.jsonl").read_bytes().splitlines()
        ] == alone

        # LLM calls stay with the client, and so do the budget and the key.
        with MockLlm() as server:
            llm = {"base_url": server.url, "model": "judge", "token_budget": 3_000}
            result = ragcaliper.evaluate(
                ROWS, "answer_relevancy", judge="llm", llm=llm, cluster=dask.address, progress=False
            )
        assert 0 < result.failed < len(ROWS)
        assert result.info.usage["prompt_tokens"] + result.info.usage["completion_tokens"] <= 3_000
        assert "Gate" not in dask.log()

        Path(".ragcaliper").rename("earlier")
        client = start_run(dask.address, until=2)
        dask.scheduler.kill()
        printed = json.loads(client.communicate()[0])["metrics"]["groundedness"]
        assert client.returncode == 3
        assert printed["failed"] == len(ROWS) - printed["scored"] > 0


def test_a_local_cluster_needs_no_set_up(cli, jsonl):
    arguments = "eval", jsonl(ROWS[:2]), "--metrics", "faithfulness", "--json", "--cluster", "local"
    done = cli(*arguments, env={"RAGCALIPER_LOCAL__WORKERS": "1"})
    assert done.json["metrics"]["faithfulness"]["scored"] == 2


def test_an_address_with_no_scheduler_is_named(monkeypatch):
    monkeypatch.setattr("ragcaliper.judges.local.cluster._CONNECT_SECONDS", 1)
    with socket.socket() as unused, pytest.raises(ragcaliper.RagcaliperError, match="dask scheduler"):  # noqa: PT012
        unused.bind(("127.0.0.1", 0))
        ragcaliper.evaluate(ROWS, cluster=f"tcp://127.0.0.1:{unused.getsockname()[1]}")
