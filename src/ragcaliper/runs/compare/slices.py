"""The slices that moved. A steady mean can hide one that collapsed."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ragcaliper.results.comparison import SliceChange, Verdict
from ragcaliper.results.run import Run, slicing_column
from ragcaliper.runs.compare.pairs import Pairs, Track
from ragcaliper.samples.tags import slicing_tags
from ragcaliper.stats.permutation import ALPHA, joint_test

_MOST_VALUES = 50
_MOST_SLICES = 200
_FEWEST_UNITS = 6  # with fewer samples changed, no two-sided p-value reaches ALPHA
_SUSPECT_DROP, _SUSPECT_P = 0.1, 0.25  # a large drop that is not yet significant is still worth a look
_ORDER = ("worse", "better", "inconclusive")


def verdict_of(gain: float, p: float) -> Verdict:
    return "inconclusive" if p > ALPHA or not gain else "better" if gain > 0 else "worse"


def moved_slices(
    pairs: Pairs, tracks: Mapping[str, Track], by: Sequence[str], rivals: int = 1
) -> list[SliceChange]:
    """Each slice gets a joint test of its metrics, and Holm's correction runs over the slices.

    Slices too quiet to be significant do not count against the others. `rivals` counts the runs compared.
    """
    bounded = {name: track for name, track in tracks.items() if track.base.span}
    slices = list(_slices(pairs, by))
    if not bounded or not slices:
        return []
    matrix = np.column_stack([track.differences for track in bounded.values()])
    tested = [
        (tag, value, rows, joint_test(matrix[rows], pairs.clusters_among(rows)))
        for tag, value, rows in slices
    ]
    remaining, floor = sum(test.units >= _FEWEST_UNITS for *_, test in tested), 0.0
    found = []
    for tag, value, rows, test in sorted(tested, key=lambda each: each[-1].p.min()):
        corrected = np.clip(test.p * max(remaining, 1) * rivals, floor, 1)
        remaining, floor = remaining - (test.units >= _FEWEST_UNITS), corrected.min()
        changes = [
            _change(tag, value, name, track, rows, float(p))
            for (name, track), alone, p in zip(bounded.items(), test.p, corrected, strict=True)
            if alone <= _SUSPECT_P
        ]
        notable = [(rank, each) for each, gain in changes if (rank := _rank(each, gain))]
        found += sorted(notable, key=lambda each: each[0])[:1]
    return [change for _, change in sorted(found, key=lambda each: each[0])]


def _change(
    tag: str, value: str | None, metric: str, track: Track, rows: NDArray[np.uint32], p: float
) -> tuple[SliceChange, float]:
    """The change, and its gain as a share of the metric's range."""
    rows = rows[~np.isnan(track.differences[rows])]
    base, new = float(track.base.values[rows].mean()), float(track.new.values[rows].mean())
    gain = (new - base) * track.base.sign / (track.base.span or 1)
    numbers = {"base": base, "new": new, "difference": new - base, "p": p}
    verdict = verdict_of(gain, p)
    return SliceChange(tag=tag, value=value, metric=metric, pairs=len(rows), verdict=verdict, **numbers), gain


def _rank(change: SliceChange, gain: float) -> tuple[int, float] | None:
    if change.verdict == "inconclusive" and gain > -_SUSPECT_DROP:
        return None
    return _ORDER.index(change.verdict), -abs(gain)


def _slices(pairs: Pairs, by: Sequence[str]) -> Iterator[tuple[str, str | None, NDArray[np.uint32]]]:
    """Each tag and value, with its rows among the base's."""
    samples = pairs.run.outline
    columns = [slicing_column(samples, tag) for tag in by] or [
        samples[tag] for tag in _likely_tags(pairs.run)
    ]
    for column in columns:
        frame = pl.DataFrame({"value": column.cast(pl.String).gather(pairs.positions)}).with_row_index("rows")
        groups = frame.filter(pl.Series(pairs.paired)).group_by("value", maintain_order=True).agg("rows")
        for value, rows in zip(groups["value"], groups["rows"], strict=True):
            yield column.name, value, rows.to_numpy()


def _likely_tags(run: Run) -> list[str]:
    """The run's own --by, then the tags that look like categories, the coarsest first."""
    samples, chosen = run.outline, list(run.info.by)
    tags = [tag for tag in slicing_tags(samples) if tag not in chosen]
    counts = {tag: samples[tag].n_unique() for tag in tags}
    room = _MOST_SLICES
    for tag in sorted(counts, key=counts.__getitem__):
        if 1 < counts[tag] <= min(_MOST_VALUES, room, samples.height / 2):
            chosen.append(tag)
            room -= counts[tag]
    return chosen
