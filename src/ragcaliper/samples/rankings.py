"""Relevance judgments and ranked results, from TREC files, tables, data frames or dicts."""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from ragcaliper import files
from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.samples.table import Table, name_key, plain, refusal, text_column
from ragcaliper.samples.tables import SUFFIXES, read_table, suffix_of
from ragcaliper.samples.tags import read_tags, spread_objects
from ragcaliper.samples.trec import GRADE_NAMES, QUERY_NAMES, read_trec

Value = Literal["grade", "score"]

_DOCUMENT_NAMES = ("doc_id", "docno", "document_id", "corpus_id", "chunk_id", "pid", "document", "文档id")
_QUESTION_NAMES = ("question", "text", "query", "问题")
_SCORE_NAMES = ("score", "得分", "分数")
_RANK_NAMES = ("rank", "排名")
_NAMES = (*QUERY_NAMES, *_DOCUMENT_NAMES, *_SCORE_NAMES, *_RANK_NAMES, *GRADE_NAMES)
_PLAIN = (".txt", ".tsv")
"""Endings of both TREC files and tables."""
_HEAD_BYTES = 1_000


def read_pairs(source: Any, value: Value, encoding: str | None = None) -> Iterable[pl.DataFrame]:
    """Judgments with a "grade", or results with a "score", in batches of `query`, `document` and that number.

    Judgments without grades all have grade 1. Results without scores get ones that keep their order.
    """
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        suffix = suffix_of(path)
        if suffix not in SUFFIXES or (suffix in _PLAIN and not _names_columns(path, encoding)):
            return read_trec(path, value, encoding)
        if suffix == ".json" and (nested := _json_object(path, encoding)) is not None:
            return [_from_nested(nested, value, str(path))]
    elif isinstance(source, Mapping):
        return [_from_nested(source, value, "qrels" if value == "grade" else "run")]
    elif isinstance(source, pl.DataFrame) or hasattr(source, "iloc"):
        return [_from_table(_table_of_frame(source), value)]
    return [_from_table(read_table(source, encoding=encoding, expect=_NAMES), value)]


def read_queries(source: Any, encoding: str | None, is_metric: Callable[[str], bool]) -> pl.DataFrame:
    """The `id` of each query, its `question` if the table has one, and its tags."""
    table = read_table(source, encoding=encoding, expect=("id", *QUERY_NAMES, *_QUESTION_NAMES))
    id_name = table.require("id", *QUERY_NAMES)
    fields, taken = [unique_ids(table, id_name)], {id_name}
    if question := table.find(*_QUESTION_NAMES):
        fields.append(table.frame[question].cast(pl.String, strict=False).alias("question"))
        taken.add(question)
    others = [part for column in table.frame.drop(taken) for part in spread_objects(column)]
    return pl.DataFrame([*fields, *read_tags(others, is_metric)])


def unique_ids(table: Table, column: str) -> pl.Series:
    """A column that must name each row."""
    ids = as_ids(table.frame[column]).alias("id")
    for index in ids.is_null().arg_true().head(1):
        raise table.error(index, column, tr("the id is blank.", "ID 为空。"))
    for index in (~ids.is_first_distinct()).arg_true().head(1):
        problem = tr(
            f"the id {ids[index]!r} is repeated. Give each row its own.",
            f"ID {ids[index]!r} 重复。每行的 ID 应各不相同。",
        )
        raise table.error(index, column, problem)
    return ids


def as_ids(column: pl.Series) -> pl.Series:
    """Ids as text, without the spaces around them; null where one is blank."""
    if column.dtype != pl.String and not column.dtype.is_integer():
        column = text_column(column.name, column.to_list())
    ids = column.cast(pl.String).str.strip_chars()
    return ids.set(ids == "", None) if (ids == "").any() else ids


def _names_columns(path: Path, encoding: str | None) -> bool:
    """Whether a file begins with the header of a table, as BEIR's qrels do."""
    head = next(files.utf8_chunks(path, encoding), b"")[:_HEAD_BYTES].decode(errors="ignore")
    rows = ({name_key(cell) for cell in re.split('[\t,;"]', line)} for line in head.splitlines())
    keys = [set(map(name_key, names)) for names in (QUERY_NAMES, _DOCUMENT_NAMES)]
    return any(all(cells & names for names in keys) for cells in rows)


def _json_object(path: Path, encoding: str | None) -> dict[str, Any] | None:
    """None for a list of rows or for broken JSON, which the table reader takes or explains."""
    document = files.read_text(path, encoding)
    try:
        parsed = json.loads(document)
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) else None


