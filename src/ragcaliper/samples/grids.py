"""Tables made of cells, with a header somewhere near the top: CSV, TSV and workbooks."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest
from pathlib import Path

import polars as pl

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.samples import files
from ragcaliper.samples.table import Expects, Table, batched, check_width, place

Row = Sequence[str | None]

_HEAD_ROWS = 40
_SEPARATORS = ",\t;|"


def read_delimited(path: Path, encoding: str | None, expects: Expects) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), files.MAX_LINE_CHARACTERS))
    with files.open_text(path, encoding) as text:
        lines = files.lines_of(text, path)
        head = list(islice(lines, 5 * _HEAD_ROWS))
        if head and (hint := re.fullmatch(r'"?sep=(.)"?\s*', head[0])):  # Excel's way to name the separator
            separator, head[0] = hint[1], "\n"
        else:
            separator = max(_SEPARATORS, key=lambda candidate: _fit(head, candidate, expects))
        top = _top_rows(head, separator)
        if not any(map(_filled, top)):
            return Table(pl.DataFrame(), str(path), pl.Series(dtype=pl.Int64))
        skipped = _header_index(top, expects)
        rows = _numbered_rows(chain(head, lines), separator, path, skipped)
        return _delimited_table(rows, path)


def _top_rows(head: list[str], separator: str) -> list[list[str]]:
    return list(islice(csv.reader(head, delimiter=separator, skipinitialspace=True), _HEAD_ROWS))


def _fit(head: list[str], separator: str, expects: Expects) -> tuple[int, float, int]:
    """How well a separator explains the top of a file: known names, then rows as wide as the header."""
    rows = [row for row in _top_rows(head, separator) if _filled(row)]
    if not rows:
        return 0, 0, 0
    header, *body = rows[_header_index(rows, expects) :]
    even = (1 + sum(len(row) == len(header) for row in body)) / (1 + len(body))
    return _known(header, expects), even + (len(header) > 1), len(header)


def _numbered_rows(
    lines: Iterator[str], separator: str, path: Path, skipped: int
) -> Iterator[tuple[int, list[str]]]:
    """The header and the rows under it, each with the line that it starts on."""
    titles = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    list(islice(titles, skipped))
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=separator != "\t")
    number = first = titles.line_num + 1
    try:
        for row in reader:
            if any(row):
                yield number, row
            number = first + reader.line_num
    except csv.Error as error:
        where = place(str(path), number, "line")
        raise InputError(
            tr(
                f"{where}: a cell's quotation marks do not match ({error}). "
                "Put the whole cell in quotation marks, and double those inside it.",
                f"{where}：单元格的引号不配对（{error}）。请用引号括起整个单元格，并把其中的引号写成两个。",
            )
        ) from error


def _delimited_table(rows: Iterator[tuple[int, list[str]]], path: Path) -> Table:
    _, header = next(rows)
    check_width(str(path), width := len(header))
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    frames, numbers, short = [pl.DataFrame(schema=schema)], list[int](), list[int]()
    for batch in batched(rows):
        for number, row in batch:
            if len(row) > width and _filled(row[width:]):
                raise _too_wide(place(str(path), number, "line"), len(row), width)
            if len(row) < width and _filled(row):
                short.append(number)
        columns = islice(zip_longest(header, *(row for _, row in batch)), width)
        frames.append(pl.DataFrame([column[1:] for column in columns], schema, orient="col"))
        numbers += [number for number, _ in batch]
    grid = Table(pl.concat(frames), str(path), pl.Series(numbers, dtype=pl.Int64), "line", "csv")
    table = _under_header(grid, header)
    if not short:
        return table
    where = place(str(path), short[0], "line")
    warning = tr(
        f"{where}: fewer cells than the header has; the rest are taken as blank. Such rows: {len(short)}.",
        f"{where}：单元格比表头少，缺的按空白处理。这样的行共有 {len(short)} 行。",
    )
    return replace(table, warnings=(warning,))


def _too_wide(where: str, cells: int, width: int) -> InputError:
    return InputError(
        tr(
            f"{where}: {cells} cells under a header of {width}. "
            "Put quotation marks around a cell that holds the separator.",
            f"{where}：有 {cells} 个单元格，而表头只有 {width} 列。含有分隔符的单元格请用引号括起来。",
        )
    )


def read_workbook(path: Path, expects: Expects) -> Table:
    """The visible sheet with the most expected columns, and the first of those."""
    sheets = {name: grid for name, grid in _sheets(path) if any(map(_filled, grid.head(_HEAD_ROWS).rows()))}
    if not sheets:
        return Table(pl.DataFrame(), str(path), pl.Series(dtype=pl.Int64))
    starts = {name: _header_index(grid.head(_HEAD_ROWS).rows(), expects) for name, grid in sheets.items()}
    known = {name: _known(grid.row(starts[name]), expects) for name, grid in sheets.items()}
    name = max(known, key=known.__getitem__)
    grid, start = sheets[name], starts[name]
    others = ", ".join(
        repr(other) for other in sheets if other != name and known[other] >= min(2, known[name])
    )
    warning = tr(
        f"{path}: read the sheet {name!r}, and not {others}.",
        f"{path}：读取了工作表 {name!r}，未读取 {others}。",
    )
    numbers = pl.int_range(start + 2, grid.height + 1, eager=True)
    table = Table(grid[start + 1 :], str(path), numbers, "row", "excel", (warning,) if others else ())
    return _under_header(table, grid.row(start))


def _sheets(path: Path) -> list[tuple[str, pl.DataFrame]]:
    import fastexcel

    with files.open_bytes(path) as stream:
        content = stream.read(files.MAX_DOCUMENT_BYTES + 1)
    files.check_size(path, len(content), files.MAX_DOCUMENT_BYTES)
    try:
        if content.startswith(b"PK"):
            unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
            files.check_size(path, unpacked, files.MAX_DOCUMENT_BYTES)
        book = fastexcel.read_excel(content)
        sheets = [
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in book.sheet_names
        ]
        return [(sheet.name, sheet.to_polars()) for sheet in sheets if sheet.visible == "visible"]
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            tr(
                f"{path} cannot be opened as a workbook ({cause}). Save it again as .xlsx, with no password.",
                f"{path} 无法作为工作簿打开（{cause}）。请重新另存为不带密码的 .xlsx 文件。",
            )
        ) from error


def _filled(row: Row) -> list[str]:
    return [cell for cell in row if cell and not cell.isspace()]


def _known(row: Row, expects: Expects) -> int:
    return sum(len(cell) < 100 and expects(cell.strip()) for cell in _filled(row))


def _header_index(rows: Sequence[Row], expects: Expects) -> int:
    """The first row with an expected name, or else the first that is as full as most rows are."""
    counts = [len(_filled(row)) for row in rows]
    named = [index for index, row in enumerate(rows) if _known(row, expects)]
    if named:
        return next((index for index in named if counts[index] > 1), named[0])
    usual = Counter(filter(None, counts)).most_common(1)[0][0]
    # One less will do in a wide table: pandas leaves the name of its index blank.
    return next(index for index, count in enumerate(counts) if count >= max(usual - 1, min(usual, 2)))


def _under_header(grid: Table, header: Row) -> Table:
    """Name the columns, and drop blank rows, repeats of the header and blank columns without a name."""
    check_width(grid.source, len(_filled(header)))
    cells = grid.frame.select(pl.when(pl.all().str.contains(r"\S")).then(pl.all()).name.keep())
    columns: dict[str, pl.Series] = {}
    for position, (cell, column) in enumerate(zip(header, cells, strict=True), 1):
        name = (cell or "").strip()
        if column.null_count() == len(column) and (not name or name in columns):
            continue
        if name in columns:
            raise repeated_column(grid.source, name)
        columns[name or f"Unnamed: {position - 1}"] = column
    frame = pl.DataFrame(columns)
    repeat = pl.all_horizontal(
        pl.col(c).eq_missing(h) for c, h in zip(cells.columns, header, strict=True) if h
    )
    keep = cells.select(pl.any_horizontal(pl.all().is_not_null()) & ~repeat).to_series()
    return replace(grid, frame=frame.filter(keep), numbers=grid.numbers.filter(keep))


def repeated_column(source: str, name: str) -> InputError:
    return InputError(
        tr(
            f"{source} has two columns named {name!r}. Rename one.",
            f"{source} 中有两列都叫 {name!r}。请给其中一列改名。",
        )
    )
