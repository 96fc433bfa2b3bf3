"""The same samples in every format, and files as people really save them."""

import csv
import gzip
import io
import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter

from ragcaliper import files
from ragcaliper.errors import InputError
from ragcaliper.language import speaking
from ragcaliper.samples.reader import read_samples
from ragcaliper.samples.sample import iter_samples
from ragcaliper.samples.tables import read_table

ROWS = [
    {
        "id": "007",
        "question": "仓库几点开门？",
        "answer": '七点, "准时"。\n周日休息。',
        "contexts": ["仓库七点开门。", "It's shut; on Sundays"],
        "reference": ["七点"],
        "relevant_ids": ["01", "d2"],
        "answerable": True,
        "confidence": 0.75,
        "topic": "时间",
        "hops": 1,
    },
    {
        "id": "008",
        "question": "How much is the ferry?",
        "answer": "42",
        "contexts": [],
        "reference": ["Nine euros", "9 EUR"],
        "relevant_ids": None,
        "answerable": False,
        "confidence": None,
        "topic": None,
        "hops": 2,
    },
]
COLUMNS = {name: [row[name] for row in ROWS] for name in ROWS[0]}
CELLS = [list(COLUMNS)] + [
    [json.dumps(value, ensure_ascii=False) if isinstance(value, list) else value for value in row.values()]
    for row in ROWS
]
JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def delimited(rows=CELLS, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return content.getvalue()


def parquet(frame):
    frame.to_parquet(content := io.BytesIO())
    return content.getvalue()


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        (path := tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


TITLES = [["Weekly test set"], ["User", "Ann"], [], ["Input", None, "Output"]]
FILES = {
    "lines.jsonl": JSONL,
    "blank-lines.jsonl": "\n" + JSONL.replace("}\n", "}\r\n  \r\n"),
    "fenced.jsonl": f"Here it is:\n\n```jsonl\n{JSONL}```\nAnything else?\n",
    "fenced-crlf.jsonl": f"~~~\n{JSONL}~~~".replace("\n", "\r\n").encode(),
    "fenced.json": f"```json\n{json.dumps(ROWS, indent=2)}\n```\n",
    "lines.json": JSONL,
    "array.jsonl": json.dumps(ROWS, indent=2),
    "bom.jsonl": JSONL.encode("utf-8-sig"),
    "powershell.jsonl": JSONL.encode("utf-16"),
    "lines.JSONL.gz": gzip.compress(JSONL.encode()),
    "rows.json": json.dumps(ROWS),
    "columns.json": json.dumps(COLUMNS),
    "nested.json": json.dumps({"id": "run 1", "run": {"testCases": ROWS, "scores": [{"metric": "m"}]}}),
    "by-id.json": json.dumps({row["id"]: row for row in ROWS}),
    **{
        f"pandas-{orient}.json": pd.DataFrame(ROWS).to_json(orient=orient)
        for orient in ("columns", "index", "split", "records")
    },
    "plain.csv": delimited(),
    "bom.csv": delimited().encode("utf-8-sig"),
    "gbk.csv": delimited().encode("gbk"),
    "unicode.txt": delimited(delimiter="\t").encode("utf-16"),
    "tabs.tsv": delimited(delimiter="\t"),
    "semicolons.csv": delimited(delimiter=";").replace("0.75", "0,75"),
    "hint.csv": "sep=|\n" + delimited(delimiter="|"),
    "all-quoted.csv": delimited(quoting=csv.QUOTE_ALL),
    "fenced.csv": f"Here it is:\n\n```csv\n{delimited()}```\n",
    "titles.csv": delimited(TITLES + CELLS),
    "blank-rows.csv": delimited([CELLS[0], [], CELLS[1], [""] * 10, [" "], CELLS[2], []]),
    "blank-columns.csv": delimited([["", *row, "", ""] for row in CELLS]),
    "joined.csv": delimited([CELLS[0], CELLS[1], CELLS[0], CELLS[2]]),
    "capitals.csv": delimited([[f" {name.title()}" for name in CELLS[0][:8]] + CELLS[0][8:], *CELLS[1:]]),
    "pandas.csv": pd.DataFrame(ROWS).to_csv(),
    "numpy.csv": pd.read_parquet(io.BytesIO(parquet(pd.DataFrame(ROWS)))).to_csv(index=False),
    "plain.csv.gz": gzip.compress(delimited().encode()),
    "plain.xlsx": workbook(Rows=CELLS),
    "cover.xlsx": workbook(Cover=[["About", "this file"]], Rows=TITLES + CELLS),
    "plain.parquet.gz": gzip.compress(parquet(pd.DataFrame(ROWS))),
    "plain.parquet": parquet(pd.DataFrame(ROWS)),
}


@pytest.mark.parametrize("name", FILES)
def test_every_file_gives_the_same_samples_and_version(save, name):
    dataset = read_samples(save(name, FILES[name]))
    assert dataset.samples.to_dicts() == ROWS
    assert (dataset.version, dataset.warnings) == (read_samples(ROWS).version, ())


@dataclass
class HuggingFaceLike:
    column_names = tuple(COLUMNS)

    def to_dict(self):
        return COLUMNS

    def __iter__(self):
        return iter(ROWS)


@pytest.mark.parametrize(
    "make",
    [
        lambda: iter(ROWS),
        lambda: COLUMNS | {"hops": np.array([1, 2]), "id": pd.Series(COLUMNS["id"])},
        lambda: pd.DataFrame(ROWS),
        lambda: pd.DataFrame(ROWS).convert_dtypes().set_index("id"),
        lambda: pl.DataFrame(ROWS).cast(
            {"topic": pl.Categorical, "hops": pl.UInt8, "confidence": pl.Float32}
        ),
        lambda: pl.LazyFrame(ROWS),
        lambda: pa.Table.from_pylist(ROWS),
        lambda: list(iter_samples(pl.DataFrame(ROWS))),
        HuggingFaceLike,
        lambda: {"test": HuggingFaceLike()},
    ],
)
def test_python_objects_give_the_same_samples(make):
    assert read_samples(make()).samples.to_dicts() == ROWS


def test_one_mapping_is_one_sample():
    assert read_samples(ROWS[0]).samples.to_dicts() == ROWS[:1]


def test_the_version_follows_the_content_and_not_the_order_of_columns():
    version = read_samples(ROWS).version
    assert read_samples(dict(reversed(COLUMNS.items()))).version == version
    assert read_samples(COLUMNS | {"answer": ["七点", "42"]}).version != version


def test_cells_of_a_workbook_keep_their_value(save):
    rows = [
        ["id", "question", "answer", "confidence"],
        [12, "a", 3.5, 1 / 3],
        [123456789012345, "b", 2024, 1],
    ]
    samples = read_samples(save("numbers.xlsx", workbook(Rows=rows))).samples
    assert samples["id", "answer"].rows() == [("12", "3.5"), ("123456789012345", "2024")]
    assert samples["confidence"][0] == pytest.approx(1 / 3)


def test_a_second_sheet_of_samples_is_named(save):
    dataset = read_samples(save("two.xlsx", workbook(March=CELLS, April=CELLS)))
    assert "read the sheet 'March', and not 'April'" in dataset.warnings[0]


def test_a_single_column_keeps_its_commas(save):
    samples = read_samples(save("questions.txt", "question\nWell, when?\nWhere; and how?\n")).samples
    assert samples["question"].to_list() == ["Well, when?", "Where; and how?"]


def test_a_fence_is_no_row_and_stays_inside_a_cell(save):
    samples = read_samples(save("pasted.csv", '```\nquestion\n"Is\n```\na fence?"\n```\n')).samples
    assert samples["question"].to_list() == ["Is\n```\na fence?"]


def test_spaces_after_commas_go_by_the_header(save):
    assert read_table(save("typed.csv", 'a, b\n1, "x, y"\n')).frame.rows() == [("1", "x, y")]
    assert read_table(save("saved.csv", "a,b\n1, x\n")).frame.rows() == [("1", " x")]


def test_totals_are_left_out_with_a_warning(save):
    dataset = read_samples(save("total.csv", "id,question,confidence\n1,a,0.7\n2,b,0.8\nTotal,,1.5\n"))
    assert dataset.samples["id"].to_list() == ["1", "2"]
    assert "line 4: nothing to evaluate" in dataset.warnings[0]


def test_short_rows_are_named(save):
    assert "line 3: fewer cells" in read_table(save("short.csv", "a,b,c\n1,2,3\n4,5\n6,7,8\n")).warnings[0]


def test_a_table_without_known_names_is_found_under_its_title(save):
    table = read_table(save("labels.csv", "Labels\n\nItem;Rater ID;Label\n001;ann;good\n002;bo;bad\n"))
    assert table.frame[table.require("item")].to_list() == ["001", "002"]
    assert table.where(1, table.find("rater", "rater_id")).endswith("labels.csv, line 5, column 'Rater ID'")
    with pytest.raises(InputError, match=r"no column 'score'\. Its columns are 'Item', 'Rater ID', 'Label'"):
        table.require("score")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Ωμέγα ¿½? §¶•ªº ÆØÅ þð ×÷", "utf-8"),
        ("😀👍", "utf-8"),
        ("It’s “fine”", "gbk"),
        ("From 7–9", "gbk"),
        ("保修期是多久？", "gbk"),
        ("倉庫幾點開門？請問週日營業嗎？", "gbk"),
        ("Où est le café?", "cp1252"),
    ],
)
def test_encodings_of_short_files(save, text, encoding):
    assert files.read_text(save("short.txt", f"question\n{text}\n".encode(encoding))) == f"question\n{text}\n"


