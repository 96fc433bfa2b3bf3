"""A table as a file or a program holds it, before its columns have a meaning."""

import json
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, time
from functools import lru_cache
from itertools import chain, islice
from types import NoneType
from typing import Any, Literal, Self, TypeVar

import polars as pl

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.samples.documents import as_document

BATCH_ROWS = 10_000
PIECE_BYTES = 48 << 20
"""A large file is read in pieces of about this size."""
MAX_COLUMNS = 2_000
TEXTS = pl.List(pl.String)

Unit = Literal["line", "row"]
Expects = Callable[[str], bool]
"""Whether a name is one of the columns that the caller looks for."""

_T = TypeVar("_T")
_EXACT_IN_FLOAT = 2**53


@dataclass(frozen=True)
class Table:
    """Named columns, and where each row came from.

    A column holds texts, integers, floats, booleans or lists of texts. Anything else, such as objects or a
    mix of kinds, is JSON text. Every cell of a CSV file or a workbook is text, and null where it is blank.
    """

    frame: pl.DataFrame
    source: str
    numbers: pl.Series
    """For each row, the number that its author's editor shows."""
    unit: Unit = "row"
    kind: Literal["csv", "excel", "typed"] = "typed"
    warnings: tuple[str, ...] = ()

    def where(self, index: int, column: str | None = None) -> str:
        """The place of the row at `index`, to start a message with."""
        return place(self.source, self.numbers[index], self.unit, column)

    def error(self, index: int, column: str | None, problem: str) -> InputError:
        return refusal(self.where(index, column), problem)

    def filter(self, keep: pl.Series) -> Self:
        return replace(self, frame=self.frame.filter(keep), numbers=self.numbers.filter(keep))

    def find(self, *names: str) -> str | None:
        """The column called by the first of `names` that is there, whatever its case and spacing."""
        columns = {name_key(column): column for column in reversed(self.frame.columns)}
        return next((columns[key] for key in map(name_key, names) if key in columns), None)

    def require(self, *names: str) -> str:
        """As `find`, but a missing column is an error."""
        if column := self.find(*names):
            return column
        raise InputError(missing_column(self.source, names[0], self.frame.columns))


def place(source: str, number: int, unit: Unit = "row", column: str | None = None) -> str:
    row = tr(f"{source}, {unit} {number}", f"{source} 第 {number} 行")
    return row if column is None else tr(f"{row}, column {column!r}", f"{row}的 {column!r} 列")


def refusal(where: str, problem: str) -> InputError:
    return InputError(where + tr(": ", "：") + problem)


def noted(where: str, what: str, rows: int) -> str:
    """A warning that names the first of the rows it is about."""
    more = tr(f" ({rows:,} such rows)", f"（共 {rows:,} 行）") if rows > 1 else ""
    return tr(f"{where}: {what}{more}.", f"{where}：{what}{more}。")


def missing_column(source: str, name: str, columns: Sequence[str]) -> str:
    found = ", ".join(repr(column[:40]) for column in columns[:30]) + (", …" if len(columns) > 30 else "")
    return tr(
        f"{source} has no column {name!r}. Its columns are {found}.",
        f"{source} 中没有 {name!r} 列。现有的列是 {found}。",
    )


def no_rows(source: str) -> InputError:
    return InputError(tr(f"{source} has no rows of data.", f"{source} 中没有数据行。"))


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """What `actualOutput`, `Actual Output` and `actual_output` have in common."""
    return re.sub(r"[\s_\-\u200b\ufeff]", "", unicodedata.normalize("NFKC", name)).casefold()


def check_width(source: str, width: int) -> None:
    if width > MAX_COLUMNS:
        raise InputError(
            tr(
                f"{source} has more than {MAX_COLUMNS:,} columns, the limit.",
                f"{source} 的列数超过了 {MAX_COLUMNS:,} 的上限。",
            )
        )


def batched(items: Iterable[_T]) -> Iterator[list[_T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, BATCH_ROWS)):
        yield batch


def is_missing(value: object) -> bool:
    """None, or what NumPy and pandas put in its place."""
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def plain(value: Any) -> Any:
    """A value of some library's own type, as the nearest thing that JSON has."""
    if is_missing(value):
        return None
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if value.__class__ is pl.Series:
        return value.to_list()
    if isinstance(value, str | int | float | list | dict):
        return value
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, tuple | set | frozenset):
        return list(value) if isinstance(value, tuple) else sorted(value, key=str)
    return as_document(value) or _described(value)


