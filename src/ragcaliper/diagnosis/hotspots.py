"""The cells of family × question type × segment that fail more often than chance explains.

Each cell is set against all other samples by Fisher's exact test, with Bonferroni's correction for the number
of cells. Where samples share a user or a conversation, the counts shrink by the design effect first.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ragcaliper.diagnosis.causes import FAMILIES
from ragcaliper.diagnosis.segments import Segments, Where
from ragcaliper.runs.sheet import Mask
from ragcaliper.stats.intervals import Estimate
from ragcaliper.stats.permutation import ALPHA

_LEVEL = ALPHA / 2  # only an excess counts, which is one side of the usual test
_APART = 0.005
"""How clearly a type within a segment must differ from the rest of each, to be named in their place."""


@dataclass(frozen=True)
class Cell:
    family: str
    where: Where
    log_p: float
    inflation: float


class Search:
    def __init__(
        self, family: pl.Series, checked: Mask, segments: Segments, clusters: NDArray[np.integer] | None
    ) -> None:
        self._checked, self._segments, self._clusters = checked, segments, clusters
        self._failing = {name: family.eq_missing(name).to_numpy() for name in FAMILIES if name in family}
        self._log_factorial = np.concatenate([[0], np.log(np.arange(1, len(family) + 1)).cumsum()])

    def hotspots(self) -> list[tuple[Cell, float]]:
        """Each with its corrected p-value, the clearest first, unless an earlier one explains it."""
        cells = [cell for tags in self._segments.groupings() for cell in self._cells(tags)]
        limit = np.log(_LEVEL / max(len(cells), 1))
        unexplained, found = dict.fromkeys(self._failing, self._checked), []
        for cell in sorted((cell for cell in cells if cell.log_p <= limit), key=lambda cell: cell.log_p):
            parents = [self._rows({tag: value}) for tag, value in cell.where.items() if len(cell.where) > 1]
            apart = all(self._within(cell, parent) <= np.log(_APART) for parent in parents)
            if apart and self._within(cell, unexplained[cell.family]) <= limit:
                unexplained[cell.family] = unexplained[cell.family] & ~self._rows(cell.where)
                found.append((cell, float(np.exp(cell.log_p)) * len(cells)))
        return found

    def _cells(self, tags: tuple[str, ...]) -> Iterator[Cell]:
        table = self._segments.table[list(tags)].filter(self._checked)
        codes = table.to_struct().rank("dense").to_numpy() - 1
        _, firsts, sizes = np.unique(codes, return_index=True, return_counts=True)
        places = table[firsts].to_dicts()
        for family, failing in self._failing.items():
            values = failing[self._checked]
            counts = np.bincount(codes, values)
            inflation = self._inflation(values - (counts / sizes)[codes])
            for where, count, size in zip(places, counts, sizes, strict=True):
                log_p = self._log_tail(np.array([count, size, counts.sum(), len(codes)]) / inflation)
                yield Cell(family, where, log_p, inflation)

    def _inflation(self, residuals: NDArray[np.float64]) -> float:
        """How many times the variance grows because related samples fail together."""
        if self._clusters is None or not residuals.any():
            return 1.0
        together = Estimate.of(residuals, self._clusters[self._checked]).error
        return max(1.0, (together / Estimate.of(residuals).error) ** 2)

    def _rows(self, where: Where) -> Mask:
        return (self._segments.rows(where) & pl.Series(self._checked)).to_numpy()

    def _within(self, cell: Cell, among: Mask) -> float:
        inside, failing = self._rows(cell.where) & among, self._failing[cell.family] & among
        return self._log_tail(np.sum([inside & failing, inside, failing, among], axis=1) / cell.inflation)

    def _log_tail(self, counts: NDArray[np.float64]) -> float:
        """The log of the chance that a cell of this size holds this many of the failures, or more."""
        hits, size, failures, total = np.rint(counts).astype(int).tolist()
        if hits * total <= size * failures:
            return 0.0
        log = self._log_factorial
        more = np.arange(hits, min(size, failures) + 1)
        margins = log[size] + log[total - size] + log[failures] + log[total - failures] - log[total]
        tables = log[more] + log[size - more] + log[failures - more] + log[total - size - failures + more]
        return float(np.logaddexp.reduce(margins - tables))
