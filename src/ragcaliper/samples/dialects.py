"""Habits of the programs that write tables of samples, undone before the cells are read."""

import re
from dataclasses import replace

import polars as pl

from ragcaliper.samples.literals import parse_literal
from ragcaliper.samples.table import Table, column_of, name_key
from ragcaliper.samples.tags import spread_objects

_MARKDOWN_TABLE = re.compile(r"^\s*\||\| ?:?-{3}|-{3}:? ?\|", re.MULTILINE)
_JOINING_BAR = re.compile(r"(?<![ |])\|(?!\|)|(?<!\|)\|(?![ |])")
_RESULTS = {"reasons", "claims", "run_settings"}
_ROW_NUMBERS = ("", "Unnamed: 0", "__index_level_0__")


def is_our_export(table: Table) -> bool:
    names = set(table.frame.columns)
    return "id" in names and len(names & _RESULTS) > 1


def standardise(table: Table, keep_whole: set[str]) -> Table:
    """The table without its writer's habits, and with objects spread into columns unless in `keep_whole`."""
    columns = [column for column in table.frame if not _is_row_number(column)]
    if is_our_export(table):
        columns = [column for column in columns if column.name not in _RESULTS]
        if table.kind == "csv":
            columns = [_without_formula_guard(column) for column in columns]
    elif table.find("retrieval_context", "actual_output", "expected_output"):
        joined = ("retrievalcontext", "context")
        columns = [_split_at_bars(c) if name_key(c.name) in joined else c for c in columns]
    named = {column.name: column for column in columns}
    spread: list[pl.Series] = []
    for column in columns:
        parts = [column] if column.name in keep_whole else spread_objects(column)
        spread += [column] if any(p.name != column.name and p.name in named for p in parts) else parts
    return replace(table, frame=pl.DataFrame(spread or None, height=table.frame.height))


def _is_row_number(column: pl.Series) -> bool:
    """The index that pandas writes unless told not to."""
    if column.name not in _ROW_NUMBERS or column.dtype not in (pl.String, pl.Int64):
        return False
    return not column.cast(pl.Int64, strict=False).has_nulls()


def _without_formula_guard(column: pl.Series) -> pl.Series:
    """Our CSV exports put an apostrophe before what a spreadsheet would run as a formula."""
    guard = r"^'('*[=+\-@\t\r])"
    return column.str.replace(guard, "${1}").alias(re.sub(guard, r"\1", column.name))


def _split_at_bars(column: pl.Series) -> pl.Series:
    """DeepEval joins contexts with `|`. A Markdown table stays whole, and so does `a | b`."""
    if column.dtype != pl.String or not column.str.contains("|", literal=True).any():
        return column
    return column_of(column.name, [_split_cell(cell) if cell else cell for cell in column])


def _split_cell(cell: str) -> str | list[str]:
    try:
        whole = _MARKDOWN_TABLE.search(cell) or parse_literal(cell) is not None
    except ValueError:  # reported with its row when the cell is read
        return cell
    return cell if whole else _JOINING_BAR.split(cell)
