"""Writing files: whole or not at all, and with users' text kept as text in a spreadsheet."""

import io
import json
import os
import tempfile
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import polars as pl

from ragcaliper.errors import InputError
from ragcaliper.language import tr

_EXCEL_ROWS = 1_048_575
_EXCEL_CELL = 32_767
_FORMULA = r"^('*[=+\-@\t\r])"
_SETTINGS = "run_settings"

About = Mapping[str, Any]
Batches = Iterable[pl.DataFrame]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary file that takes the place of `path` once the block has written it."""
    final = path.resolve()
    temporary = final.with_name(f".{final.name}.{os.getpid()}.tmp")
    try:
        if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            yield path
            return
        final.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            if final.exists():
                temporary.chmod(final.stat().st_mode)
            temporary.replace(final)
        finally:
            temporary.unlink(missing_ok=True)
    except (OSError, pl.exceptions.ComputeError) as error:  # the second is a full disk under Parquet
        cause = getattr(error, "strerror", None) or str(error).rpartition("IO error: ")[2]
        raise InputError(tr(f"Cannot write {path}: {cause}", f"无法写入 {path}：{cause}")) from None


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")


def check_table_path(path: Path) -> None:
    """Refuse a file that `write_table` could not write, before any work is done for it."""
    if path.suffix.lower() not in _WRITERS:
        endings = ", ".join(_WRITERS)
        raise InputError(tr(f"{path} must end in one of {endings}.", f"{path} 的扩展名应为 {endings} 之一。"))


def write_table(rows: pl.DataFrame | Batches, path: Path, about: About | None = None) -> None:
    """Write rows in the format that the file's ending names.

    `about` says what made them: a second sheet in Excel, metadata in Parquet, and elsewhere a last column.
    """
    check_table_path(path)
    with replacing(path) as temporary:
        _WRITERS[path.suffix.lower()](
            [rows] if isinstance(rows, pl.DataFrame) else rows, temporary, about or {}
        )


def _write_jsonl(batches: Batches, path: Path, about: About) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        last = {_SETTINGS: about} if about else {}
        for row in (row for rows in batches for row in rows.iter_rows(named=True)):
            if isinstance(row.get("reasons"), dict):
                row["reasons"] = _without_nulls(row["reasons"])
            file.write(_json(row | last) + "\n")


def _write_parquet(batches: Batches, path: Path, about: About) -> None:
    metadata = {_SETTINGS: _json(about)} if about else None
    with _as_one(iter(batches)) as rows, path.open("wb") as file:
        rows.sink_parquet(file, metadata=metadata, row_group_size=20_000)


@contextmanager
def _as_one(batches: Iterator[pl.DataFrame]) -> Iterator[pl.LazyFrame]:
    """Polars cannot append to Parquet, so several batches wait in temporary files."""
    first = list(islice(batches, 2))
    if len(first) == 1:
        yield first[0].lazy()
        return
    with tempfile.TemporaryDirectory() as folder:
        files = []
        for number, rows in enumerate(chain(first, batches)):
            files.append(Path(folder, str(number)))
            rows.write_parquet(files[-1], compression="lz4")
        yield pl.scan_parquet(files, glob=False)


def _write_csv(batches: Batches, path: Path, about: About) -> None:
    with path.open("wb") as file:
        for number, rows in enumerate(batches):
            cells = _flat(rows.with_columns(pl.lit(_json(about)).alias(_SETTINGS)) if about else rows)
            cells.columns = pl.Series(cells.columns).str.replace(_FORMULA, "'$1").to_list()
            cells = cells.with_columns(pl.col(pl.String).str.replace(_FORMULA, "'$1"))
            cells.write_csv(file, include_bom=not number, include_header=not number)


def _write_excel(batches: Batches, path: Path, about: About) -> None:
    import xlsxwriter

    rows = pl.concat(batches)
    if rows.height > _EXCEL_ROWS:
        raise OSError(
            tr("Excel holds a million rows; use .parquet", "Excel 最多容纳约一百万行，请改用 .parquet")
        )
    as_text = dict.fromkeys(("strings_to_formulas", "strings_to_urls"), False)
    sheets = {"rows": _spread(_flat(rows))}
    if about:
        values = [value if isinstance(value, str) else _json(value) for value in about.values()]
        sheets[_SETTINGS] = pl.DataFrame({"setting": list(about), "value": values})
    packed = io.BytesIO()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        try:
            with xlsxwriter.Workbook(packed, as_text | {"constant_memory": True, "tmpdir": folder}) as book:
                for title, table in sheets.items():
                    _add_sheet(book, title, table)
        except xlsxwriter.exceptions.FileCreateError as error:
            traceback.clear_frames(error.args[0].__traceback__)  # closes its zip file while it still can
            raise error.args[0] from None
    path.write_bytes(packed.getbuffer())


def _add_sheet(book: Any, title: str, table: pl.DataFrame) -> None:
    sheet = book.add_worksheet(title)
    sheet.add_write_handler(str, type(sheet).write_string)  # "{=A1}" too is text
    sheet.freeze_panes(1, 1)
    for at, dtype in enumerate(table.dtypes):
        sheet.set_column(at, at, 40 if dtype == pl.String and at else 18)
    sheet.write_row(0, 0, table.columns, book.add_format({"bold": True}))
    for at, row in enumerate(table.iter_rows(), 1):
        sheet.write_row(at, 0, row)


def _flat(rows: pl.DataFrame) -> pl.DataFrame:
    """Lists and structs as JSON text."""
    return rows.with_columns(
        pl.Series(column.name, [_cell(value) for value in column.to_list()], pl.String)
        for column in rows
        if column.dtype.is_nested()
    )


def _spread(rows: pl.DataFrame) -> pl.DataFrame:
    """Text too long for one Excel cell goes on in the next columns, so that none is cut."""
    columns = []
    step = _EXCEL_CELL // 2  # Excel counts some characters twice
    for column in rows:
        longest = max(column.str.len_chars().drop_nulls(), default=0) if column.dtype == pl.String else 0
        if longest <= step:
            columns.append(column)
            continue
        for part, start in enumerate(range(0, longest, step), 1):
            name = column.name if part == 1 else f"{column.name} (continued {part})"
            columns.append(column.str.slice(start, step).alias(name))
    return pl.DataFrame(columns)


def _cell(value: Any) -> str | None:
    return None if value is None else _json(_without_nulls(value) if isinstance(value, dict) else value)


def _without_nulls(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


_WRITERS: dict[str, Callable[[Batches, Path, About], None]] = {
    ".jsonl": _write_jsonl,
    ".csv": _write_csv,
    ".xlsx": _write_excel,
    ".parquet": _write_parquet,
}
