"""`eval`, `show` and `runs` as a user types them, with the real local judge."""

import json
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

ROWS = [
    {
        "id": "007",
        "question": "When does the depot open?",
        "contexts": ["The depot opens at 7 am on weekdays."],
        "answer": "The depot opens at 7 am on weekdays. It also serves free coffee.",
        "ground_truth": "At 7 am on weekdays.",
        "topic": "hours",
    },
    {
        "id": "zh",
        "question": "仓库几点开门？",
        "contexts": ["仓库七点开门。"],
        "answer": "您好！仓库七点开门。希望对您有帮助。",
        "topic": "营业时间",
    },
    {
        "id": "no",
        "question": "储物柜是什么颜色？",
        "contexts": ["储物柜是绿色的。"],
        "answer": "资料中没有提到。",
    },
]


def test_eval_keeps_the_command_contract(cli, jsonl):
    printed = cli(
        "eval", jsonl(ROWS), "--json", "--by", "topic", "--out", "out.jsonl", "--name", "first"
    ).json
    faithfulness = printed["metrics"]["faithfulness"]
    assert printed["samples"] == 3
    assert [faithfulness[key] for key in ("mean", "scored", "skipped", "failed")] == [0.75, 2, 1, 0]
    assert faithfulness["low"] < 0.75 < faithfulness["high"]
    assert len(printed["slices"]["topic"]) == 3

    rows = [json.loads(line) for line in Path("out.jsonl").read_text("utf-8").splitlines()]
    assert [(row["id"], row["faithfulness"]) for row in rows] == [("007", 0.5), ("zh", 1), ("no", None)]
    assert "faithfulness" in rows[2]["reasons"]
    assert "faithfulness" not in rows[0]["reasons"]
    made_up = [claim for claim in rows[0]["claims"] if claim["verdict"] != "supported"]
    assert [rows[0]["answer"][each["start"] : each["end"]] for each in made_up] == [
        "It also serves free coffee."
    ]
    assert cli("show", "first", "--json").json == printed


def test_the_screens_speak_both_languages_and_mark_what_was_made_up(cli, jsonl):
    english = cli("eval", jsonl(ROWS), "--metrics", "faithfulness")
    assert "95% interval" in english.out
    assert "coffee" in english.out.split("«")[-1].split("»")[0]
    assert "reference ← ground_truth" in english.err
    assert "95% 区间" in cli("show", "--lang", "zh").out
    assert "95% 区间" in cli("show", env={"RAGCALIPER_LANG": "", "LC_ALL": "zh_CN.UTF-8"}).out
    assert "The answer, against the contexts" in cli("show", "latest", "007").out


def test_a_run_moves_between_stores_and_can_be_deleted(cli, jsonl):
    first = cli("eval", jsonl(ROWS), "--metrics", "faithfulness", "--name", "first", "--json").json
    cli("runs", "export", "first", "first.zip")
    assert "here already" in cli("runs", "import", "first.zip", code=2).err
    cli("runs", "delete", "first")
    assert cli("runs", "--json").json == {"runs": []}
    cli("runs", "import", "first.zip")
    assert cli("show", "first", "--json").json == first
    assert "is not a run" in cli("runs", "import", "rows.jsonl", code=2).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["eval", "absent.csv"], "absent.csv"),
        (["eval", "rows.jsonl", "--out", "rows.jsonl"], "is an input"),
        (["eval", "rows.jsonl", "--out", "scores.doc"], "must end in"),
        (["eval", "rows.jsonl", "--judge", "oracle"], "oracle"),
        (["show", "nothing"], "has no run 'nothing'"),
    ],
)
def test_bad_usage_exits_2_with_the_cause(cli, jsonl, arguments, message):
    jsonl(ROWS)
    assert message in cli(*arguments, code=2).err


def test_a_failing_application_exits_3_with_clean_json_and_files(cli, jsonl):
    Path("app.py").write_text("print('loading')\ndef ask(question):\n    raise KeyError('index')\n")
    rows, env = jsonl([{"question": "Why?"}]), {"RAGCALIPER_TARGET__RETRIES": "0"}
    done = cli("eval", rows, "--target", "app:ask", "--json", "--out", "out.csv", code=3, env=env)
    assert done.json["metrics"]["faithfulness"]["failed"] == 1
    assert "KeyError" in Path("out.csv").read_text("utf-8-sig")


def judgments_kept():
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect("file:.ragcaliper/runs.db?mode=ro", uri=True)) as db,
    ):
        return db.execute("SELECT count(*) FROM judgments").fetchone()[0]
    return 0


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_stopped_run_keeps_its_judgments_and_counts_the_rest_as_failed(cli, jsonl, stop):
    rows = jsonl({"answer": f"Locker {n} is green.", "contexts": [f"Locker {n} is red."]} for n in range(900))
    command = [sys.executable, "-m", "ragcaliper", "eval", rows, "--metrics", "faithfulness"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=hear_ctrl_c) as process:
        while process.poll() is None and judgments_kept() < 3:
            time.sleep(0.05)
        process.send_signal(getattr(signal, stop))
        said = process.communicate()[1]
    assert "Traceback" not in said
    assert process.returncode == {"SIGINT": 130, "SIGKILL": -9}[stop]
    assert 3 <= judgments_kept() < 900
    assert cli("show", "--json").json["metrics"]["faithfulness"]["failed"] == 900


def hear_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background job starts with it ignored
