"""A table whose filter, order and page are in the URL. `widgets.html` draws it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import polars as pl

from ragcaliper.report.wording import metric_title, slice_name
from ragcaliper.results.info import MetricInfo
from ragcaliper.results.summary import MetricSummary
from ragcaliper.web.visit import Visit

T = TypeVar("T")

_MOST_DIGITS = 9


class Column(NamedTuple):
    title: str
    key: str | None = None
    """The column to sort by, if any."""
    numeric: bool = False


class Table:
    """Reads `q`, `sort` (`-name` descends) and `page`.

    `take` applies them to a frame. For a query, use `search`, `key`, `descending`, `offset` and `size`,
    and set `total`. `more` says that there are rows beyond it.
    """

    def __init__(self, visit: Visit, columns: Sequence[Column], *, sort: str = "", size: int = 50) -> None:
        self.visit, self.columns, self.size = visit, columns, size
        query = visit.request.query_params
        asked, page = query.get("sort", ""), query.get("page", "")
        if any(asked.removeprefix("-") == column.key for column in columns):
            sort = asked
        self.key, self.descending = sort.removeprefix("-"), sort.startswith("-")
        self.search = query.get("q", "").strip()
        self.page = max(1, int(page)) if page.isdecimal() and len(page) <= _MOST_DIGITS else 1
        self.total, self.more = 0, False

    @property
    def offset(self) -> int:
        return (self.page - 1) * self.size

    @property
    def pages(self) -> int:
        return max(1, -(-self.total // self.size))

    def take(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows of this page. The search looks in every column of text, in any letter case."""
        if self.search:
            found = pl.col(pl.String).str.contains_any([self.search], ascii_case_insensitive=True)
            rows = rows.filter(pl.any_horizontal(False, found))
        self.total = rows.height
        self.page = min(self.page, self.pages)
        if not self.key:
            return rows.slice(self.offset, self.size)
        keys = pl.DataFrame({"key": rows[self.key]}).with_row_index().lazy()
        order = keys.sort("key", "index", descending=[self.descending, False], nulls_last=True)
        return rows[order.head(self.offset + self.size).collect()["index"][self.offset :]]

    def pick(self, things: Sequence[T], row_of: Callable[[T], dict[str, object]]) -> list[T]:
        """As `take`, for objects."""
        rows = pl.DataFrame(list(map(row_of, things)), infer_schema_length=None).with_row_index("_at")
        return [things[at] for at in self.take(rows)["_at"]] if things else []

    def link(self, **changes: object) -> str:
        """This table's URL with other values, back on its first page unless `page` is among them."""
        return self.visit.link(**{"page": None, **changes})


class Slice(NamedTuple):
    """A part of a run or of the traffic."""

    name: str | None
    size: int
    metrics: Mapping[str, MetricSummary]
    link: str


def metric_columns(metrics: Iterable[str]) -> list[Column]:
    return [Column(metric_title(name), name, True) for name in metrics]


def slice_table(
    visit: Visit, title: str, counted: str, slices: Sequence[Slice], metrics: Mapping[str, MetricInfo]
) -> tuple[Table, list[Slice], Mapping[str, MetricInfo]]:
    """The arguments of the macro `slices`: a row for each, with its size and its means."""

    def row_of(each: Slice) -> dict[str, object]:
        means = {name: each.metrics[name].mean if name in each.metrics else None for name in metrics}
        return {"_name": slice_name(each.name), "_size": each.size, **means}

    table = Table(visit, [Column(title, "_name"), Column(counted, "_size", True), *metric_columns(metrics)])
    return table, table.pick(slices, row_of), metrics
