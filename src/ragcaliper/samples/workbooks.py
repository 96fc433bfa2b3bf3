"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import polars as pl

from ragcaliper import files
from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.samples.grids import HEAD_ROWS, count_known, filled, header_index, under_header
from ragcaliper.samples.table import Expects, Table, no_rows

MAX_CELLS = 100_000_000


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
            _check_extent(zipfile.ZipFile(io.BytesIO(content)), path)
        book = fastexcel.read_excel(content)
        sheets = [
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in book.sheet_names
        ]
        return [(sheet.name, sheet.to_polars()) for sheet in sheets if sheet.visible == "visible"]
    except InputError:
        raise
    except (
        fastexcel.FastExcelError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        ValueError,
    ) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            tr(
                f"{path} cannot be opened as a workbook ({cause}). Save it again as .xlsx, with no password.",
                f"{path} 无法作为工作簿打开（{cause}）。请重新另存为不带密码的 .xlsx 文件。",
            )
        ) from error


def _check_extent(archive: zipfile.ZipFile, path: Path) -> None:
    """The parser makes room for every cell up to the farthest one, and ends the process if it cannot."""
    files.check_size(path, sum(part.file_size for part in archive.infolist()), files.MAX_DOCUMENT_BYTES)
    for name in archive.namelist():
        with archive.open(name) as part:
            corner = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', part.read(4096))
        if not corner:
            continue
        width = sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(corner[1])))
        if width * int(corner[2]) > MAX_CELLS:
            cell = (corner[1] + corner[2]).decode()
            raise InputError(
                tr(
                    f"A sheet of {path} reaches to cell {cell}, past the limit of {MAX_CELLS:,} cells. "
                    "Copy the table into a new workbook.",
                    f"{path} 的一个工作表延伸到了 {cell} 单元格，超过了 {MAX_CELLS:,} 个单元格的上限。"
                    "请把表格复制到新的工作簿中。",
                )
            )