def _table_of_frame(frame: Any) -> Table:
    """The columns that matter, and nulls for the others. `read_table` converts every cell, which is slow."""
    wanted = set(map(name_key, _NAMES))
    columns = {
        str(name): _series(frame[name]) if name_key(str(name)) in wanted else None for name in frame.columns
    }
    return Table(
        pl.DataFrame(columns), f"<{type(frame).__name__}>", pl.int_range(1, len(frame) + 1, eager=True)
    )


def _series(values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    if hasattr(values, "iloc"):
        array = values.to_numpy()
        if array.dtype.kind in "biuf":
            return pl.Series(array, nan_to_null=True)
        values = array.tolist()
    try:
        return pl.Series(values, dtype=pl.String)
    except TypeError:
        return text_column("", values)


def _from_table(table: Table, value: Value) -> pl.DataFrame:
    names = {"query": table.require(*QUERY_NAMES), "document": table.require(*_DOCUMENT_NAMES)}
    pairs = pl.DataFrame({field: as_ids(table.frame[name]) for field, name in names.items()})
    if name := table.find(*(GRADE_NAMES if value == "grade" else (*_SCORE_NAMES, *_RANK_NAMES))):
        names[value] = name
        numbers = _numbers(table.frame[name]) * (-1 if name_key(name) in _RANK_NAMES else 1)
    elif unknown := [name for name in table.frame.columns if name not in names.values()]:
        # One of them may hold the grades or scores, and to ignore it would give wrong figures.
        raise InputError(
            tr(
                f"{table.source} has no column {value!r}. Rename the right one of {unknown}, or remove them.",
                f"{table.source} 中没有 {value!r} 列。请将 {unknown} 中对应的列改为此名，或删除这些列。",
            )
        )
    else:
        numbers = pl.Series(_implied(value, pairs.height)).cast(pl.Float64)
    pairs = pairs.with_columns(numbers.alias(value))
    if fault := _first_fault(pairs, value):
        index, field, problem = fault
        raise table.error(index, names[field], problem)
    return pairs


def _from_nested(nested: Mapping[Any, Any], value: Value, source: str) -> pl.DataFrame:
    """From query -> {document: number}, or query -> [document]."""
    groups = [
        own if isinstance(own, dict) else _group(own, value, source, query) for query, own in nested.items()
    ]
    documents = list(chain.from_iterable(groups))
    numbers = list(
        chain.from_iterable(
            own.values() if isinstance(own, dict) else _implied(value, len(own)) for own in groups
        )
    )
    try:
        parsed = pl.Series(numbers, dtype=pl.Float64)
    except (TypeError, OverflowError):
        parsed = _numbers(text_column("", numbers))
    queries = as_ids(_series(list(nested))).gather(np.repeat(np.arange(len(groups)), list(map(len, groups))))
    pairs = pl.DataFrame({"query": queries, "document": as_ids(_series(documents)), value: parsed})
    if fault := _first_fault(pairs, value):
        index, _, problem = fault
        raise refusal(f"{source}[{queries[index]!r}][{documents[index]!r}]", problem)
    return pairs


def _group(documents: Any, value: Value, source: str, query: Any) -> dict[Any, Any] | list[Any]:
    """One query's documents as a plain dict or list."""
    unordered = value == "score" and isinstance(documents, set | frozenset)
    group = plain(documents)
    nested = isinstance(group, list) and group and isinstance(group[0], dict | list | tuple)
    if isinstance(group, dict | list) and not (unordered or nested):
        return group
    raise InputError(
        tr(
            f"{source}[{query!r}] must be a list of ids, or a mapping from id to {value}.",
            f"{source}[{query!r}] 应为 ID 列表，或从 ID 到 {value} 的映射。",
        )
    )


def _implied(value: Value, count: int) -> Sequence[int]:
    return [1] * count if value == "grade" else range(0, -count, -1)


def _numbers(column: pl.Series) -> pl.Series:
    if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        column = as_ids(column)
    return column.cast(pl.Float64, strict=False)


def _first_fault(pairs: pl.DataFrame, value: Value) -> tuple[int, str, str] | None:
    """The row and the field of a value that cannot be used, and what is wrong with it."""
    for field in ("query", "document"):
        for index in pairs[field].is_null().arg_true().head(1):
            return index, field, tr("the id is blank.", "ID 为空。")
    usable = pairs[value].is_finite() if value == "grade" else pairs[value].is_not_nan()
    for index in (~usable.fill_null(False)).arg_true().head(1):
        return index, value, tr(f"the {value} must be a number.", f"{value} 应为数字。")
    return None
