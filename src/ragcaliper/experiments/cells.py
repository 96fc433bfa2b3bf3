"""Whole columns of an events file as numbers or times."""

from collections.abc import Sequence

import polars as pl

from ragcaliper.advice import advice
from ragcaliper.experiments.events import DAY
from ragcaliper.language import tr
from ragcaliper.review.columns import rating
from ragcaliper.samples.table import TEXTS, Table, name_key, text_column

EARLIEST = 1e8
"""A smaller time counts from the start of the experiment, not from 1970."""

_LARGEST = 1e100
_STEPS = dict.fromkeys(("day", "date", "天", "日"), DAY) | {"week": 7 * DAY, "周": 7 * DAY, "hour": 3600}
_SERIAL_OF_1970 = 25_569  # a spreadsheet counts days from 1900
_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日", "%d.%m.%Y", "%d %B %Y", "%B %d, %Y", "%d-%B-%Y")
# Those without a fraction come first, since polars reads them seven times as fast.
_CLOCKS = ["T%H:%M:%S", " %H:%M:%S", "T%H:%M:%SZ", "", " %H:%M", "T%H:%M", " %I:%M:%S %p", " %I:%M %p"]
_CLOCKS += [f"{mark}%H:%M:%S%.f{zone}" for mark in "T " for zone in ("", "%#z", " UTC")]


def texts(column: pl.Series) -> pl.Series:
    """Without outer spaces, and the same for 7 and 7.0."""
    if column.dtype == TEXTS:
        return text_column(column.name, column.to_list())
    text = column.cast(pl.String)
    if column.dtype == pl.String:
        return text.str.strip_chars().replace("", None)
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text


def holds_numbers(column: pl.Series) -> bool | None:
    """By most of its first values. None if it has none."""
    read, unread = 0, 0
    for cell in texts(column.drop_nulls().head(200)).drop_nulls():
        try:
            read += _number(cell) is not None
        except ValueError:
            unread += 1
    return read >= unread if read or unread else None


def numbers(table: Table, name: str) -> pl.Series:
    """Yes and no are 1 and 0. Anything else that is not a number or a blank is an error."""
    column = table.frame[name]
    column = texts(column) if column.dtype == TEXTS else column
    values = column.cast(pl.Float64, strict=False)
    odd = column.is_not_null() & ~values.is_between(-_LARGEST, _LARGEST).fill_null(False)
    if not odd.any():
        return values
    column, meanings = column.cast(pl.String), {}
    for cell in column.filter(odd).unique(maintain_order=True):
        try:
            meanings[cell] = _number(cell)
        except ValueError as error:
            raise table.error(column.index_of(cell) or 0, name, str(error)) from None
    return column.replace_strict(meanings, default=values, return_dtype=pl.Float64)


def _number(cell: str) -> float | None:
    value = rating(cell)
    if value and abs(value) > _LARGEST:
        raise ValueError(tr("this number is too large.", "数值过大。"))
    return value


def seconds(table: Table, name: str) -> pl.Series:
    """From dates, from Unix times in any unit, or from the number of a day or a week."""
    if not holds_numbers(table.frame[name].head(20)):
        return _dates(table, name)
    values = numbers(table, name)
    if values.is_between(19_700_101, 21_001_231).all():
        return _parsed(values.cast(pl.Int64).cast(pl.String), "%Y%m%d")
    if values.is_between(40_000, 60_000).all():
        return (values - _SERIAL_OF_1970) * DAY
    if (values < EARLIEST).all():
        return values * next((step for word, step in _STEPS.items() if word in name_key(name)), 1)
    while (values > 1e11).any():
        values /= 1000
    return values


def _dates(table: Table, name: str) -> pl.Series:
    text = texts(table.frame[name])
    times = text.clear(len(text)).cast(pl.Float64)
    while (left := text.is_not_null() & times.is_null()).any():
        at = left.index_of(True) or 0
        if (form := _form(text.slice(at, 1), text.filter(left))) is None:
            problem = tr(
                f"{text[at][:40]!r} is not a time, or its day and month could be swapped. "
                "Write it as 2026-03-01 14:30.",
                f"{text[at][:40]!r} 不是时间，或分不清日和月。请写成 2026-03-01 14:30。",
            ) + advice(
                "--column",
                "Or leave times unread with --column time=",
                "也可以用 --column time= 忽略时间列。",
            )
            raise table.error(at, name, problem)
        times = times.fill_null(_parsed(text.zip_with(left, text.clear(len(text))), form))
    return times


def _form(cell: pl.Series, others: pl.Series) -> str | None:
    """How `cell` is written. Whether the day or the month comes first must show in some other cell."""
    if form := _first_form(cell, _DAYS):
        return form
    fits = {}
    for day in ("%d/%m/%Y", "%m/%d/%Y"):
        if form := _first_form(cell, [day]):
            fits[form] = _parsed(others, form).count()
    best = [form for form, count in fits.items() if count == max(fits.values())]
    return best[0] if len(best) == 1 else None


def _first_form(cell: pl.Series, days: Sequence[str]) -> str | None:
    forms = (day + clock for day in days for clock in _CLOCKS)
    return next((form for form in forms if (_parsed(cell, form) > 0).any()), None)


def _parsed(text: pl.Series, form: str) -> pl.Series:
    return text.str.to_datetime(form, time_unit="ms", strict=False).dt.epoch("ms") / 1000
