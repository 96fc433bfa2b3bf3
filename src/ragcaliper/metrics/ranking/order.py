"""The rank of chosen documents among scored results, found without sorting the results.

The order is trec_eval's: by score in double precision, highest first, and then by id, last in byte order
first. Results have the columns `row` (the query's number), `document` and `score`.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

_PAIR = ("row", "document")
_PAIR_HASH = pl.col("row").hash() ^ pl.col("document").hash()


def drop_repeats(table: pl.DataFrame, value: str) -> pl.DataFrame:
    """Keep one line for each `row` and `document`: the first of those with the highest `value`."""
    hashes = table.select(_PAIR_HASH).to_series()
    ordered = np.sort(hashes.to_numpy())
    repeated = pl.Series(ordered[1:][ordered[1:] == ordered[:-1]])
    if repeated.is_empty():
        return table
    suspects = table.with_row_index("line").filter(hashes.is_in(repeated.implode()))
    best_first = suspects.sort(value, descending=True, maintain_order=True)
    extra = best_first.filter(~pl.struct(_PAIR).is_first_distinct())["line"]
    return table.filter(~pl.int_range(pl.len(), dtype=extra.dtype).is_in(extra.implode()))


def find_ranks(results: pl.DataFrame, wanted: pl.DataFrame) -> pl.Series:
    """The rank, from 1, of each `row` and `document` of `wanted`; null where the results lack it.

    Neither table may hold a repeat.
    """
    ranks = pl.repeat(None, wanted.height, dtype=pl.UInt32, eager=True).alias("rank")
    found = _find_lines(results, wanted)
    if found.is_empty():
        return ranks
    lines = found["line"].to_numpy()
    keys = _coarse_keys(results)
    own = keys[lines]
    ordered = np.sort(keys)
    first = np.searchsorted(ordered, own)
    counts = np.bincount(results["row"].to_numpy())
    ahead = first - (counts.cumsum() - counts)[own >> 32]
    tied = (first + 1 < len(ordered)) & (ordered.take(first + 1, mode="clip") == own)
    if tied.any():
        ahead[tied] += _places_in_ties(results, keys, lines[tied])
    return ranks.scatter(found["item"], pl.Series(ahead + 1, dtype=pl.UInt32))


def _find_lines(results: pl.DataFrame, wanted: pl.DataFrame) -> pl.DataFrame:
    """Each `item` of `wanted` that the results hold, and its `line` there."""
    lines = results.lazy().select(hash=_PAIR_HASH).with_row_index("line")
    items = wanted.lazy().select(hash=_PAIR_HASH).with_row_index("item")
    # Joining hashes is much faster than joining texts. The texts of the few matches then confirm them.
    found = lines.join(items, on="hash", maintain_order="left", build_side="force_right").collect()
    same = [results[name].gather(found["line"]) == wanted[name].gather(found["item"]) for name in _PAIR]
    return found.filter(same)


def _coarse_keys(results: pl.DataFrame) -> NDArray[np.uint64]:
    """Integers in the order of query, then of falling score. Scores equal in single precision share one."""
    single = results["score"].cast(pl.Float32).to_numpy() + np.float32(0)  # the sum turns -0 into 0
    bits = single.view(np.int32)
    np.bitwise_xor(bits, 0x7FFF_FFFF, out=bits, where=bits >= 0)
    keys = np.left_shift(results["row"].to_numpy(), 32, dtype=np.uint64)
    keys |= bits.view(np.uint32)
    return keys


def _places_in_ties(
    results: pl.DataFrame, keys: NDArray[np.uint64], lines: NDArray[np.uint32]
) -> NDArray[np.int64]:
    """For each of `lines`, how many results with the same key come before it in the exact order."""
    rivals = pl.Series(keys).is_in(pl.Series(keys[lines]).implode()).arg_true()
    ties = results[rivals].with_columns(line=rivals, key=keys[rivals.to_numpy()])
    position = pl.int_range(pl.len())
    places = ties.sort("key", "score", "document", descending=True).select(
        "line", place=position - pl.when(pl.col("key").is_first_distinct()).then(position).forward_fill()
    )
    return pl.DataFrame({"line": lines}).join(places, on="line", maintain_order="left")["place"].to_numpy()
