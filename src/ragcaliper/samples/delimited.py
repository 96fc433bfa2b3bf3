"""CSV and TSV, with whichever separator explains the top of the file."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice, zip_longest
from pathlib import Path

import polars as pl

from ragcaliper import files
from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.samples import regular
from ragcaliper.samples.grids import HEAD_ROWS, count_known, filled, header_index, under_header
from ragcaliper.samples.table import (
    Expects,
    Table,
    batched,
    check_width,
    gathered,
    no_rows,
    noted,
    place,
    refusal,
)

_SEPARATORS = ",\t;|"
_HEAD_LINES = 200


def read_delimited(path: Path, encoding: str | None, expects: Expects, size: float) -> Iterator[Table]:
    csv.field_size_limit(max(csv.field_size_limit(), files.MAX_LINE_BYTES))
    blocks = files.line_blocks(files.utf8_chunks(path, encoding), path)
    first = next(blocks, b"")
    head = list(islice(_lines([first]), _HEAD_LINES))
    lengths = [len(line.encode()) for line in head]
    if head and (hint := re.fullmatch(r'"?sep=([^"\w\r\n ])"?[,\s]*', head[0])):  # Excel's own convention
        separator, head[0] = hint[1], "\n"
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _fit(head, candidate, expects))
    top = _top_rows(head, separator)
    if not any(map(filled, top)):
        raise no_rows(str(path))
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    *_, header = islice(reader, header_index(top, expects) + 1)
    check_width(str(path), len(header))
    spaced = separator != "\t" and f"{separator} " in head[reader.line_num - 1]  # typed as `a, b, c`
    body = _Body(str(path), separator, len(header), reader.line_num + 1, spaced)
    for grid in gathered(body.read(chain([first[sum(lengths[: reader.line_num]) :]], blocks)), size):
        table = under_header(grid, header)
        yield replace(table, warnings=body.warnings(table.numbers))


def _lines(blocks: Iterable[bytes]) -> Iterator[str]:
    for block in blocks:
        yield from io.TextIOWrapper(io.BytesIO(block), "utf-8", newline="")


def _top_rows(head: list[str], separator: str) -> list[list[str]]:
    return list(islice(csv.reader(head, delimiter=separator, skipinitialspace=True), HEAD_ROWS))


def _fit(head: list[str], separator: str, expects: Expects) -> tuple[int, float, int]:
    """How well a separator explains the top of a file: known names, then rows as wide as the header."""
    rows = [row for row in _top_rows(head, separator) if filled(row)]
    if not rows:
        return 0, 0, 0
    header, *body = rows[header_index(rows, expects) :]
    even = (1 + sum(len(row) == len(header) for row in body)) / (1 + len(body))
    return count_known(header, expects), even + (len(header) > 1), len(header)


class _Body:
    """The rows under the header, each with the line that it starts on."""

    def __init__(self, source: str, separator: str, width: int, line: int, spaced: bool) -> None:
        self._source, self._separator, self._width, self._line = source, separator, width, line
        self._spaced = spaced
        self._schema = dict.fromkeys(map(str, range(width)), pl.String)
        self._short_lines: list[int] = []

    def read(self, blocks: Iterator[bytes]) -> Iterator[Table]:
        yield self._table(pl.DataFrame(schema=self._schema), pl.Series(dtype=pl.Int64))
        rest = b""
        for block in blocks:
            rest += block
            end = _end_of_rows(rest)
            if self._spaced or (frame := regular.delimited(rest[:end], self._separator, self._width)) is None:
                break
            breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
            lines = frame.select(breaks.cast(pl.Int64) + 1).to_series()
            yield self._table(frame, lines.cum_sum() - lines + self._line)
            self._line, rest = self._line + int(lines.sum()), rest[end:]
        for batch in batched(self._rows(_lines(chain([rest], blocks)))):
            padded = zip_longest(range(self._width), *(row[: self._width] for _, row in batch))
            frame = pl.DataFrame([column[1:] for column in padded], self._schema, orient="col")
            yield self._table(frame, pl.Series([number for number, _ in batch]))

    def _table(self, frame: pl.DataFrame, numbers: pl.Series) -> Table:
        return Table(frame, self._source, numbers, "line", "csv")

    def _rows(self, lines: Iterator[str]) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(lines, delimiter=self._separator, strict=True, skipinitialspace=self._spaced)
        number = self._line
        try:
            for row in reader:
                if len(row) > self._width and filled(row[self._width :]):
                    raise self._too_wide(number, len(row))
                if len(row) < self._width and filled(row):
                    self._short_lines.append(number)
                if any(row):
                    yield number, row
                number = self._line + reader.line_num
        except csv.Error as error:
            problem = tr(
                "a cell's quotation marks do not match. "
                "Put the whole cell in quotation marks, and double those inside it.",
                "单元格的引号不配对。请用引号括起整个单元格，并把其中的引号写成两个。",
            )
            raise refusal(place(self._source, number, "line"), problem) from error

    def _too_wide(self, line: int, cells: int) -> InputError:
        problem = tr(
            f"{cells} cells under a header of {self._width}. "
            "Put quotation marks around a cell that holds the separator.",
            f"有 {cells} 个单元格，而表头只有 {self._width} 列。含有分隔符的单元格请用引号括起来。",
        )
        return refusal(place(self._source, line, "line"), problem)

    def warnings(self, numbers: pl.Series) -> tuple[str, ...]:
        """About the rows that start on these lines."""
        if (short := numbers.filter(numbers.is_in(self._short_lines))).is_empty():
            return ()
        what = tr("fewer cells than the header has; the rest are blank", "单元格比表头少，缺的按空白处理")
        return (noted(place(self._source, short[0], "line"), what, len(short)),)


def _end_of_rows(block: bytes) -> int:
    """The last line end that is not inside quotation marks."""
    end, quotes = len(block), block.count(b'"')
    while quotes % 2:
        start = block.rfind(b"\n", 0, end - 1) + 1
        end, quotes = start, quotes - block.count(b'"', start, end)
    return end
