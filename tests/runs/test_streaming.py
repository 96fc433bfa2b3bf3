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
    monkeypatch.setattr("ragcaliper.samples.files.BLOCK_BYTES", 100_000)
    monkeypatch.setattr("ragcaliper.samples.table.BATCH_ROWS", 500)
    monkeypatch.setattr("ragcaliper.samples.tables._PARQUET_ROWS", 500)
    monkeypatch.setattr("ragcaliper.store.parts._BATCH_BYTES", 70_000)


def evaluate(path, **settings):
    return ragcaliper.evaluate(path, "mrr,recall@3,reranked_mrr", by="code", progress=False, **settings)


@pytest.mark.parametrize("tier", [None, "smoke"])
@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".parquet"])
def test_pieces_change_nothing(suffix, tier, request):
    path = write(suffix, list(rows()))
    whole = evaluate(path, tier=tier)
    request.getfixturevalue("small_pieces")
    assert len(list(plan(path, load_settings(), stream=True).dataset.batches())) > 3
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
