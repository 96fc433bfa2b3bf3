"""The columns that are not fields, typed alike whatever the format they came in."""

from collections.abc import Callable, Sequence

import polars as pl

from ragcaliper.samples.literals import parse_literal
from ragcaliper.samples.sample import FIELDS, tag_names
from ragcaliper.samples.table import BATCH_ROWS, TEXTS, column_of, stack, text_column

SOURCE = "source."
"""Marks a tag that would otherwise be taken for one of our metrics or fields."""

_MAX_KEYS = 50
# A number only if nothing is lost by it: 007, 3.10 and a 19-digit order number are names.
_NUMBER = r"^-?(0|[1-9][0-9]{0,14})(\.0|\.[0-9]*[1-9])?(e-[0-9]+)?$"


def spread_objects(column: pl.Series) -> list[pl.Series]:
    """A column of objects as one column a key, `metadata.topic`; any other column as it is."""
    if column.dtype != pl.String or not column.str.starts_with("{").all() or column.is_null().all():
        return [column]
    batches, keys = [], dict[str, None]()
    for start in range(0, len(column), BATCH_ROWS):
        try:
            cells = [parse_literal(cell or "{}") for cell in column.slice(start, BATCH_ROWS)]
        except ValueError:
            return [column]
        objects = [cell for cell in cells if isinstance(cell, dict)]
        keys |= {key: None for cell in objects for key in cell}
        if len(objects) < len(cells) or len(keys) > _MAX_KEYS:
            return [column]
        parts = [column_of(f"{column.name}.{key}", [cell.get(key) for cell in objects]) for key in keys]
        batches.append(pl.DataFrame(parts or None, height=len(cells)))
    return stack(batches).get_columns()


def read_tags(columns: Sequence[pl.Series], is_metric: Callable[[str], bool]) -> list[pl.Series]:
    tags: dict[str, pl.Series] = {}
    # Shortest name first, so that `faithfulness` moves an older `source.faithfulness` aside.
    for column in sorted(columns, key=lambda column: len(column.name)):
        name, is_score = column.name, is_metric(column.name.replace(SOURCE, ""))
        while name in FIELDS or name in tags or is_metric(name):
            name = SOURCE + name
        tags[name] = _typed(column, is_score).alias(column.name)
    order = {column.name: position for position, column in enumerate(columns)}
    kept = sorted(tags.items(), key=lambda item: order[item[1].name])
    return [tag.alias(name) for name, tag in kept if tag.null_count() < len(tag)]


def _typed(column: pl.Series, is_score: bool) -> pl.Series:
    if column.dtype == TEXTS:
        return text_column(column.name, column.to_list())
    if column.dtype == pl.String:
        column = column.str.normalize("NFC").str.strip_chars().replace("", None)
        if column.str.contains("^(?i:true|false)$").all():
            return column.str.to_lowercase() == "true"
        numbers = column.cast(pl.Float64, strict=False)
        if column.str.contains(_NUMBER).all() or (is_score and numbers.null_count() == column.null_count()):
            column = numbers
    if not column.dtype.is_numeric():
        return column
    numbers = column.cast(pl.Float64)
    numbers = numbers.set(~numbers.is_finite().fill_null(True), None)
    if is_score or not (numbers == numbers.round()).all():
        return numbers
    return numbers.cast(pl.Int64) if (numbers.abs() < 1e15).all() else column.cast(pl.String)


def slicing_tags(samples: pl.DataFrame) -> list[str]:
    """The tags to slice by unasked: not scores from elsewhere, nor a gold set's bookkeeping."""
    return [tag for tag in tag_names(samples) if not tag.startswith(SOURCE) and tag != "needs_review"]
