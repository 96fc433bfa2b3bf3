"""TREC run and qrels files, and BEIR's qrels, read a block of lines at a time."""

import codecs
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
import polars as pl

from ragcaliper import files
from ragcaliper.language import tr
from ragcaliper.samples.table import name_key, place, refusal

QUERY_NAMES = ("query_id", "qid", "query", "问题id", "问题")
GRADE_NAMES = ("relevance", "rel", "grade", "label", "score", "相关度", "相关性")

_AHEAD = 3
_FIRST_LINE = re.compile(rb"^[ \t]*([^#\s][^\n]*)", re.MULTILINE)
_TO_SPACES = bytes.maketrans(b"\t\v\f", b"   ")


@dataclass(frozen=True)
class _Layout:
    fields: tuple[str, ...]
    value: str
    """The field that is a number."""


_RUN = _Layout(("query", "Q0", "document", "rank", "score", "tag"), "score")
_QRELS = _Layout(("query", "iteration", "document", "grade"), "grade")
_BEIR = _Layout(("query", "document", "grade"), "grade")


def read_trec(path: Path, value: str, encoding: str | None = None) -> Iterator[pl.DataFrame]:
    """The `query`, `document` and `value` of each line: "score" in a run, "grade" in qrels.

    The first batch is empty, so that even an empty file gives one.
    """
    yield pl.DataFrame(schema={"query": pl.String, "document": pl.String, value: pl.Float64})
    blocks, line = _blocks(path, encoding), 1
    for head in blocks:
        if first := _FIRST_LINE.search(head):
            break
        line += head.count(b"\n")
    else:
        return
    names = [name.decode() for name in first[1].split()]
    layout = _RUN if value == "score" else _BEIR if len(names) == len(_BEIR.fields) else _QRELS
    if _is_header(names, layout):
        head = head[: first.start()] + head[first.end() :]
    for block, clean in _parsed_ahead(chain([head], blocks), layout):
        lines = _parse_any(block, layout, str(path), line) if clean is None else clean
        line += block.count(b"\n") if clean is None else clean.height
        yield lines.select("query", "document", value)


def _parsed_ahead(blocks: Iterator[bytes], layout: _Layout) -> Iterator[tuple[bytes, pl.DataFrame | None]]:
    """Each block with what `_parse_clean` makes of it. A few are parsed at once, so that no core waits."""
    with ThreadPoolExecutor(_AHEAD) as pool:
        started = (pool.submit(lambda own: (own, _parse_clean(own, layout)), block) for block in blocks)
        pending = deque(islice(started, _AHEAD))
        while pending:
            pending.extend(islice(started, 1))
            yield pending.popleft().result()


def _blocks(path: Path, encoding: str | None) -> Iterator[bytes]:
    """Whole lines in UTF-8, each ending in a line feed alone."""
    for block in files.line_blocks(files.utf8_chunks(path, encoding), path):
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        # Joining files can leave a byte-order mark inside.
        yield block.replace(codecs.BOM_UTF8, b"") if codecs.BOM_UTF8[:1] in block else block


def _is_header(names: list[str], layout: _Layout) -> bool:
    cells = dict(zip(layout.fields, map(name_key, names), strict=False))
    return cells["query"] in map(name_key, QUERY_NAMES) and cells.get(layout.value) in GRADE_NAMES


def _parse_clean(block: bytes, layout: _Layout) -> pl.DataFrame | None:
    """The lines of a block as programs write it, with just one space or one tab between fields; else None."""
    separator = b"\t" if b"\t" in block else b" "
    if (separator == b"\t" and b" " in block) or (layout is not _RUN and separator * 2 in block):
        return None
    lines = _split(block, separator.decode(), layout)
    *missing, without_extra = (column.null_count() for column in lines)
    if any(missing) or without_extra < lines.height or not lines[layout.value].is_finite().all():
        return None
    return None if b"#" in block and lines["query"].str.starts_with("#").any() else lines


def _parse_any(block: bytes, layout: _Layout, source: str, first_line: int) -> pl.DataFrame:
    """The lines of a block with any spacing, without blank ones and comments."""
    query, number, no_extra = pl.col("query"), pl.col(layout.value), pl.col("extra").is_null()
    if layout is _RUN:
        # trec_eval allows words after the tag. Digits there mean that a space in an id has moved the fields.
        valid = number.is_not_nan() & (no_extra | pl.col("tag").cast(pl.Float64, strict=False).is_null())
    else:
        valid = number.is_finite() & no_extra
    lines = _split(_single_spaced(block), " ", layout).with_row_index().filter(~query.str.starts_with("#"))
    for index in lines.filter(pl.any_horizontal(pl.col(layout.fields).is_null(), ~valid))["index"].head(1):
        raise refusal(place(source, first_line + index, "line"), _fault(block.split(b"\n")[index], layout))
    return lines


def _split(block: bytes, separator: str, layout: _Layout) -> pl.DataFrame:
    """A row for each line, with a null for a field that is absent, empty, or not the number it should be."""
    return pl.scan_csv(
        block,
        has_header=False,
        separator=separator,
        quote_char=None,
        schema={
            name: pl.Float64 if name == layout.value else pl.String for name in (*layout.fields, "extra")
        },
        ignore_errors=True,
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
        raise_if_empty=False,
    ).collect()


def _single_spaced(block: bytes) -> bytes:
    """The same lines with one space between fields, and none before the first."""
    characters = np.frombuffer(b"\n" + block.translate(_TO_SPACES), np.uint8)
    space = characters == ord(" ")
    needless = space[1:] & (space[:-1] | (characters[:-1] == ord("\n")))
    return bytes(characters[1:][~needless])


def _fault(line: bytes, layout: _Layout) -> str:
    fields, form = [field.decode() for field in line.split()], " ".join(layout.fields)
    if len(fields) == len(layout.fields):
        found = repr(fields[layout.fields.index(layout.value)][:40])
        return tr(
            f"the {layout.value} must be a number, not {found}. A line is: {form}.",
            f"{layout.value} 应为数字，实际是 {found}。每行的格式为：{form}。",
        )
    if len(fields) == len((_QRELS if layout is _RUN else _RUN).fields):
        hint = tr("The qrels come first, and the run second.", "第一个文件应为 qrels，第二个为检索结果。")
    else:
        hint = tr(
            "Spaces or tabs separate the fields, so an id cannot contain them.",
            "字段之间用空格或制表符分隔，因此 ID 中不能含有空白。",
        )
    shown = repr(" ".join(fields)[:80])
    return tr(
        f"expected {len(layout.fields)} fields ({form}), found {len(fields)}: {shown}. {hint}",
        f"应有 {len(layout.fields)} 个字段（{form}），实际有 {len(fields)} 个：{shown}。{hint}",
    )
