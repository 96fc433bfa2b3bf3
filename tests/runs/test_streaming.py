"""A file that is read and scored in pieces gives what it gives whole."""

import json
import random
from functools import partial
from pathlib import Path

import polars as pl
import pytest

import ragcaliper
from ragcaliper.runs.evaluate import plan
from ragcaliper.settings import load_settings

COUNT = 3_000


def rows():
    dice = random.Random(0)
    for number in range(COUNT):
        ids = [f"d{each}" for each in dice.sample(range(20), 5)]
        row = {"question": f"问题 {number % 1000}", "answer": "An answer. " * 20, "retrieved_ids": ids}
        row |= {"relevant_ids": ["d1", "d2"], "reference": ["This."], "user": f"u{number % 50}"}
        row |= {"code": str(number % 3), "tier": ["smoke", "full"][number % 2]}
        if number > COUNT - 100:  # columns that the first pieces lack, or would type differently
            row |= {"code": "007", "reranked_ids": ids[::-1], "reference": ["This.", "That."], "late": True}
        yield row


def write(suffix, made):
    path, frame = Path(f"rows{suffix}"), pl.DataFrame(made, infer_schema_length=None)
    if suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in made))
    elif suffix == ".csv":
        frame.to_pandas().map(lambda cell: json.dumps([*cell]) if hasattr(cell, "shape") else cell).to_csv(
            path
        )
    else:
        frame.write_parquet(path)
    return path


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr("ragcaliper.samples.reader.PIECE_BYTES", 100_000)
    monkeypatch.setattr("ragcaliper.files.BLOCK_BYTES", 100_000)
    monkeypatch.setattr("ragcaliper.samples.table.BATCH_ROWS", 500)
    monkeypatch.setattr("ragcaliper.samples.tables._PARQUET_ROWS", 500)
    monkeypatch.setattr("ragcaliper.runs.gathering.PIECE_BYTES", 100_000)
    monkeypatch.setattr("ragcaliper.runs.asking._AT_ONCE", 400)
    monkeypatch.setattr("ragcaliper.store.parts._BATCH_BYTES", 70_000)


def evaluate(path, **settings):
    return ragcaliper.evaluate(path, "mrr,recall@3,reranked_mrr", by="code", progress=False, **settings)


@pytest.mark.parametrize("tier", [None, "smoke"])
@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".parquet"])
def test_pieces_change_nothing(suffix, tier, request):
    path = write(suffix, list(rows()))
    whole = evaluate(path, tier=tier)
    request.getfixturevalue("small_pieces")
    assert len(list(plan(path, load_settings()).dataset.batches())) > 3
    streamed = evaluate(path, tier=tier)

    assert streamed.info.data_version == whole.info.data_version
    assert streamed.summary == whole.summary
    assert streamed.slices("code") == whole.slices("code")
    assert list(streamed.cases([1400, 3, 1499, 3])) == list(whole.cases([1400, 3, 1499, 3]))
    read_lines = partial(pl.read_ndjson, infer_schema_length=None)
    for ending, read in {"jsonl": read_lines, "csv": pl.read_csv, "parquet": pl.read_parquet}.items():
        streamed.export(f"streamed.{ending}")
        whole.export(f"whole.{ending}")
        one, other = (
            read(f"{name}.{ending}").drop("run_settings", strict=False) for name in ("streamed", "whole")
        )
        assert one.equals(other)
    assert streamed.samples.equals(whole.samples)


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize(
    ("last", "message"),
    [
        ({"id": "0"}, "line 3000, column 'id': the id '0' is also that of line 1"),
        ({"answerable": "perhaps"}, "line 3000, column 'answerable'"),
        ({"retrieval_context": ["Found."]}, "column 'context': a new column further on"),
    ],
)
def test_every_row_is_checked_before_any_work(last, message):
    made = [row | {"id": str(number), "context": "Seen."} for number, row in enumerate(rows())]
    made[-1] |= last
    with pytest.raises(ragcaliper.InputError, match=message):
        evaluate(write(".jsonl", made))
    assert not Path(".ragcaliper").exists()


@pytest.mark.usefixtures("small_pieces")
def test_a_tag_that_only_the_last_row_has_stays_in_that_row():
    made = [{name: row[name] for name in ("question", "retrieved_ids", "relevant_ids")} for row in rows()]
    made[-1] |= {"code": "late", "user": "last"}
    samples = evaluate(write(".jsonl", made)).samples
    assert samples["code"].to_list() == [None] * (COUNT - 1) + ["late"]
    assert samples["user"].to_list() == [None] * (COUNT - 1) + ["last"]
    assert samples["id"].n_unique() == COUNT