@pytest.mark.parametrize(("word", "encoding"), [("it’s", "cp1252"), ("São", "cp1252"), ("北京", "gbk")])
def test_a_guess_from_a_character_or_two_is_named_once(save, caplog, word, encoding):
    path = save(f"{word}.csv", f"question\nWhere is the depot that serves {word}?\n".encode(encoding))
    read_samples(path), read_samples(path)
    [warning] = caplog.messages
    assert f"'{word}.csv' is read as" in warning
    assert word in read_samples(path, encoding=encoding).samples["question"][0]


def test_utf8_and_a_file_full_of_chinese_are_no_guess(save, caplog):
    text = "问题,回答\n仓库几点开门？,仓库每天早上七点开门。\n"
    for encoding in ("utf-8", "gbk"):
        assert files.read_text(save(f"sure-{encoding}.csv", text.encode(encoding))) == text
    assert not caplog.messages


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
@pytest.mark.parametrize("block", range(200, 204))
def test_a_block_may_end_inside_a_character(save, monkeypatch, encoding, block):
    monkeypatch.setattr(files, "BLOCK_BYTES", block)
    text = "问题,回答\n" + "仓库几点开门,仓库每天早上七点开门\n" * 50
    assert files.read_text(save("long.csv", text.encode(encoding))) == text


