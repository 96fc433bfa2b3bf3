"""A table whose filter, order and page are in the URL. `widgets.html` draws it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import polars as pl

from ragcaliper.web.visit import Visit

T = TypeVar("T")

_MOST_DIGITS = 9


class Column(NamedTuple):
    title: str
    key: str | None = None
    """The column to sort by, if any."""
    numeric: bool = False


class Table:
    """Reads `q`, `sort` (`-name` descends) and `page`, each after `prefix` where a page has two tables.

    `take` applies them to a frame. For a query, use `search`, `key`, `descending`, `offset` and `size`,
    and set `total`. `more` says that there are rows beyond it or, without a total, beyond this page.
    """

    def __init__(
        self, visit: Visit, columns: Sequence[Column], *, sort: str = "", size: int = 50, prefix: str = ""
    ) -> None:
        self.visit, self.columns, self.size, self.prefix = visit, columns, size, prefix
        query = visit.request.query_params
        asked, page = query.get(prefix + "sort", ""), query.get(prefix + "page", "")
        if any(asked.removeprefix("-") == column.key for column in columns):
            sort = asked
        self.key, self.descending = sort.removeprefix("-"), sort.startswith("-")
        self.search = query.get(prefix + "q", "").strip()
        self.page = max(1, int(page)) if page.isdecimal() and len(page) <= _MOST_DIGITS else 1
        self.total: int | None = None
        self.more = False

    @property
    def offset(self) -> int:
        return (self.page - 1) * self.size

    @property
    def pages(self) -> int:
        return self.page + self.more if self.total is None else max(1, -(-self.total // self.size))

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
        return self.visit.link(**{self.prefix + k: v for k, v in {"page": None, **changes}.items()})
