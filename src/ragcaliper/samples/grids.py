"""Tables made of cells, with a header somewhere near the top: CSV files and sheets."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.samples.table import Expects, Table, check_width

Row = Sequence[str | None]

HEAD_ROWS = 40
"""The header is looked for in this many rows."""
_FENCE = r"^\s*(```+|~~~+)\w*\s*$"
"""What stands around a table that was copied from Markdown."""


def filled(row: Row) -> list[str]:
    return [cell for cell in row if cell and not cell.isspace()]


def count_known(row: Row, expects: Expects) -> int:
    return sum(len(cell) < 100 and expects(cell.strip()) for cell in filled(row))


def header_index(rows: Sequence[Row], expects: Expects) -> int:
    """The row with the expected names, or else the first that is as full as most rows are."""
    counts = [len(filled(row)) for row in rows]
    header, most = None, 0
    for index, row in enumerate(rows):
        # A title such as `Input, Output` has known names too, but fewer, and fewer cells.
        if (known := count_known(row, expects)) > most and (header is None or counts[index] > counts[header]):
            header, most = index, known
    if header is not None:
        return header
    usual = Counter(filter(None, counts)).most_common(1)[0][0]
    # One less will do in a wide table: pandas leaves the name of its index blank.
    return next(index for index, count in enumerate(counts) if count >= max(usual - 1, min(usual, 2)))


def under_header(grid: Table, header: Row) -> Table:
    """Name the columns. Drop blank ones without a name, blank rows, fences and repeats of the header."""
    check_width(grid.source, len(filled(header)))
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
    count = pl.sum_horizontal(pl.all().is_not_null())
    fence = (count == 1) & pl.first().str.contains(_FENCE).fill_null(False)
    keep = cells.select((count > 0) & ~fence & ~repeat).to_series()
    return replace(grid, frame=frame).filter(keep)


def repeated_column(source: str, name: str) -> InputError:
    return InputError(
        tr(
            f"{source} has two columns named {name!r}. Rename one.",
            f"{source} 中有两列都叫 {name!r}。请给其中一列改名。",
        )
    )
