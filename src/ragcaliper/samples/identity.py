"""What makes a sample the same sample in another run, and a dataset the same dataset."""

import hashlib
import io
from collections.abc import Iterable

import polars as pl

from ragcaliper.samples.table import BATCH_ROWS
from ragcaliper.samples.tags import SOURCE


def with_ids(samples: pl.DataFrame, digests: pl.Series | None = None) -> pl.DataFrame:
    """Give each sample without an id a hash of its question, history and user, and -2, -3 for its repeats."""
    if "id" not in samples.columns:
        samples = pl.DataFrame([pl.Series("id", dtype=pl.String).clear(samples.height), *samples])
    if not samples["id"].has_nulls():
        return samples
    given, digest = pl.col("id"), pl.col("digest")
    ids = samples.select("id", digest=digests_of(samples) if digests is None else digests).with_row_index()
    occurrence = pl.col("index").rank("ordinal").over(digest)
    made = pl.when(occurrence == 1).then(digest).otherwise(pl.format("{}-{}", digest, occurrence))
    return samples.with_columns(ids.select(given.fill_null(made)))


def digests_of(samples: pl.DataFrame) -> pl.Series:
    keys = samples.with_columns(id=_key(samples))["id"]
    digests = [
        hashlib.sha256(key).hexdigest()[:12]
        for start in range(0, len(keys), BATCH_ROWS)
        for key in keys.slice(start, BATCH_ROWS).cast(pl.Binary).to_list()
    ]
    return pl.Series(digests, dtype=pl.String)


def _key(samples: pl.DataFrame) -> pl.Expr:
    parts = dict.fromkeys(("question", "history", "user"), pl.lit(""))
    for name in parts.keys() & samples.columns:
        part = pl.col(name)
        if name == "history":
            message = pl.element().struct
            part = part.list.eval(message.field("role") + "\x1d" + message.field("content")).list.join("\x1e")
        parts[name] = part.str.strip_chars().str.replace_all("\r\n", "\n", literal=True).fill_null("")
    return pl.concat_str(parts.values(), separator="\x1f")


def version_of(samples: pl.DataFrame | Iterable[pl.DataFrame]) -> str:
    """A hash of the samples. The order of columns and other tools' scores do not count."""
    digest = hashlib.sha256()
    for frame in [samples] if isinstance(samples, pl.DataFrame) else samples:
        names = sorted(name for name in frame.columns if not name.startswith(SOURCE))
        for batch in frame[names].iter_slices(BATCH_ROWS):
            batch.write_ndjson(buffer := io.BytesIO())
            digest.update(buffer.getbuffer())
    return digest.hexdigest()[:12]
