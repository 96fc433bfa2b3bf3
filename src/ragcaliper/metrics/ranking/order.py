"""The rank of chosen documents among scored results, found without sorting the results.

The order is trec_eval's: by score in double precision, highest first, and then by id, last in byte order
first. Results have the columns `row` (the query's number), `document` and `score`.
"""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

_PAIR = ("row", "document")
_PART_LINES = 200_000
_SPREAD = np.uint64(0x9E37_79B9_7F4A_7C15)  # an odd factor that scatters small numbers over all 64 bits

Indexes = NDArray[np.uint32]


def drop_repeats(table: pl.DataFrame, value: str) -> pl.DataFrame:
    """Keep one line for each `row` and `document`: the first of those with the highest `value`."""
    ordered = _hashes(table)
    ordered.sort()
    repeated = pl.Series(ordered[1:][ordered[1:] == ordered[:-1]])
    if repeated.is_empty():
        return table
    suspects = table.with_row_index("line").filter(pl.Series(_hashes(table)).is_in(repeated.implode()))
    best_first = suspects.sort(value, descending=True, maintain_order=True)
    extra = best_first.filter(~pl.struct(_PAIR).is_first_distinct())["line"]
    return table.filter(~pl.int_range(pl.len(), dtype=pl.UInt32).is_in(extra.implode()))


def find_ranks(results: pl.DataFrame, wanted: pl.DataFrame) -> tuple[pl.Series, int]:
    """The rank of each `row` and `document` of `wanted`, and how many results were repeats.

    A rank counts from 1, and is null where the results lack the document. `wanted` must hold no repeat.
    """
    ranks = np.zeros(wanted.height, np.uint32)
    wanted_rows = wanted["row"].to_numpy()

    def rank_part(part: pl.DataFrame) -> int:
        distinct, rows = drop_repeats(part, "score"), part["row"].to_numpy()
        own = np.flatnonzero((wanted_rows >= rows.min()) & (wanted_rows <= rows.max()))
        items, found = _rank(distinct, wanted[own])
        ranks[own[items]] = found
        return part.height - distinct.height

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        repeats = sum(pool.map(rank_part, _parts(results)))
    return pl.Series("rank", ranks).replace(0, None), repeats


def _parts(results: pl.DataFrame) -> list[pl.DataFrame]:
    """The results in runs of whole queries, small enough for the processor's cache."""
    rows = results["row"].to_numpy()
    if not results["row"].is_sorted():
        queries_in_part = max(1, _PART_LINES * (int(rows.max()) + 1) // results.height)
        return results.with_columns(part=rows // queries_in_part).partition_by("part", include_key=False)
    starts = np.unique(np.searchsorted(rows, rows[::_PART_LINES])).tolist()
    return [results[start:end] for start, end in pairwise([*starts, results.height])]


def _rank(results: pl.DataFrame, wanted: pl.DataFrame) -> tuple[Indexes, NDArray[np.int64]]:
    """The lines of `wanted` that the results hold, and their ranks."""
    lines, items = _find_lines(results, wanted)
    keys = _coarse_keys(results)
    own = keys[lines]
    ordered = np.sort(keys)
    first = np.searchsorted(ordered, own)
    ahead = first - np.searchsorted(ordered, own >> 32 << 32)
    tied = (first + 1 < len(ordered)) & (ordered.take(first + 1, mode="clip") == own)
    if tied.any():
        ahead[tied] += _places_in_ties(results, keys, lines[tied])
    return items, ahead + 1


def _find_lines(results: pl.DataFrame, wanted: pl.DataFrame) -> tuple[Indexes, Indexes]:
    """The lines of the results that are wanted, in order, and the line of `wanted` that each one is.

    This is a join by sorted hashes, which is several times faster than one by a table of texts.
    """
    low = np.uint64((1 << max(results.height, wanted.height).bit_length()) - 1)
    theirs, ours = _sorted_hashes(results, low), _sorted_hashes(wanted, low)
    first = np.searchsorted(theirs, ours & ~low)
    counts = np.searchsorted(theirs, ours | low, side="right") - first
    places = np.repeat(first + counts - counts.cumsum(), counts) + np.arange(counts.sum())
    pairs = np.sort((theirs[places] & low) << 32 | np.repeat(ours & low, counts))
    lines, items = (pairs >> 32).astype(np.uint32), pairs.astype(np.uint32)
    # Different pairs can share a hash, so the texts have the last word.
    same_row, same_document = (results[name].gather(lines) == wanted[name].gather(items) for name in _PAIR)
    same = (same_row & same_document).to_numpy()
    return lines[same], items[same]


def _sorted_hashes(table: pl.DataFrame, low: np.uint64) -> NDArray[np.uint64]:
    """The hash of each line's pair, with the line's number in place of the `low` bits."""
    hashes = _hashes(table)
    hashes &= ~low
    hashes |= np.arange(table.height, dtype=np.uint32)
    hashes.sort()
    return hashes


def _hashes(table: pl.DataFrame) -> NDArray[np.uint64]:
    hashes: NDArray[np.uint64] = table["row"].to_numpy() * _SPREAD
    hashes ^= table["document"].hash().to_numpy()
    return hashes


def _coarse_keys(results: pl.DataFrame) -> NDArray[np.uint64]:
    """Integers in the order of query, then of falling score. Scores equal in single precision share one."""
    single = results["score"].cast(pl.Float32).to_numpy() + np.float32(0)  # the sum turns -0 into 0
    bits = single.view(np.int32)
    np.bitwise_xor(bits, 0x7FFF_FFFF, out=bits, where=bits >= 0)
    keys: NDArray[np.uint64] = np.left_shift(results["row"].to_numpy(), 32, dtype=np.uint64)
    keys |= bits.view(np.uint32)
    return keys


def _places_in_ties(results: pl.DataFrame, keys: NDArray[np.uint64], lines: Indexes) -> NDArray[np.int64]:
    """For each of `lines`, how many results with the same key come before it in the exact order."""
    rivals = pl.Series(keys).is_in(pl.Series(keys[lines]).implode()).arg_true()
    ties = results[rivals].with_columns(line=rivals, key=keys[rivals.to_numpy()])
    position = pl.int_range(pl.len())
    places = ties.sort("key", "score", "document", descending=True).select(
        "line", place=position - pl.when(pl.col("key").is_first_distinct()).then(position).forward_fill()
    )
    return pl.DataFrame({"line": lines}).join(places, on="line", maintain_order="left")["place"].to_numpy()