def test_a_named_encoding_is_used(save):
    path = save("big5.csv", "question\n幾點開門\n".encode("big5"))
    assert read_samples(path, encoding="big5").samples["question"][0] == "幾點開門"
    with pytest.raises(InputError, match=r"line 2: not utf-8 text.*--encoding"):
        read_samples(path, encoding="utf-8")
    with pytest.raises(InputError, match="no encoding 'base64'"):
        read_samples(path, encoding="base64")


BAD = [
    ("empty.jsonl", "", "has no rows of data"),
    ("header.csv", "question,answer\n", "has no rows of data"),
    ("cut.jsonl", '{"question": "a"}\n\n{"question": "b', r"line 3: this is not valid JSON"),
    ("fenced-cut.jsonl", 'Rows:\n```\n{"question": "a"}\nand so on\n```', "line 4: this is not valid JSON"),
    ("fenced-after.jsonl", '```\n{"question": "a"}\n```\n{"question": "b', "line 4: this is not valid JSON"),
    ("fenced-empty.jsonl", "```\n```\n", "has no rows of data"),
    ("cut.json", '[\n{"question": "a"},\n{"question" "b"}]', r"not valid JSON.*line 3"),
    ("scalar.jsonl", '{"question": "a"}\n7\n', "line 2: expected an object"),
    ("deep.jsonl", '{"question": ' + "[" * 5000 + "]" * 5000 + "}", "line 1.*recursion limit"),
    ("uneven.json", '{"question": ["a", "b"], "answer": ["c"]}', "differ in length"),
    ("splits.json", json.dumps({"train": ROWS, "test": ROWS}), "several lists of rows: 'train', 'test'"),
    ("comma.csv", 'question,answer\n"a\nb",c\nd,e,f\n', "line 4: 3 cells under a header of 2"),
    ("quote.csv", 'question,answer\na,b\nc,"d\ne,f\n', "line 3: a cell's quotation marks do not match"),
    ("twice.csv", "question,answer,answer\na,b,c\n", "two columns named 'answer'"),
    ("wide.jsonl", json.dumps(dict.fromkeys(range(2001), 1)), "more than 2,000 columns"),
    (
        "flag.csv",
        'question,answerable\n"a\nb",yes\n\nc,maybe\n',
        "line 5, column 'answerable': expected true",
    ),
    (
        "flag.xlsx",
        workbook(S=[[], ["question", "answerable"], [], ["a", "maybe"]]),
        "row 4, column 'answerable'",
    ),
    (
        "far.xlsx",
        workbook(S=[["question"], *[[]] * 9_999, [None] * 16_000 + ["x"]]),
        "reaches to cell WQK10001",
    ),
    ("text.xlsx", "question,answer", "cannot be opened as a workbook"),
    ("cut.xlsx", FILES["plain.xlsx"][:50] + FILES["plain.xlsx"][58:], "cannot be opened as a workbook"),
    ("bytes.parquet", parquet(pd.DataFrame({"question": [b"a", b"\xff"]})), "row 2, column 'question'"),
    ("text.parquet", "question,answer", "not a valid Parquet file"),
    ("cut.jsonl.gz", gzip.compress(JSONL.encode())[:-20], "Cannot read"),
    ("notes.docx", "", r"must end in one of \.jsonl"),
]


