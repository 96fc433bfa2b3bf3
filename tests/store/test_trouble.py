"""A full disk, a read-only folder, a locked database and two runs at once: a message or success, no loss."""

import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

from ragcaliper import evaluate, load_run
from ragcaliper.errors import StoreError
from ragcaliper.store import database
from tests.scripted import scripted_run

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the limits and permissions are POSIX's")

ROOM = 400_000
COMMAND = "from ragcaliper.cli import main\nmain()"
FILES_STOP_GROWING = f"import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, ({ROOM}, {ROOM}))\n"
# Root writes anywhere, unless it gives that right up.
AS_ANY_USER = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]


def rows(count, seed=0):
    """Each takes a kilobyte, however it is compressed."""
    dice = random.Random(seed)
    return [
        {"answer": dice.randbytes(1000).hex(), "retrieved_ids": ["a", "b"], "relevant_ids": ["b"]}
        for _ in range(count)
    ]


def start(*arguments, program=COMMAND, prefix=(), stdout=subprocess.PIPE):
    Path("temporary").mkdir(exist_ok=True)
    return subprocess.Popen(
        [*prefix, sys.executable, "-B", "-c", program, *map(str, arguments)],
        stdout=stdout,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        env=os.environ | {"TMPDIR": str(Path("temporary").absolute())},
    )


def finish(child, code):
    out, err = child.communicate(timeout=600)
    assert child.returncode == code, err
    assert "Traceback" not in err, err
    return out, err


@pytest.fixture
def earlier():
    """A run that has to outlive the trouble."""
    made = evaluate(rows(3), metrics="mrr", name="earlier")
    yield made
    assert load_run("earlier").to_polars().equals(made.to_polars())


def test_a_full_disk_stops_a_run_and_the_next_one_works(earlier, jsonl):
    path = jsonl(rows(1000))
    _, err = finish(start("eval", path, "--metrics", "mrr", program=FILES_STOP_GROWING + COMMAND), 2)
    assert "runs.db" in err
    assert "disk" in err
    assert load_run("latest").id == earlier.id
    assert evaluate(path, metrics="mrr")["mrr"] == [0.5] * 1000


def test_an_export_that_does_not_fit_leaves_the_old_file():
    evaluate(rows(1000), metrics="mrr")
    names = [f"out/scores.{ending}" for ending in ("jsonl", "csv", "xlsx", "parquet", "zip")]
    Path("out").mkdir()
    for name in names:
        Path(name).write_text("old")
    each = "import sys\nfrom ragcaliper.cli import run\n"
    each += "print([run(['runs', 'export', 'latest', name]) for name in sys.argv[1:]])"
    out, err = finish(start(*names, program=FILES_STOP_GROWING + each), 0)
    assert json.loads(out) == [2] * len(names)
    for name, line in zip(names, err.splitlines(), strict=True):
        assert line.startswith(f"Error: Cannot write {name}: ")
        assert "File too large" in line
    assert {str(path): path.read_text() for path in Path("out").iterdir()} == dict.fromkeys(names, "old")
    assert not list(Path("temporary").iterdir())


def test_a_spool_that_does_not_fit_names_its_folder(earlier, jsonl):
    streamed = "from ragcaliper.samples import reader\nreader.PIECE_BYTES = 100_000\n"
    program = FILES_STOP_GROWING + streamed + COMMAND
    _, err = finish(start("eval", jsonl(rows(1000)), "--metrics", "mrr", program=program), 2)
    assert "temporary: File too large. TMPDIR" in err
    assert not list(Path("temporary").iterdir())


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_results_sent_to_a_full_disk_end_in_a_message(earlier, options):
    Path("full.txt").write_bytes(bytes(ROOM))
    with Path("full.txt").open("ab") as full:
        _, err = finish(start("runs", *options, program=FILES_STOP_GROWING + COMMAND, stdout=full), 2)
    assert "File too large" in err