def _described(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    if isinstance(value, date | time):
        return str(value).removesuffix(" 00:00:00")
    return value.decode() if isinstance(value, bytes) else str(value)


_to_json = json.JSONEncoder(ensure_ascii=False, default=plain).encode


def as_text(value: Any) -> str | None:
    """Text as it is, a whole number without a fraction, and anything else as JSON."""
    if type(value) not in (str, list, dict):
        value = plain(value)
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer() and abs(value) < _EXACT_IN_FLOAT:
        return str(int(value))
    return _to_json(value)


def list_series(name: str, rows: Sequence[Sequence[Any] | None], inner: pl.DataType) -> pl.Series:
    """A column of lists. Cutting one flat column is several times faster than polars' own constructor."""
    flat = pl.Series(list(chain.from_iterable(filter(None, rows))), dtype=inner)
    sizes = pl.DataFrame({"size": [None if row is None else len(row) for row in rows]}, {"size": pl.Int64})
    size = pl.col("size")
    cut = pl.lit(flat.implode()).first().list.slice(size.cum_sum() - size, size)
    return sizes.select(pl.when(size.is_not_null()).then(cut).alias(name)).to_series()


def column_of(name: str, values: Sequence[Any]) -> pl.Series:
    """Python values as one of the kinds of column that a Table holds."""
    kinds = set(map(type, values)) - {NoneType}
    if not kinds <= {str, int, float, bool, list, dict} or float in kinds:
        values = [plain(value) for value in values]
        kinds = set(map(type, values)) - {NoneType}
    if kinds in (set(), {str}, {bool}, {float}):
        return pl.Series(name, values)
    if kinds <= {int, float} and all(abs(value) < _EXACT_IN_FLOAT for value in filter(None, values)):
        return pl.Series(name, values, dtype=pl.Float64 if float in kinds else pl.Int64)
    if kinds == {list} and set(map(type, chain.from_iterable(filter(None, values)))) <= {str}:
        return list_series(name, values, pl.String())
    return text_column(name, values)


def text_column(name: str, values: Iterable[Any]) -> pl.Series:
    return pl.Series(name, [as_text(value) for value in values], dtype=pl.String)


def stack(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Batches as one frame. A column whose kind differs between them becomes text."""
    kinds: dict[str, set[pl.DataType]] = {}
    for frame in frames:
        for name, dtype in frame.schema.items():
            kinds.setdefault(name, set()).update([] if dtype == pl.Null else [dtype])
    mixed = {name for name, found in kinds.items() if len(found) > 1 and found != {pl.Int64(), pl.Float64()}}
    alike = [f.with_columns(text_column(c.name, c.to_list()) for c in f if c.name in mixed) for f in frames]
    if not kinds:
        return pl.DataFrame(height=sum(frame.height for frame in frames))
    # polars would lose the rows of a frame with no column.
    blank = pl.Series(next(iter(kinds)), dtype=pl.Null)
    filled = [
        f if f.width else blank.clear(old.height).to_frame() for f, old in zip(alike, frames, strict=True)
    ]
    return pl.concat(filled, how="diagonal_relaxed")


def joined(pieces: Sequence[Table]) -> Table:
    """Consecutive pieces of one table, as one."""
    if len(pieces) == 1:
        return pieces[0]
    return replace(
        pieces[0],
        frame=stack([piece.frame for piece in pieces]),
        numbers=pl.concat(piece.numbers for piece in pieces),
        warnings=tuple(warning for piece in pieces for warning in piece.warnings),
    )


def gathered(blocks: Iterable[Table], size: float) -> Iterator[Table]:
    """Blocks of rows, joined into pieces of at least `size` bytes. There is always one piece."""
    held: list[Table] = []
    filled = 0.0
    for block in blocks:
        if filled >= size and block.frame.height:
            piece, held, filled = joined(held), [], 0
            yield piece
        held.append(block)
        items = sum(int(column.list.len().sum()) for column in block.frame if column.dtype == TEXTS)
        filled += block.frame.estimated_size() + 16 * items  # the estimate leaves out each item's view
    yield joined(held)
