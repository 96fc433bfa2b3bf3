"""Tables made of records: JSON, JSON Lines, and Python's own lists and mappings."""

import codecs
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl
from pydantic_core import from_json

from ragcaliper import files
from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.samples import regular
from ragcaliper.samples.sample import FIELDS, Sample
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
    refusal,
    stack,
)

_MAX_DEPTH_OF_ROWS = 5
_FENCE = re.compile(rb"^[ \t]*(?:```+|~~~+)\w*[ \t\r]*$", re.MULTILINE)
_UNSTORABLE = (ValueError, TypeError, RecursionError)


def read_json(path: Path, encoding: str | None, expects: Expects, *, lines: bool) -> Iterable[Table]:
    """One document, or one record a line. People mix up the two suffixes, so the content decides."""
    rest = files.utf8_chunks(path, encoding)
    head = next(rest)
    if not re.match(rb"\s*[{\[]", head) and _FENCE.search(head):
        rest = _unfenced(files.line_blocks(chain([head], rest), path))
        head = next(rest)
    chunks = chain([head], rest)
    if _has_a_record_a_line(head, lines):
        return _read_lines(files.line_blocks(chunks, path), str(path))
    content = files.joined(chunks, path)
    try:
        document = from_json(content) if content and not content.isspace() else []
    except ValueError as error:
        raise _not_json(str(path), str(error)) from error
    return [from_document(document, str(path), expects)]


def _unfenced(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Markdown's fences and the words around them become blank lines, so that no line's number changes."""
    inside = False
    for block in blocks:
        lines = block.splitlines(keepends=True)
        for at, line in enumerate(lines):
            is_fence = bool(_FENCE.match(line))
            inside ^= is_fence
            # A record outside, such as one that was appended, is never passed over.
            if is_fence or not (inside or line.lstrip().startswith(b"{")):
                lines[at] = b"\n"
        yield b"".join(lines)


def _has_a_record_a_line(head: bytes, by_suffix: bool) -> bool:
    first, *rest = re.split(rb"[\r\n]+", head.strip(), maxsplit=1)
    if by_suffix:
        return first.startswith(b"{") and first != b"{"
    return bool(rest) and first.startswith(b"{") and first.endswith(b"}") and rest[0].startswith(b"{")


def _read_lines(blocks: Iterable[bytes], source: str) -> Iterator[Table]:
    line, schema = 1, pl.Schema()
    for block in _first_lines_apart(iter(blocks)):
        if (frame := regular.json_lines(block, schema)) is not None:
            yield Table(frame, source, pl.int_range(line, line + frame.height, eager=True), "line")
            line += frame.height
            continue
        lines = block.splitlines()
        table = from_rows(_parse_lines(lines, line, source), source, "line")
        line += len(lines)
        check_width(source, len(schema := pl.Schema({**schema, **table.frame.schema})))
        yield table


def _first_lines_apart(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """The first lines are parsed one by one, and show what kinds of value to expect in the rest."""
    first = next(blocks)
    end = first.find(b"\n", regular.WORTHWHILE_BYTES) + 1
    return chain(filter(None, [first[:end], first[end:]]), blocks)


def _parse_lines(lines: list[bytes], first: int, source: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, first):
        if not line or line.isspace():
            continue
        try:
            yield number, from_json(line.removeprefix(codecs.BOM_UTF8), cache_strings="keys")
        except ValueError as error:
            cause = str(error).replace("line 1 column", "column")
            raise _not_json(place(source, number, "line"), cause) from error


def _not_json(where: str, cause: str) -> InputError:
    return refusal(where, tr(f"this is not valid JSON ({cause}).", f"不是有效的 JSON（{cause}）。"))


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
            checked_column(str(name), [record.get(name) for record in records], source, batch_numbers, unit)
            for name in names
        ]
        frames.append(pl.DataFrame(columns or None, height=len(batch)))
        numbers += batch_numbers
    return Table(stack(frames), source, pl.Series(numbers, dtype=pl.Int64), unit)


def _record(row: Any, where: str) -> dict[Any, Any]:
    if isinstance(row, Sample):
        return {field: getattr(row, field) for field in FIELDS} | dict(row.tags)
    record = plain(row)
    if not isinstance(record, dict):
        shown = (as_text(row) or "null")[:40]
        problem = tr(
            f"expected an object with named fields, and found {shown!r}.",
            f"应为带字段名的对象，实际是 {shown!r}。",
        )
        raise refusal(where, problem)
    return record


def checked_column(
    name: str, values: Sequence[Any], source: str, numbers: Sequence[int], unit: Unit
) -> pl.Series:
    try:
        return column_of(name, values)
    except _UNSTORABLE:
        for number, value in zip(numbers, values, strict=True):
            try:
                (as_text(value) or "").encode()
            except _UNSTORABLE as error:
                problem = tr(f"the value cannot be read ({error}).", f"无法读取该值（{error}）。")
                raise refusal(place(source, number, unit, name), problem) from error
        raise


def from_columns(columns: Mapping[Any, Sequence[Any]], source: str) -> Table:
    sizes = {str(name): len(values) for name, values in columns.items()}
    check_width(source, len(sizes))
    if len(set(sizes.values())) > 1:
        raise refusal(source, tr(f"the columns differ in length: {sizes}.", f"各列的长度不一致：{sizes}。"))
    numbers = range(1, max(sizes.values(), default=0) + 1)
    series = [checked_column(str(name), values, source, numbers, "row") for name, values in columns.items()]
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
