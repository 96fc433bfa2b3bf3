"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from dataclasses import replace
from pathlib import Path

import polars as pl

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.samples import files
from ragcaliper.samples.grids import HEAD_ROWS, count_known, filled, header_index, under_header
from ragcaliper.samples.table import Expects, Table, no_rows


def read_workbook(path: Path, expects: Expects) -> Table:
    """The visible sheet with the most expected columns, and the first of those."""
    sheets = {name: grid for name, grid in _sheets(path) if any(map(filled, grid.head(HEAD_ROWS).rows()))}
    if not sheets:
        raise no_rows(str(path))
    starts = {name: header_index(grid.head(HEAD_ROWS).rows(), expects) for name, grid in sheets.items()}
    known = {name: count_known(grid.row(starts[name]), expects) for name, grid in sheets.items()}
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
    table = under_header(table, grid.row(start))
    return replace(table, frame=_with_long_cells_joined(table.frame))


def _with_long_cells_joined(frame: pl.DataFrame) -> pl.DataFrame:
    """Our exports go on in `contexts (continued 2)` where a text is too long for one cell."""
    for part in frame.columns:
        if (match := re.fullmatch(r"(.+) \(continued \d+\)", part)) and match[1] in frame.columns:
            frame = frame.with_columns(frame[match[1]] + frame[part].fill_null("")).drop(part)
    return frame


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
