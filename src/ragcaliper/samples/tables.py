"""One way in for every table: a file in any of our formats, or a Python object."""

import math
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from ragcaliper import files
from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.samples import delimited, grids, records, workbooks
from ragcaliper.samples.table import (
    BATCH_ROWS,
    TEXTS,
    Expects,
    Table,
    check_width,
    gathered,
    name_key,
    no_rows,
    plain,
    stack,
)

_LINES = (".jsonl", ".ndjson")
_DELIMITED = (".csv", ".tsv", ".txt")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_NARROW_INTEGERS = (pl.Int8, pl.Int16, pl.Int32, pl.UInt8, pl.UInt16, pl.UInt32)
_PARQUET_ROWS = 50_000
SUFFIXES = (*_LINES, ".json", *_DELIMITED, *_WORKBOOKS, ".parquet")


def read_table(source: object, *, encoding: str | None = None, expect: Collection[str] = ()) -> Table:
    """Read a path, rows, a mapping of columns, or a pandas, polars, Arrow or Hugging Face table.

    `expect` names the columns that the caller looks for. They show where the table is: under title rows, on
    one sheet of several, or nested in a JSON document. A table without rows is an error.
    """
    return next(read_pieces(source, math.inf, encoding=encoding, expect=expect))


def read_pieces(
    source: object, size: float, *, encoding: str | None = None, expect: Collection[str] = ()
) -> Iterator[Table]:
    """As `read_table`, with JSON Lines, CSV and Parquet files in pieces of about `size` bytes."""
    keys = {name_key(name) for name in expect}

    def expects(name: str) -> bool:
        return name_key(name) in keys

    if isinstance(source, str | os.PathLike):
        pieces = _read_file(Path(source).expanduser(), encoding, expects, size)
    else:
        pieces = [_read_object(source, f"<{type(source).__name__}>", expects)]
    names: dict[str, None] = {}
    for table in pieces:
        if not table.frame.is_empty():
            frame = _with_plain_names(table.frame)
            names |= dict.fromkeys(frame.columns)
            absent = (pl.lit(None).alias(name) for name in names if name not in frame.columns)
            yield replace(table, frame=frame.with_columns(absent))
    if not names:
        raise no_rows(table.source)


def suffix_of(path: Path) -> str:
    """The ending that tells a file's format."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _with_plain_names(frame: pl.DataFrame) -> pl.DataFrame:
    """polars takes `*` and `^a$` for patterns, so those go in brackets."""
    frame = frame.clone()
    frame.columns = [f"({name})" if re.fullmatch(r"(?s)\*|\^.*\$", name) else name for name in frame.columns]
    return frame


def _read_file(path: Path, encoding: str | None, expects: Expects, size: float) -> Iterable[Table]:
    suffix = suffix_of(path)
    if suffix in (*_LINES, ".json"):
        return gathered(records.read_json(path, encoding, expects, lines=suffix in _LINES), size)
    if suffix in _DELIMITED:
        return delimited.read_delimited(path, encoding, expects, size)
    if suffix in _WORKBOOKS:
        return [workbooks.read_workbook(path, expects)]
    if suffix == ".parquet":
        return gathered(_read_parquet(path, whole=size == math.inf), size)
    with files.open_bytes(path):  # that a file is missing is said first
        known = " ".join(SUFFIXES)
        raise InputError(
            tr(
                f"The name {path} does not tell its format. It must end in one of {known}.",
                f"无法从文件名 {path} 看出格式。扩展名应为以下之一：{known}。",
            )
        )


def _read_parquet(path: Path, *, whole: bool) -> Iterator[Table]:
    with files.open_bytes(path) as stream:
        try:
            rows = pl.scan_parquet(stream.read() if path.suffix.lower() == ".gz" else stream)  # type: ignore[arg-type]
            count = rows.select(pl.len()).collect().item() or 1
            step = count if whole else _PARQUET_ROWS
            for start in range(0, count, step):
                yield _from_frame(rows.slice(start, step).collect(), str(path), start + 1)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise InputError(
                tr(
                    f"{path} is not a valid Parquet file ({error}).",
                    f"{path} 不是有效的 Parquet 文件（{error}）。",
                )
            ) from error


def _read_object(source: Any, name: str, expects: Expects) -> Table:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return _from_frame(source.lazy().collect(), name)
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return _from_pandas(source, name)
    if isinstance(source, Mapping):
        document = {key: _rows_of_split(value) for key, value in source.items()}
        return records.from_document(document, name, expects)
    if hasattr(source, "column_names") and hasattr(source, "to_dict"):  # a Hugging Face Dataset
        return records.from_columns(source.to_dict(), name)
    if hasattr(source, "__arrow_c_stream__") and hasattr(source, "schema"):
        return _from_frame(pl.DataFrame(source), name)
    if isinstance(source, Iterable) and not hasattr(source, "__dataclass_fields__"):
        return records.from_rows(enumerate(source, 1), name)
    return records.from_rows([(1, source)], name)


def _rows_of_split(value: Any) -> Any:
    """A Hugging Face DatasetDict is rows nested under keys; any other value is a column or a cell."""
    return list(value) if hasattr(value, "column_names") else plain(value)


def _from_pandas(frame: Any, name: str) -> Table:
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    if frame.columns.has_duplicates:
        raise grids.repeated_column(name, str(frame.columns[frame.columns.duplicated()][0]))
    return records.from_columns({label: column.tolist() for label, column in frame.items()}, name)


def _from_frame(frame: pl.DataFrame, source: str, first: int = 1) -> Table:
    check_width(source, frame.width)
    columns = [_simple(column, source, first) for column in _with_plain_names(frame)]
    return Table(pl.DataFrame(columns), source, pl.int_range(first, first + frame.height, eager=True))


def _simple(column: pl.Series, source: str, first: int) -> pl.Series:
    """The column as one of the kinds that a Table holds."""
    if column.dtype in (pl.String, pl.Boolean, pl.Int64, pl.Null, TEXTS) or column.is_empty():
        return column
    if column.dtype == pl.Float64:
        return column.fill_nan(None)
    if column.dtype in _NARROW_INTEGERS:
        return column.cast(pl.Int64)
    if column.dtype in (pl.Categorical, pl.Enum, pl.Date):
        return column.cast(pl.String)
    if isinstance(column.dtype, pl.Datetime):  # as Python writes it
        text = column.dt.to_string("%Y-%m-%d %H:%M:%S%.6f" + "%:z" * bool(column.dtype.time_zone))
        return text.str.replace(".000000", "", literal=True).str.strip_suffix(" 00:00:00")
    if column.dtype.is_float():  # by way of text, so that a 32-bit 0.1 stays 0.1
        return column.cast(pl.String).cast(pl.Float64).fill_nan(None)
    parts = []
    for start in range(0, len(column), BATCH_ROWS):
        values = column.slice(start, BATCH_ROWS).to_list()
        numbers = range(first + start, first + start + len(values))
        parts.append(records.checked_column(column.name, values, source, numbers, "row").to_frame())
    return stack(parts).to_series()
