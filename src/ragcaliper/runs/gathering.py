"""Samples that arrive a batch at a time, from an application or a stored run, as a dataset of any size."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from ragcaliper.results.run import Run
from ragcaliper.samples.reader import Dataset
from ragcaliper.samples.sample import BULKY_FIELDS
from ragcaliper.samples.spool import Spool
from ragcaliper.samples.table import PIECE_BYTES


class Gathering:
    """Past the size at which a file is streamed, the bulky fields go to a spool as a file's do."""

    def __init__(self) -> None:
        self._held: list[pl.DataFrame] = []
        self._outlines: list[pl.DataFrame] = []
        self._spool: Spool | None = None

    def add(self, samples: pl.DataFrame) -> None:
        if sum(each.estimated_size() for each in self._held) >= PIECE_BYTES:
            self._spill()
        self._held.append(samples)

    def into(self, dataset: Dataset) -> Dataset:
        """The dataset with all that was added in place of its own samples."""
        if self._spool:
            self._spill()
        return replace(
            dataset, samples=pl.concat(self._outlines or self._held, how="diagonal"), spool=self._spool
        )

    def _spill(self) -> None:
        piece, self._held = pl.concat(self._held, how="diagonal"), []
        self._spool = self._spool or Spool()
        bulky = [each.name for each in piece if each.name in BULKY_FIELDS and each.count()]
        self._spool.add(piece.select(bulky), piece.height)
        self._outlines.append(piece.drop(BULKY_FIELDS, strict=False))


def dataset_of(run: Run) -> Dataset:
    """A run's samples with their answers, to be judged again."""
    info, gathering = run.info, Gathering()
    for samples in run.scan("samples"):
        gathering.add(samples)
    return gathering.into(Dataset(pl.DataFrame(), info.source, info.mapping, info.data_version))


def stretches(dataset: Dataset, most: int) -> Iterator[tuple[range, pl.DataFrame]]:
    """The samples in order, at most so many at once, with their positions."""
    positions = range(0)
    for batch in dataset.batches():
        for samples in batch.iter_slices(most):
            positions = range(positions.stop, positions.stop + samples.height)
            yield positions, samples
