"""A table's columns as the fields of samples, a batch at a time."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from ragcaliper.advice import advice
from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.samples.cells import ID_LISTS, read_cell
from ragcaliper.samples.regular import JSON_TEXTS
from ragcaliper.samples.sample import FIELDS
from ragcaliper.samples.table import BATCH_ROWS, TEXTS, Table, list_series

PARALLEL = {"context_ids": "contexts", "relevant_grades": "relevant_ids", "relevant_ranks": "relevant_ids"}
"""Lists that have one item for each item of another."""

_SPACE = r"[\s\x1c-\x1f]"  # as in Python
_BLANK = f"^{_SPACE}*$"
_UNTRIMMED = f"^$|^{_SPACE}|{_SPACE}$"
_MAYBE_A_LIST = rf"^{_SPACE}*([\[({{]|(np\.)?array\(|$)"
_JSON_INTEGERS = r"^\[((0|[1-9][0-9]{0,14})(, ?(0|[1-9][0-9]{0,14}))*)?\]$"
_IRREGULAR_TEXT = {"answer": rf"^{_SPACE}*(\{{|```)", "question": _MAYBE_A_LIST}


def field_series(field: str, values: Sequence[Any]) -> pl.Series:
    dtype = FIELDS[field]
    if isinstance(dtype, pl.List):
        return list_series(field, values, dtype.inner)  # type: ignore[arg-type]
    return pl.Series(field, values, dtype=dtype)


def read_fields(table: Table, columns: Mapping[str, Sequence[str]]) -> tuple[pl.DataFrame, dict[str, str]]:
    """The fields that `columns` (field -> its columns) hold, and for each the column that it came from."""
    fields: dict[str, pl.Series] = {}
    origins: dict[str, str] = {}
    brought: list[tuple[str, pl.Series]] = []
    for field, names in columns.items():
        for name in names:
            for series in _read_column(table, name, field):
                if series.name != field:
                    brought.append((name, series))
                elif field in fields:
                    fields[field] = _merge(table, fields[field], series, (origins[field], name))
                else:
                    fields[field], origins[field] = series, name
    for name, series in brought:  # a column of its own outranks what another cell brought along
        fields[series.name] = fields.get(series.name, series).fill_null(series)
        origins.setdefault(series.name, name)
    frame = pl.DataFrame(
        [fields[field] for field in FIELDS if field in fields] or None, height=table.frame.height
    )
    _check_parallel(table, frame, origins)
    return frame, {field: origins[field] for field in frame.columns}


def _read_column(table: Table, name: str, field: str) -> list[pl.Series]:
    column, batches = table.frame[name], []
    for start in range(0, len(column), BATCH_ROWS):
        part = column.slice(start, BATCH_ROWS)
        whole = _read_at_once(part, field)
        batches.append(_read_cells(table, part, field, start) if whole is None else whole.to_frame(field))
    return [series for series in pl.concat(batches, how="diagonal") if series.null_count() < len(series)]


def _read_at_once(column: pl.Series, field: str) -> pl.Series | None:
    """What `read_cell` would give, if the cells are so regular that polars can do it; else None."""
    if FIELDS[field] == TEXTS:
        return _lists_at_once(column, field)
    if column.dtype == pl.Int64 and FIELDS[field] == pl.String:
        return column.cast(pl.String)
    if column.dtype != FIELDS[field] or column.dtype == pl.Float64:
        return None
    if column.dtype == pl.Boolean:
        return column
    return None if column.str.contains(_IRREGULAR_TEXT.get(field, _UNTRIMMED)).any() else column


def _lists_at_once(column: pl.Series, field: str) -> pl.Series | None:
    lists = _decoded(column, field in ID_LISTS) if column.dtype == pl.String else column
    if lists is None or lists.dtype != TEXTS:
        return None
    items = lists.explode(empty_as_null=False, keep_nulls=False)
    irregular = _UNTRIMMED if field in ID_LISTS else _BLANK
    if items.has_nulls() or (field != "contexts" and items.str.contains(irregular).any()):
        return None
    return lists


def _decoded(cells: pl.Series, holds_ids: bool) -> pl.Series | None:
    if not holds_ids and not cells.str.contains(_MAYBE_A_LIST).any():
        cell = pl.first()
        return cells.to_frame().select(pl.when(cell.is_not_null()).then(pl.concat_list(cell))).to_series()
    try:
        if cells.str.contains(f"^{JSON_TEXTS}$").all():
            return cells.str.json_decode(TEXTS)
        if holds_ids and cells.str.contains(_JSON_INTEGERS).all():
            return cells.str.json_decode(pl.List(pl.Int64)).cast(TEXTS)
    except pl.exceptions.ComputeError:
        pass
    return None


def _read_cells(table: Table, column: pl.Series, field: str, start: int) -> pl.DataFrame:
    rows = []
    for index, value in enumerate(column.to_list(), start):
        try:
            rows.append(read_cell(field, value))
        except ValueError as error:
            hint = tr(
                f" If the column is not meant as {field}, rename it.",
                f"如果这一列并不是 {field}，请给它改名。",
            )
            hint += advice(
                "--column",
                f"Or pass --column {field}= to keep it as a tag.",
                f"也可以加上 --column {field}= 把它留作标签。",
            )
            raise table.error(index, column.name, f"{error}{hint}") from error
    names = {field}.union(*rows)
    return pl.DataFrame([field_series(name, [row.get(name) for row in rows]) for name in names])


def _merge(table: Table, first: pl.Series, second: pl.Series, names: Sequence[str]) -> pl.Series:
    merged = []
    for index, values in enumerate(zip(first.to_list(), second.to_list(), strict=True)):
        try:
            merged.append(reconcile(first.name, names, *values))
        except InputError as error:
            raise table.error(index, None, str(error)) from error
    return field_series(first.name, merged)


def reconcile(field: str, names: Sequence[str], first: Any, second: Any) -> Any:
    """One value from two columns. Either may be unknown, and one list of references may include the other."""
    if first is None or second is None or first == second:
        return second if first is None else first
    if field == "reference" and (set(first) <= set(second) or set(second) <= set(first)):
        return max(first, second, key=len)
    both = tr(" and ", " 和 ").join(map(repr, names))
    raise InputError(
        tr(
            f"{both} both mean {field}, and they differ. Rename one.",
            f"{both} 两列都表示 {field}，但内容不同。请给其中一列改名。",
        )
        + advice(
            "--column",
            f"Or choose one with --column {field}=NAME.",
            f"也可以用 --column {field}=列名 选定一列。",
        )
    )


def _check_parallel(table: Table, frame: pl.DataFrame, origins: Mapping[str, str]) -> None:
    for field, other in PARALLEL.items():
        if field in frame.columns and other in frame.columns:
            sizes, wanted = frame[field].list.len(), frame[other].list.len()
            for index in (sizes != wanted).arg_true().head(1):
                raise table.error(index, origins[field], not_parallel(field, sizes[index], wanted[index]))


def not_parallel(field: str, size: int, wanted: int) -> str:
    other = PARALLEL[field]
    return tr(
        f"there are {size} {field} for {wanted} {other}; there must be one for each.",
        f"{field} 有 {size} 项，而 {other} 有 {wanted} 项，两者必须一一对应。",
    )
