"""The likeliest texts for each of many queries, from one pass over the texts.

`search.Index` reads every text word by word in Python. This works on whole columns with cruder keys, and is
for callers that examine the few texts it returns.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

_BATCH = 5_000
_POSTINGS = 20_000
"""The most that are read for one query, the rarest keys first. It keeps the work linear."""


def shortlist(queries: Sequence[str], texts: pl.Series, k: int) -> list[list[int]]:
    """For each query, the positions of at most `k` texts that share words with it, the best first."""
    if not queries or texts.is_empty():
        return [[] for _ in queries]
    asked = _keys(pl.Series(queries, dtype=pl.String), 0)
    parts, sizes = [], np.zeros(len(texts))
    for start in range(0, len(texts), _BATCH):
        keys = _keys(texts.slice(start, _BATCH), start)
        sizes += np.bincount(keys["at"].to_numpy(), minlength=len(texts))
        parts.append(keys.join(asked, on="key", how="semi"))
    postings = pl.concat(parts).sort("key", "at")
    spans = postings.with_row_index().group_by("key").agg(start=pl.col("index").min(), count=pl.len())
    wanted = asked.join(spans, on="key").sort("at", "count", "key").group_by("at").agg("start", "count")
    holders, lengths = postings["at"].to_numpy(), 1 + 0.4 * sizes / max(sizes.mean(), 1)
    found: list[list[int]] = [[] for _ in queries]
    for query, starts, counts in wanted.iter_rows():
        found[query] = _best(holders, starts, counts, lengths, k)
    return found


def _best(
    holders: NDArray[np.uint32], starts: list[int], counts: list[int], lengths: NDArray[np.float64], k: int
) -> list[int]:
    read = np.diff(np.minimum(np.cumsum(counts), _POSTINGS), prepend=0)
    texts = np.concatenate([holders[at : at + size] for at, size in zip(starts, read, strict=True) if size])
    distinct, places = np.unique(texts, return_inverse=True)
    rarity = np.log(1 + len(lengths) / np.array(counts))
    scores = np.bincount(places, np.repeat(rarity, read)) / lengths[distinct]
    top = np.flatnonzero(scores >= np.partition(scores, -min(k, len(scores)))[-min(k, len(scores))])
    best: list[int] = distinct[top[np.argsort(-scores[top], kind="stable")[:k]]].tolist()
    return best


def _keys(texts: pl.Series, offset: int) -> pl.DataFrame:
    """Each text's distinct numbers, beginnings of words, and pairs of Chinese characters, as hashes."""
    text = pl.col("text")
    words = text.str.extract_all(r"\p{Han}{2}|[0-9]+|[\p{L}&&\P{Han}]+")
    odd_pairs = text.str.replace_all(r"\P{Han}*\p{Han}(\p{Han}*)", " $1").str.extract_all(r"\p{Han}{2}")
    frame = texts.fill_null("").str.normalize("NFKC").str.to_lowercase().to_frame("text")
    return (
        frame.with_row_index("at", offset)
        .select("at", key=pl.concat_list(words, odd_pairs))
        .explode("key", empty_as_null=False)
        .select("at", pl.col("key").str.head(6).hash())
        .unique()
    )
