"""A run's tables in the database, as batches of Parquet."""

import io
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl
import sqlalchemy as sa

from ragcaliper.errors import StoreError
from ragcaliper.language import tr
from ragcaliper.results.run import Part, Stored
from ragcaliper.store.database import Database
from ragcaliper.store.schema import batches

Parts = Mapping[Part, pl.DataFrame | Iterable[pl.DataFrame]]

_BATCH_BYTES = 16 << 20


def write_parts(connection: sa.Connection, run_id: str, first: int, parts: Parts) -> None:
    for part, given in parts.items():
        position = first
        for frame in [given] if isinstance(given, pl.DataFrame) else given:
            step = max(1, frame.height * _BATCH_BYTES // (int(frame.estimated_size()) + 1))
            for rows in frame.iter_slices(step):
                rows.write_parquet(parquet := io.BytesIO(), compression_level=1, statistics=False)
                row = {"run_id": run_id, "part": part, "position": position, "parquet": parquet.getvalue()}
                connection.execute(batches.insert(), row)
                position += rows.height


@dataclass(frozen=True)
class StoredParts(Stored):
    database: Database
    run_id: str

    def batches(self, part: Part, without: Collection[str] = ()) -> Iterator[pl.DataFrame]:
        for start in self._starts(part):
            yield self._batch(part, start).drop(without, strict=False).collect()

    def rows(self, part: Part, positions: Sequence[int]) -> pl.DataFrame:
        starts = self._starts(part)
        if starts.is_empty():
            raise self._gone()
        wanted = pl.Series("position", positions, pl.Int64).to_frame().with_row_index()
        wanted = wanted.with_columns(start=starts[starts.search_sorted(wanted["position"], "right") - 1])
        groups = wanted.partition_by("start")
        found = [
            self._batch(part, g["start"][0]).collect()[g["position"] - g["start"]].rechunk() for g in groups
        ]
        return pl.concat(found)[pl.concat(groups)["index"].arg_sort()]

    def _starts(self, part: Part) -> pl.Series:
        query = sa.select(batches.c.position).where(batches.c.run_id == self.run_id, batches.c.part == part)
        return pl.Series(self.database.column(query.order_by("position")), dtype=pl.Int64)

    def _batch(self, part: Part, start: int) -> pl.LazyFrame:
        here = (batches.c.run_id == self.run_id, batches.c.part == part, batches.c.position == start)
        parquet = self.database.value(sa.select(batches.c.parquet).where(*here))
        if parquet is None:
            raise self._gone()
        return pl.scan_parquet(parquet)

    def _gone(self) -> StoreError:
        return StoreError(tr(f"Run {self.run_id} has been deleted.", f"评测 {self.run_id} 已被删除。"))
