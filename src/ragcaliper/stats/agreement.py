"""Agreement beyond chance: Cohen's and Fleiss's kappa, and Krippendorff's alpha.

Each is 1 - observed disagreement / disagreement expected by chance, and is None where chance expects none.
Items are given as a count of each pattern of labels, and a label is its category's index.

The 95% interval is a Bayesian bootstrap of the items. Half an item of agreement and half of disagreement are
added to each draw, as in Jeffreys's interval, so that ten items in full agreement do not give [1, 1].
"""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from ragcaliper.stats.intervals import Floats, Interval

Patterns = Mapping[tuple[int, ...], int]
Level = Literal["nominal", "ordinal", "interval"]

_DRAWS = 2_000
_MOST_WEIGHTS = 10_000_000


def cohen_kappa(pairs: Patterns, categories: int, power: int = 0) -> Interval | None:
    """`power` 0 is unweighted, and 1 and 2 weigh a miss by its steps linearly and quadratically."""
    first, second = np.array(list(pairs)).T
    distance, one_hot = _distances(np.arange(categories, dtype=float), power), np.eye(categories)
    return _coefficient(pairs, distance[first, second], one_hot[first], one_hot[second], distance)


def fleiss_kappa(items: Patterns, categories: int) -> Interval | None:
    """Every item has the same number of labels, two or more."""
    return _pooled(items, np.arange(categories, dtype=float), "nominal", paired_with_itself=True)


def krippendorff_alpha(items: Patterns, values: Floats, level: Level = "nominal") -> Interval | None:
    """Every item has two or more labels. `values` has one for each category, in rising order."""
    return _pooled(items, values, level, paired_with_itself=False)


def _pooled(items: Patterns, values: Floats, level: Level, *, paired_with_itself: bool) -> Interval | None:
    counts = np.array([np.bincount(labels, minlength=len(values)) for labels in items], float)
    totals = np.array(list(items.values())) @ counts
    places = totals.cumsum() - totals / 2 if level == "ordinal" else values
    distance = _distances(places, 0 if level == "nominal" else 2)
    observed = ((counts @ distance) * counts).sum(axis=1) / (counts.sum(axis=1) - 1)
    shrink = 1 if paired_with_itself else 1 - 1 / totals.sum()
    return _coefficient(items, observed * shrink, counts, counts, distance)


def _distances(places: Floats, power: int) -> Floats:
    gaps = np.abs(places[:, None] - places)
    return np.where(gaps > 0, gaps**power, 0.0)


def _coefficient(
    patterns: Patterns, observed: Floats, left: Floats, right: Floats, distance: Floats
) -> Interval | None:
    """For each pattern, `observed` is its disagreement, and `left` and `right` its labels on each side."""
    repeats, sizes = np.array(list(patterns.values()), float), left.sum(axis=1)

    def by_chance(weights: Floats, costs: Floats) -> Floats:
        return np.asarray(
            ((weights @ left @ costs) * (weights @ right)).sum(axis=-1) / (weights @ sizes) ** 2
        )

    expected = float(by_chance(repeats, distance))
    if expected == 0:
        return None
    value = float(1 - repeats @ observed / (repeats @ sizes) / expected)
    if repeats.sum() < 2:
        return Interval(value, None, None)

    random, draws = np.random.default_rng(0), min(_DRAWS, max(200, _MOST_WEIGHTS // len(repeats)))
    weights = random.gamma(repeats, size=(draws, len(repeats)))
    agreeing, missing = random.gamma(0.5, size=(2, draws)) * np.average(sizes, weights=repeats)
    miss = by_chance(repeats, distance**2) / expected
    total = weights @ sizes + agreeing + missing
    seen = (weights @ observed + missing * miss) / total
    chance = (by_chance(weights, distance) * (total - missing) + missing * miss) / total
    low, high = np.quantile(1 - seen / chance, [0.025, 0.975]).tolist()
    return Interval(value, min(max(low, -1), value), max(high, value))