@pytest.mark.parametrize(("name", "content", "message"), BAD, ids=[name for name, *_ in BAD])
def test_a_bad_file_is_refused_with_its_name_and_the_cause(save, name, content, message):
    with pytest.raises(InputError, match=message) as refusal:
        read_samples(save(name, content))
    assert name in str(refusal.value)


def test_errors_speak_chinese(save):
    with (
        speaking("zh"),
        pytest.raises(InputError, match="第 2 行的 'confidence' 列：应为介于 0 和 1 之间的数"),
    ):
        read_samples(save("a.csv", "问题,confidence\n几点？,85\n"))


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="There is no file"):
        read_samples(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    ("limit", "name", "content"),
    [
        ("MAX_FILE_BYTES", "a.jsonl.gz", JSONL * 100),
        ("MAX_DOCUMENT_BYTES", "a.json.gz", json.dumps(ROWS * 100)),
        ("MAX_LINE_BYTES", "a.csv.gz", "question\n" + "a" * 20_000),
    ],
    ids=["file", "document", "line"],
)
def test_limits_count_after_decompression(save, monkeypatch, limit, name, content):
    monkeypatch.setattr(files, limit, 10_000)
    with pytest.raises(InputError, match="the limit"):
        read_table(save(name, gzip.compress(content.encode())))