def test_settings_that_do_not_fit_leave_no_half_file():
    _, err = finish(start("init", program=FILES_STOP_GROWING.replace(str(ROOM), "100") + COMMAND), 2)
    assert "Cannot write ragcaliper.toml" in err
    assert not Path("ragcaliper.toml").exists()


@pytest.fixture
def read_only(workspace):
    """Runs a command while nothing in the folder may be written."""
    if os.geteuid() == 0 and not shutil.which("setpriv"):
        pytest.skip("root can write to any folder")

    def run(*arguments, code):
        Path("temporary").mkdir(exist_ok=True)
        subprocess.run(["chmod", "-R", "a-w", workspace], check=True)
        try:
            return finish(start(*arguments, prefix=AS_ANY_USER if os.geteuid() == 0 else ()), code)[1]
        finally:
            subprocess.run(["chmod", "-R", "u+w", workspace], check=True)

    return run


def test_a_new_read_only_folder_names_the_way_out(read_only, jsonl):
    assert "Permission denied. RAGCALIPER_DB" in read_only("eval", jsonl(rows(2)), "--metrics", "mrr", code=2)


def test_a_read_only_store_names_the_way_out(read_only, earlier, jsonl):
    err = read_only("eval", jsonl(rows(2)), "--metrics", "mrr", code=2)
    assert "runs.db" in err
    assert "RAGCALIPER_DB" in err


def test_a_run_is_kept_when_its_export_cannot_be_written(read_only, jsonl, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("RAGCALIPER_DB", f"sqlite:///{tmp_path_factory.mktemp('store')}/runs.db")
    err = read_only("eval", jsonl(rows(2)), "--metrics", "mrr", "--out", "scores.csv", code=2)
    assert "Cannot write scores.csv: Permission denied" in err
    assert load_run("latest")["mrr"] == [0.5, 0.5]


@pytest.fixture
def lock(earlier):
    """Another program's write, still open."""
    with closing(sqlite3.connect(".ragcaliper/runs.db", check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield other


def test_a_lock_is_waited_out(lock):
    threading.Timer(0.3, lock.rollback).start()
    assert load_run(evaluate(rows(2), metrics="mrr").id)["mrr"] == [0.5, 0.5]


def test_a_lock_that_stays_stops_writing_but_not_reading(lock, earlier, monkeypatch):
    monkeypatch.setattr(database, "_WAIT_FOR_LOCK_MS", 10)
    with pytest.raises(StoreError, match=r"runs\.db: database is locked"):
        evaluate(rows(2), metrics="mrr")
    assert load_run("latest").id == earlier.id


def test_judgments_made_before_the_store_fails_are_not_paid_for_again(earlier, monkeypatch):
    monkeypatch.setattr(database, "_WAIT_FOR_LOCK_MS", 10)
    answers = [{"answer": f"Colour {number}.", "contexts": ["Red."]} for number in range(20)]
    other = sqlite3.connect(".ragcaliper/runs.db", check_same_thread=False)

    class Calls(list):
        def append(self, text):
            super().append(text)
            if len(self) == 15:
                other.execute("BEGIN IMMEDIATE")

    with closing(other), pytest.raises(StoreError, match="locked"):
        scripted_run(answers, ["faithfulness"], calls=Calls())
    assert scripted_run(answers, ["faithfulness"], calls=(calls := []))["faithfulness"] == [0] * 20
    assert len(calls) == 6


def test_two_commands_at_once_keep_both_runs_and_one_whole_file(jsonl):
    sizes = {"first": 300, "second": 500}
    children = [
        start("eval", jsonl(rows(size), f"{name}.jsonl"), "--metrics=mrr", "--name", name, "--out=out.jsonl")
        for name, size in sizes.items()
    ]
    for child in children:
        finish(child, 0)
    assert {name: len(load_run(name)["mrr"]) for name in sizes} == sizes
    written = [
        json.loads(line)["run_settings"]["name"] for line in Path("out.jsonl").read_text().splitlines()
    ]
    assert written == [written[0]] * sizes[written[0]]
