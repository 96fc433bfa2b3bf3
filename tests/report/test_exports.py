import csv
import json
from pathlib import Path

import openpyxl
import polars as pl
import pytest

from ragcaliper import InputError
from tests.scripted import scripted_run

FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "{=A1}"]


@pytest.fixture
def result():
    rows = [
        {"id": f"00{at}", "answer": text, "contexts": ["中文"], "=tag": "x"}
        for at, text in enumerate(FORMULAS)
    ]
    return scripted_run(rows, "refusal_rate", settings={"labels": {"prompt": "v2"}})


def test_excel_gets_text_and_numbers_and_never_a_formula(result):
    result.export("out.xlsx")
    book = openpyxl.load_workbook("out.xlsx")
    columns = {column[0].value: column[1:] for column in book["rows"].columns}
    assert [(cell.value, cell.data_type) for cell in columns["answer"]] == [(text, "s") for text in FORMULAS]
    assert (columns["id"][0].value, columns["refusal_rate"][0].value) == ("000", 0)
    assert json.loads(dict(book["run_settings"].values)["labels"]) == {"prompt": "v2"}


def test_text_too_long_for_an_excel_cell_is_not_cut():
    answer = "长" * 40_000
    scripted_run([{"answer": answer, "contexts": ["x"]}], "refusal_rate").export("out.xlsx")
    names, row = openpyxl.load_workbook("out.xlsx")["rows"].values
    assert "".join(cell for name, cell in zip(names, row, strict=True) if name.startswith("answer")) == answer


def test_csv_opens_in_excel_as_text(result):
    result.export("out.csv")
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["answer"] for row in rows[:4]] == ["'" + text for text in FORMULAS[:4]]
    assert (rows[0]["contexts"], rows[0]["'=tag"]) == ('["中文"]', "x")
    assert json.loads(rows[0]["run_settings"])["id"] == result.id


def test_parquet_keeps_types_and_settings(result):
    result.export("new/out.parquet")
    assert pl.read_parquet("new/out.parquet").equals(result.to_polars())
    assert json.loads(pl.read_parquet_metadata("new/out.parquet")["run_settings"])["ruler"] == {
        "judge": "scripted"
    }


def test_a_place_that_cannot_be_written_is_named(result):
    Path("file").touch()
    with pytest.raises(InputError, match="Cannot write"):
        result.export("file/out.csv")
