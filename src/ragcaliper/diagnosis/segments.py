"""The ways to divide a run's samples: by type of question, by other tags, and by period."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from ragcaliper.report.wording import slice_name
from ragcaliper.results.run import Run, slicing_column
from ragcaliper.samples.table import name_key
from ragcaliper.samples.tags import slicing_tags

Where = dict[str, str | None]
"""A value for each of some tags. None stands for the untagged samples."""

_TYPE_NAMES = ("question_type", "query_type", "问题类型", "题型", "kind", "type", "类型", "category")
_MOST_VALUES = 200
_MOST_PERIODS = 31
_PERIODS = ("%Y-%m-%d", "%G-W%V", "%Y-%m", "%Y")


@dataclass(frozen=True)
class Segments:
    table: pl.DataFrame
    """A column of text for each tag that divides the samples."""
    question_type: str | None

    @classmethod
    def of(cls, run: Run, by: Sequence[str], question_type: str | None) -> Self:
        """By the tags in `by`, or else by the run's own and all that look like categories or times."""
        samples = run.outline
        tags = slicing_tags(samples)
        periods = pl.DataFrame([_periods(samples[tag]) for tag in tags])
        samples = samples.with_columns(periods)
        likely = [tag for tag in tags if samples[tag].n_unique() <= min(_MOST_VALUES, samples.height / 2)]
        usual = (tag for name in _TYPE_NAMES for tag in likely if name_key(tag).endswith(name_key(name)))
        kind = slicing_column(samples, question_type).name if question_type else next(usual, None)
        named = (slicing_column(samples, tag) for tag in filter(None, [kind, *(by or run.info.by + likely)]))
        columns = {column.name: column.cast(pl.String) for column in named if column.n_unique() > 1}
        return cls(pl.DataFrame(columns), kind if kind in columns else None)

    def groupings(self) -> list[tuple[str, ...]]:
        """Each tag alone, and each within the type of question."""
        tags, kind = self.table.columns, self.question_type
        return [(tag,) for tag in tags] + [(kind, tag) for tag in tags if kind and tag != kind]

    def rows(self, where: Where) -> pl.Series:
        inside = (self.table[tag].eq_missing(value) for tag, value in where.items())
        return self.table.select(pl.all_horizontal(inside)).to_series()


def place_name(where: Where) -> str:
    return ",".join(f"{tag}={slice_name(value)}" for tag, value in where.items())


def _periods(tag: pl.Series) -> pl.Series:
    """Times as the shortest periods of which there are not too many; any other tag as it is."""
    text = tag.cast(pl.String)
    if not text.str.contains(r"^\d{4}[-/]\d\d[-/]\d\d").all():
        return tag
    days = text.str.head(10).str.replace_all("/", "-").str.to_date("%Y-%m-%d", strict=False)
    if days.n_unique() == 1:
        return text.str.head(13) + ":00" if (text.str.len_chars() > 13).all() else text
    named = (days.dt.to_string(form) for form in _PERIODS)
    return next((each for each in named if each.n_unique() <= _MOST_PERIODS), tag)
