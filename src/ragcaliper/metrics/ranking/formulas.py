"""The ranking measures, each a function of where the gold stands in every sample's ranking."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ragcaliper.settings.retrieval import RetrievalSettings

Values = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Gold:
    """The gold of `samples` samples as flat arrays, with an entry for each judged document."""

    samples: int
    row: NDArray[np.int64]
    """The entry's sample, in rising order."""
    grade: Values
    rank: Values
    """From 1; infinite if it was not retrieved."""
    credit: Values
    """How much gold the entry is the first to bring: 1 for an id, any count for a passage with evidence."""

    @classmethod
    def of(cls, entries: pl.DataFrame) -> Self:
        """From a table with a column for each array, and a row or more for each sample."""
        columns = (
            entries.drop("skipped")
            .filter(pl.col("grade") > 0)
            .select(
                pl.col("row").cast(pl.Int64),
                pl.col("grade", "credit").cast(pl.Float64),
                pl.col("rank").cast(pl.Float64).fill_null(np.inf),
            )
        )
        return cls(entries["row"][-1] + 1, **{column.name: column.to_numpy() for column in columns})

    def where(self, keep: NDArray[np.bool_]) -> Self:
        at = np.flatnonzero(keep)
        return type(self)(self.samples, self.row[at], self.grade[at], self.rank[at], self.credit[at])

    def total(self, values: Values | NDArray[np.bool_]) -> Values:
        """The sum of the entries' values for each sample."""
        return np.bincount(self.row, values, self.samples).astype(np.float64)

    def places(self, key: Values) -> Values:
        """The place, from 1, of each entry among those of its sample, by rising `key`."""
        distinct = np.unique(key)
        order = np.argsort(self.row * len(distinct) + np.searchsorted(distinct, key))
        counts = np.bincount(self.row, minlength=self.samples)
        places = np.empty(len(key))
        places[order] = np.arange(1, len(key) + 1) - (counts.cumsum() - counts)[self.row]
        return places


def precision(gold: Gold, k: float, settings: RetrievalSettings) -> Values:
    """Relevant results in the top k, over k, even if the list is shorter."""
    return gold.total(_relevant(gold, settings) & (gold.rank <= k)) / k


def recall(gold: Gold, k: float, settings: RetrievalSettings) -> Values:
    """The share of the gold that is in the top k."""
    credit = gold.credit * _relevant(gold, settings)
    return _ratio(gold.total(credit * (gold.rank <= k)), gold.total(credit))


def hit(gold: Gold, k: float, settings: RetrievalSettings) -> Values:
    """1 if the top k holds a relevant result."""
    return np.sign(precision(gold, k, settings))


def reciprocal_rank(gold: Gold, k: float, settings: RetrievalSettings) -> Values:
    """1 over the rank of the first relevant result in the top k."""
    best = np.zeros(gold.samples)
    np.maximum.at(best, gold.row, (_relevant(gold, settings) & (gold.rank <= k)) / gold.rank)
    return best


def average_precision(gold: Gold, k: float, settings: RetrievalSettings) -> Values:
    """The precision at each relevant result in the top k, summed, over the number of relevant documents."""
    counted = _relevant(gold, settings) & (gold.credit > 0)
    found = gold.where(counted & (gold.rank <= k))
    return _ratio(found.total(found.places(found.rank) / found.rank), gold.total(counted))


def ndcg(gold: Gold, k: float, settings: RetrievalSettings) -> Values:
    """The sum of gain / log2(rank + 1) in the top k, over the same for the best order of all the gold."""
    gold = gold.where(gold.credit > 0)
    gain = gold.grade
    if settings.gain == "exp":
        # 2^grade - 1, divided by 2^(the sample's top grade): the ratio is the same, and nothing overflows.
        top = np.zeros(gold.samples)
        np.maximum.at(top, gold.row, gain)
        gain = np.exp2(gain - top[gold.row]) * -np.expm1(-np.log(2) * gain)
    actual, ideal = (
        gold.total(gain * (rank <= k) / np.log2(rank + 1)) for rank in (gold.rank, gold.places(-gold.grade))
    )
    # The two sums add their terms in different orders, which can leave a perfect ranking a hair from 1.
    return np.round(_ratio(actual, ideal), 14)


Formula = Callable[[Gold, float, RetrievalSettings], Values]

FORMULAS: Mapping[str, Formula] = {
    "recall": recall,
    "precision": precision,
    "hit": hit,
    "mrr": reciprocal_rank,
    "map": average_precision,
    "ndcg": ndcg,
}


def _relevant(gold: Gold, settings: RetrievalSettings) -> NDArray[np.bool_]:
    return gold.grade >= (settings.min_grade or 0)


def _ratio(part: Values, whole: Values) -> Values:
    return np.divide(part, whole, out=np.zeros_like(part), where=whole > 0)