def retrieve(question):
    """It gives some fields only late, so that the batches of its answers differ."""
    number = int(question.split()[1])
    ids = [f"d{(number + at) % 7}" for at in range(4)]
    late = {"reranked_ids": ids[::-1], "confidence": 0.5} if number > 950 else {}
    return {"answer": "No idea." if number % 9 == 0 else "An answer. " * 30, "retrieved_ids": ids} | late


def comparable(run):
    frame = run.to_polars().drop("latency")
    return frame[sorted(frame.columns)]


@pytest.mark.parametrize("rest", [{}, {"evidence": ["Long. " * 50]}], ids=["small file", "streamed file"])
def test_a_targets_answers_stream_when_asked_and_when_judged_again(rest, request):
    gold = [
        {"question": f"Question {at}", "relevant_ids": ["d1"], "code": at % 3} | rest for at in range(1000)
    ]
    path = write(".jsonl", gold)
    whole = evaluate(path, target=retrieve)
    request.getfixturevalue("small_pieces")
    streamed = evaluate(path, target=retrieve)
    again = ragcaliper.rejudge(streamed.id, progress=False)

    for run in (streamed, again):
        assert len(list(run.batches())) > 3
        assert run.summary.metrics == whole.summary.metrics
        assert comparable(run).equals(comparable(whole))


@pytest.mark.usefixtures("small_pieces")
def test_a_streamed_run_resumes_in_every_batch():
    asked, down = [], {3, 450, 999}

    def flaky(question):
        asked.append(int(question.split()[1]))
        if asked[-1] in down:
            raise ConnectionError
        return retrieve(question)

    path = write(
        ".jsonl", [{"question": f"Question {at}", "relevant_ids": ["d1"], "code": 1} for at in range(1000)]
    )
    Path("ragcaliper.toml").write_text("[target]\nretries = 0")
    first = evaluate(path, target=flaky)
    assert first.summary.metrics["mrr"].failed == 3
    asked.clear()
    down.clear()
    assert not evaluate(path, target=flaky, resume=first.id).failed
    assert sorted(asked) == [3, 450, 999]


def test_stored_runs_are_compared_and_gated_without_loading_their_texts(request):
    good = list(rows())
    bad = [
        row | {"answer": "I don't know.", "retrieved_ids": ["d9"]} if at % 4 == 0 else row
        for at, row in enumerate(good)
    ]
    bad[-1] = bad[-1] | {"reference": ["Another."]}
    bad[-2] = bad[-2] | {"retrieved_ids": None}
    request.getfixturevalue("small_pieces")
    ids = [evaluate(write(".jsonl", made)).id for made in (good, bad)]
    stored, loaded = ([ragcaliper.load_run(name) for name in ids] for _ in range(2))
    for run in loaded:
        assert len(run.samples) == len(run.scores) == len(run.findings) == COUNT

    def outcomes(base, new):
        return ragcaliper.compare(base, new).to_dict(), ragcaliper.gate(new, base).to_dict()

    comparison, gate = outcomes(*stored)
    assert (comparison, gate) == outcomes(*loaded)
    assert (comparison["verdict"], comparison["samples"]["gold_changed"]) == ("worse", 1)
    checks = {check["name"]: check["value"] for check in gate["checks"]}
    assert checks["needless_refusal"] == pytest.approx(0.25, abs=0.001)
    assert checks["nothing missing"] == 2 / COUNT
    assert ragcaliper.gate(stored[0], stored[0])
    assert not any({"samples", "scores", "findings"} & vars(run).keys() for run in stored)


def test_a_piece_without_any_text_keeps_its_rows(monkeypatch):
    monkeypatch.setattr("ragcaliper.runs.gathering.PIECE_BYTES", 1)
    monkeypatch.setattr("ragcaliper.runs.asking._AT_ONCE", 1)
    cases = [{"id": str(n), "question": "Where?" if n != 1 else None, "tier": "core"} for n in range(3)]
    cases = [case | ({"relevant_ids": ["a"]} if case["question"] else {}) for case in cases]
    found = ragcaliper.evaluate(cases, "mrr", target=lambda _: {"retrieved_ids": ["a"]}, progress=False)
    assert found["mrr"] == [1, None, 1]
