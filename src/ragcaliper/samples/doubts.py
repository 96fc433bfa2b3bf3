"""Where a table allows two readings: the one that is taken, and the warning that says so."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from ragcaliper.advice import advice
from ragcaliper.language import tr
from ragcaliper.samples.aliases import Plan
from ragcaliper.samples.sample import FIELDS, OUTPUT_FIELDS
from ragcaliper.samples.table import Table, name_key, noted

_DESCRIPTIVE = ("id", "confidence", "latency", "session", "user")


def without_remarks(table: Table, plan: Plan) -> Table:
    """A spreadsheet without the rows that hold nothing to evaluate: totals, units, a footer."""
    names = [name for field, names in plan.fields.items() if field not in _DESCRIPTIVE for name in names]
    if table.kind == "typed" or not names:
        return table
    keep = table.frame[names].select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    if keep.all() or not keep.any():
        return table
    note = _note(
        table, ~keep, None, tr("nothing to evaluate, so the row is left out", "没有可评估的内容，已略过")
    )
    return replace(table.filter(keep), warnings=(*table.warnings, note))


def _note(table: Table, rows: pl.Series, column: str | None, what: str) -> str:
    return noted(table.where(rows.arg_true()[0], column), what, int(rows.sum()))


def with_empty_outputs(
    table: Table, fields: pl.DataFrame, mapping: Mapping[str, str], *, exported: bool
) -> tuple[pl.DataFrame, list[str]]:
    """A spreadsheet cannot tell empty from unknown, and to skip an empty output would flatter.

    So a blank answer is an empty one, and a blank among contexts in plain text is an empty retrieval. Among
    lists, where empty is `[]`, it stays unknown.
    """
    notes = []
    for field in ("answer", "contexts"):
        if table.kind == "typed" or field not in mapping:
            continue
        if field == "contexts" and _holds_lists(table.frame[mapping[field]]):
            continue
        blank = fields[field].is_null()
        if "target_error" in mapping:
            blank &= fields["target_error"].is_null()
        if exported:  # only an answer that was there has been checked for refusal
            blank &= table.frame["refusal_rate"].is_not_null() if "refusal_rate" in table.frame else False
        if blank.any():
            empty = pl.lit("" if field == "answer" else [], FIELDS[field])
            fields = fields.with_columns(pl.when(blank).then(empty).otherwise(field).alias(field))
            what = tr("a blank cell is scored as an empty output", "空白单元格按“输出为空”评分")
            notes.append(_note(table, blank, mapping[field], what))
    return fields, notes


def _holds_lists(cells: pl.Series) -> bool:
    return cells.dtype != pl.String or cells.str.contains(r"(?s)^\s*\[(\s*['\"{].*)?\]\s*$").any()


def broken_lists(table: Table, fields: pl.DataFrame, mapping: Mapping[str, str]) -> list[str]:
    """Cells that begin like a list and are not one, as when Excel cuts a cell at 32,767 characters."""
    notes = []
    for field in ("contexts", "reference", "evidence"):
        if field in mapping and (cells := table.frame[mapping[field]]).dtype == pl.String:
            whole = fields[field].list.first() == cells
            if whole.any() and (broken := whole & cells.str.contains(r"""^\s*\[\s*\{?['"]""")).any():
                what = tr(
                    "this begins like a list but is not a complete one, so it is read as one text",
                    "开头像列表但并不完整，已按一段文本读取",
                )
                notes.append(_note(table, broken, mapping[field], what))
    return notes


def replaced_outputs(table: Table, plan: Plan, mapping: Mapping[str, str]) -> list[str]:
    """What a target makes of the columns that would be outputs without one."""
    notes = [
        tr(
            f"{table.source}: with a target, {name!r} is read as the {field}.",
            f"{table.source}：有被测应用时，{name!r} 列被当作 {field}。",
        )
        + advice(
            "--column",
            f"If it holds old outputs, pass --column {field}= to leave it out.",
            f"如果它是旧的输出，请加上 --column {field}= 将其排除。",
        )
        for field, name in mapping.items()
        if name_key(name) in OUTPUT_FIELDS
    ]
    if names := ", ".join(repr(name) for name in plan.ignored if not table.frame[name].is_null().all()):
        notes.append(
            tr(
                f"{table.source}: the target supplies the outputs, so these columns are not read: {names}.",
                f"{table.source}：输出由被测应用给出，因此不读取这些列：{names}。",
            )
        )
    return notes
