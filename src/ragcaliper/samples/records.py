"""Tables made of records: JSON, JSON Lines, and Python's own lists and mappings."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import polars as pl
from pydantic_core import from_json

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.samples import files
from ragcaliper.samples.table import (
    Expects,
    Table,
    Unit,
    as_text,
    batched,
    check_width,
    column_of,
    place,
    plain,
    stack,
)

_MAX_DEPTH_OF_ROWS = 5
_UNSTORABLE = (ValueError, TypeError, RecursionError)


def read_json(path: Path, encoding: str | None, expects: Expects, *, lines: bool) -> Table:
    """One document, or one record a line. People mix up the two suffixes, so the content decides."""
    with files.open_text(path, encoding) as text:
        start = text.tell()
        by_line = _has_a_record_a_line(text, lines)
        text.seek(start)
        if by_line:
            return from_rows(_parse_lines(text, path), str(path), "line")
        parts, size = [], 0
        while part := text.read(1 << 24):
            parts.append(part)
            files.check_size(path, size := size + len(part), files.MAX_DOCUMENT_BYTES)
    try:
        document = from_json("".join(parts).rstrip() or "[]")
    except ValueError as error:
        raise InputError(f"{path}{tr(': ', '：')}{_not_json(str(error))}") from error
    return from_document(document, str(path), expects)


def _has_a_record_a_line(text: TextIO, alone_is_enough: bool) -> bool:
    filled = filter(str.strip, iter(lambda: text.readline(files.MAX_LINE_CHARACTERS), ""))
    try:
        first = from_json(next(filled, ""))
    except ValueError:
        return False
    return isinstance(first, dict) and (alone_is_enough or next(filled, None) is not None)


def _parse_lines(text: TextIO, path: Path) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(files.lines_of(text, path), 1):
        if line.isspace():
            continue
        try:
            yield number, from_json(line.lstrip("\ufeff"), cache_strings="keys")
        except ValueError as error:
            cause = str(error).replace("line 1 column", "column").replace(" at line 2 column 0", "")
            raise InputError(place(str(path), number, "line") + tr(": ", "：") + _not_json(cause)) from error


def _not_json(cause: str) -> str:
    return tr(f"this is not valid JSON ({cause}).", f"不是有效的 JSON（{cause}）。")


def from_rows(rows: Iterable[tuple[int, Any]], source: str, unit: Unit = "row") -> Table:
    """A table of numbered records, which become columns a batch at a time."""
    frames, numbers = [], list[int]()
    names: dict[Any, None] = {}
    for batch in batched(rows):
        batch_numbers = [number for number, _ in batch]
        records = [row if type(row) is dict else _record(row, place(source, n, unit)) for n, row in batch]
        names |= dict.fromkeys(chain.from_iterable(records))
        check_width(source, len(names))
        columns = [
            _column(str(name), [record.get(name) for record in records], source, batch_numbers, unit)
            for name in names
        ]
        frames.append(pl.DataFrame(columns or None, height=len(batch)))
        numbers += batch_numbers
    return Table(stack(frames), source, pl.Series(numbers, dtype=pl.Int64), unit)


def _record(row: Any, where: str) -> dict[Any, Any]:
    record = plain(row)
    if not isinstance(record, dict):
        shown = (as_text(row) or "null")[:40]
        raise InputError(
            tr(
                f"{where}: expected an object with named fields, and found {shown!r}.",
                f"{where}：应为带字段名的对象，实际是 {shown!r}。",
            )
        )
    return record


def _column(name: str, values: Sequence[Any], source: str, numbers: Sequence[int], unit: Unit) -> pl.Series:
    try:
        return column_of(name, values)
    except _UNSTORABLE:
        for number, value in zip(numbers, values, strict=True):
            try:
                (as_text(value) or "").encode()
            except _UNSTORABLE as error:
                where = place(source, number, unit, name)
                raise InputError(
                    tr(f"{where}: the value cannot be read ({error}).", f"{where}：无法读取该值（{error}）。")
                ) from error
        raise


def from_columns(columns: Mapping[Any, Sequence[Any]], source: str) -> Table:
    sizes = {str(name): len(values) for name, values in columns.items()}
    check_width(source, len(sizes))
    if len(set(sizes.values())) > 1:
        raise InputError(
            tr(f"{source}: the columns differ in length: {sizes}.", f"{source}：各列的长度不一致：{sizes}。")
        )
    numbers = range(1, max(sizes.values(), default=0) + 1)
    series = [_column(str(name), values, source, numbers, "row") for name, values in columns.items()]
    return Table(pl.DataFrame(series), source, pl.Series(numbers))


def from_document(document: Any, source: str, expects: Expects) -> Table:
    """Rows, columns, rows nested under keys, rows by their ids, or a single row."""
    if not isinstance(document, dict):
        return from_rows(enumerate(document if isinstance(document, list) else [document], 1), source)
    if _is_split(document):
        rows = (dict(zip(document["columns"], row, strict=True)) for row in document["data"])
        return from_rows(enumerate(rows, 1), source)
    if (nested := _nested_rows(document, source, expects)) is not None:
        return from_rows(enumerate(nested, 1), source)
    if all(isinstance(value, list) for value in document.values()):
        return from_columns(document, source)
    if all(isinstance(value, dict) for value in document.values()):
        return from_rows(enumerate(_keyed_rows(document, expects), 1), source)
    return from_rows([(1, document)], source)


def _is_split(document: dict[Any, Any]) -> bool:
    """pandas' `orient="split"`."""
    names, rows = document.get("columns"), document.get("data")
    return (
        isinstance(names, list)
        and isinstance(rows, list)
        and all(isinstance(name, str) for name in names)
        and all(isinstance(row, list) and len(row) == len(names) for row in rows)
    )


def _keyed_rows(document: dict[Any, dict[Any, Any]], expects: Expects) -> list[dict[Any, Any]]:
    """pandas' column -> index -> value, or id -> row."""
    if any(expects(str(name)) for name in document):
        index = dict.fromkeys(chain.from_iterable(document.values()))
        return [{name: column.get(key) for name, column in document.items()} for key in index]
    if [str(key) for key in document] == [str(position) for position in range(len(document))]:
        return list(document.values())
    return [{"id": key} | row for key, row in document.items()]


def _nested_rows(document: dict[Any, Any], source: str, expects: Expects) -> list[Any] | None:
    """The list of records that has the expected columns, unless the document itself has more of them."""

    def known(names: Iterable[Any]) -> int:
        return sum(expects(str(name)) for name in names)

    found = sorted(_lists_of_records(document, expects, ""), key=lambda item: -known(item[1][0]))
    if not found or known(found[0][1][0]) < known(document):
        return None
    rivals = [path for path, rows in found if known(rows[0]) >= min(2, known(found[0][1][0]))]
    if len(rivals) > 1:
        listed = ", ".join(map(repr, rivals[:10]))
        raise InputError(
            tr(
                f"{source} holds several lists of rows: {listed}. Keep the one to be read.",
                f"{source} 中有多组数据行：{listed}。请只保留要读取的那一组。",
            )
        )
    return found[0][1]


def _lists_of_records(node: dict[Any, Any], expects: Expects, path: str) -> Iterator[tuple[str, list[Any]]]:
    for key, value in node.items():
        if expects(str(key)):  # a column such as `contexts` holds objects too
            continue
        if isinstance(value, list) and value and isinstance(value[0], dict):
            yield f"{path}{key}", value
        elif isinstance(value, dict) and path.count(".") < _MAX_DEPTH_OF_ROWS:
            yield from _lists_of_records(value, expects, f"{path}{key}.")
