"""Seeded fuzzing: what was written is read back, the fast ways agree with the plain ones, nothing crashes."""

import csv
import io
import json
import random
from contextlib import suppress

import numpy as np
import pytest

from ragcaliper import files
from ragcaliper.errors import InputError
from ragcaliper.samples import regular
from ragcaliper.samples.literals import parse_literal
from ragcaliper.samples.reader import frame_of, read_samples, sample_from
from ragcaliper.samples.sample import FIELDS
from ragcaliper.samples.tables import read_table

PIECES = [*"ab07 ,;|:=\t\n\r\\'\"[](){}仓，“”😀\x01\x1f\xa0\u2028", "None", "...", "\\n", "\r\n", "1.5"]


def text(rng, most=8):
    return "".join(rng.choices(PIECES, k=rng.randint(0, most)))


def value(rng, depth=0):
    kinds = [
        lambda: text(rng),
        lambda: rng.choice([None, True, 0, 7, -3, 0.5, 2.0, 10**20, "", "yes"]),
        lambda: [text(rng) for _ in range(rng.randint(0, 3))],
        lambda: json.dumps([rng.choice([text(rng), 7]) for _ in range(rng.randint(0, 2))]),
        lambda: [value(rng, depth + 1) for _ in range(rng.randint(0, 2))],
        lambda: {
            rng.choice(["id", "text", "answer", "role", "content"]): value(rng, depth + 1) for _ in "ab"
        },
    ]
    return rng.choice(kinds[: 6 if depth < 2 else 2])()


def outcome(path):
    try:
        table = read_table(path, encoding="utf-8", expect=["id"])
    except InputError as error:
        return str(error)
    return table.frame.to_dicts(), table.numbers.to_list(), table.warnings


@pytest.fixture
def both_ways(tmp_path, monkeypatch):
    """Reads a file line by line, then in small blocks that polars may take, and expects the same."""

    def both_ways(name, content):
        (path := tmp_path / name).write_bytes(content.encode())
        slow = outcome(path)
        with monkeypatch.context() as patch:
            patch.setattr(regular, "WORTHWHILE_BYTES", 1)
            patch.setattr(files, "BLOCK_BYTES", 300)
            assert outcome(path) == slow, content
        return slow

    return both_ways


def damaged(rng, content, start=0):
    at = rng.randrange(start, len(content))
    return content[:at] + text(rng, 2) + content[at + rng.randint(0, 2) :]


def test_printed_lists_read_back():
    rng = random.Random(1)
    for _ in range(1500):
        items = [text(rng) for _ in range(rng.randint(1, 5))]
        array = np.array(items, dtype=object)
        for printed in (json.dumps(items), repr(items), ascii(tuple(items)), str(array), repr(array)):
            assert parse_literal(printed) == items, printed


def test_the_parser_of_lists_takes_any_text():
    rng = random.Random(2)
    for cell in [
        "[" * 100_000,
        "['" + "\\" * 100_001,
        *(rng.choice("[({") + text(rng, 14) for _ in range(20_000)),
    ]:
        assert isinstance(parse_literal(cell), list | dict | None)


def test_csv_reads_back_both_ways(both_ways):
    rng = random.Random(3)
    for _ in range(40):
        rows = [[str(number), f"a{text(rng)}", f"{text(rng)}b"] for number in range(30)]
        csv.writer(content := io.StringIO(), delimiter=rng.choice(",\t;")).writerows(
            [["id", "x", "y"], *rows]
        )
        found, _, _ = both_ways("a.csv", content.getvalue())
        assert [list(row.values()) for row in found] == rows
        both_ways("a.csv", damaged(rng, content.getvalue(), start=400))


def test_json_lines_read_back_both_ways(both_ways):
    rng = random.Random(4)
    for _ in range(40):
        rows = [
            {"id": number, "文": text(rng), "list": [text(rng)] * (number % 3), "x": rng.random(), "y": None}
            for number in range(20)
        ]
        assert both_ways("a.jsonl", "".join(json.dumps(row) + "\n" for row in rows))[0] == rows
        rng.choice(rows)[rng.choice([*rows[0], "new"])] = value(rng)
        content = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
        both_ways("a.jsonl", content)
        both_ways("a.jsonl", damaged(rng, content, start=100))


@pytest.mark.parametrize("field", [name for name in FIELDS if name not in ("id", "question")])
def test_text_and_lists_of_text_mean_the_same_in_a_table_and_alone(field):
    rng = random.Random(field)
    for _ in range(25):
        row = {"id": "1", "question": "q", field: (cell := value(rng))}
        if isinstance(cell, str) or (isinstance(cell, list) and all(isinstance(item, str) for item in cell)):
            in_a_table = or_refused(lambda row: read_samples([row]).samples, row)
            assert in_a_table == or_refused(lambda row: frame_of([sample_from(row)]), row), row
        else:
            or_refused(lambda row: frame_of([sample_from(row)]), row)


def or_refused(read, row):
    try:
        return read(row).to_dicts()
    except InputError:
        return "refused"


def test_any_rows_give_samples_or_a_clear_error():
    rng = random.Random(5)
    names = [
        "answer",
        "contexts",
        "retrieval_context",
        "input",
        "id",
        "reasons",
        "claims",
        "*",
        "^a$",
        "",
        "k",
    ]
    read = 0
    for _ in range(200):
        columns = rng.sample(names, 3)
        rows = [{"question": "q"} | {name: value(rng) for name in columns} for _ in range(2)]
        with suppress(InputError):
            samples = read_samples(rows, with_target=rng.random() < 0.3).samples
            assert all(FIELDS.get(name, dtype) == dtype for name, dtype in samples.schema.items())
            assert not any(samples[name].dtype.is_nested() for name in samples.columns if name not in FIELDS)
            read += 1
    assert read > 50
