"""A rate of failures that may rise in no category, as attacks may succeed more often in none."""

from collections.abc import Iterator

import numpy as np

from ragcaliper.language import tr
from ragcaliper.results.checks import Check
from ragcaliper.runs.compare.pairs import Pairs, Track
from ragcaliper.runs.gate.limits import worst_ids
from ragcaliper.runs.sheet import ROUNDING


def check_categories(pairs: Pairs, metric: str, tag: str, track: Track, tolerance: float) -> Iterator[Check]:
    """A rise of `tolerance` or more blocks, however few the cases. One that is no longer decided failed.

    It is taken on the baseline's cases and also with the new ones, so that adding easy cases hides nothing.
    """
    categories = pairs.run.outline.get_column(tag, default=None)
    if categories is None:
        return
    before = np.full(len(categories), np.nan)
    before[pairs.positions[pairs.paired]] = track.base.values[pairs.paired]
    now = pairs.new.columns[metric].values
    now = np.where(np.isnan(now) & ~np.isnan(before), 1, now)
    for category in categories.filter(~np.isnan(now)).drop_nulls().unique(maintain_order=True):
        rows = categories.eq_missing(category).to_numpy() & ~np.isnan(now)
        known = rows & ~np.isnan(before)
        old = float(before[known].mean()) if known.any() else 0.0
        new = float(max(now[each].mean() for each in (rows, known) if each.any()))
        passed = new - old < max(tolerance - ROUNDING, ROUNDING)
        worse = np.where(rows, np.nan_to_num(before) - now, np.nan)
        yield Check(
            kind="baseline",
            name=f"{metric}[{tag}={category}]",
            passed=passed,
            detail=f"{old:.1%} → {new:.1%}"
            + tr(f"; a rise of {tolerance:.1%} blocks", f"；上升 {tolerance:.1%} 即拦截"),
            value=new - old,
            limit=tolerance,
            ids=() if passed else worst_ids(pairs.new.ids, worse),
        )
