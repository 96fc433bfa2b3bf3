"""Where the bulky columns of a large file wait, so that its samples can be scored a batch at a time."""

import io
import tempfile
import weakref
from collections.abc import Iterator

import polars as pl

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.samples.sample import FIELDS


class Spool:
    """Batches of fields in a temporary file, which has no name and goes with this object."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._places: list[tuple[int, int, int]] = []
        self.names: set[str] = set()

    def add(self, batch: pl.DataFrame, height: int) -> None:
        """A batch without columns cannot tell its own `height`."""
        batch.write_ipc(packed := io.BytesIO(), compression="lz4")
        try:
            start = self._file.seek(0, io.SEEK_END)
            self._places.append((start, self._file.write(packed.getbuffer()), height))
            self._file.flush()
        except OSError as error:
            raise InputError(
                tr(
                    f"Cannot write to {tempfile.gettempdir()}: {error.strerror}. TMPDIR can name another.",
                    f"无法写入 {tempfile.gettempdir()}：{error.strerror}。可用 TMPDIR 指定其他位置。",
                )
            ) from None
        self.names |= set(batch.columns)

    def filter(self, keep: pl.Series) -> "Spool":
        kept = Spool()
        for batch in self.beside(keep.to_frame("keep")):
            if (rows := batch.filter("keep")).height:
                kept.add(rows.drop("keep"), rows.height)
        return kept

    def beside(self, outline: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """Each batch with its rows of `outline`. All have the same columns, fields before tags."""
        fields = [name for name in FIELDS if name in self.names or name in outline.columns]
        tags = [name for name in outline.columns if name not in FIELDS]
        position = 0
        for start, size, height in self._places:
            self._file.seek(start)
            bulk = pl.read_ipc(self._file.read(size))
            absent = [pl.lit(None, FIELDS[name]).alias(name) for name in self.names - set(bulk.columns)]
            yield outline.slice(position, height).with_columns(*bulk, *absent)[fields + tags]
            position += height
