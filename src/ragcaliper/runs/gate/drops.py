"""The checks against a baseline."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.report.changes import p_value, signed
from ragcaliper.results.checks import Check
from ragcaliper.results.comparison import ADVISORY
from ragcaliper.runs.compare.pairs import Pairs, Track
from ragcaliper.runs.gate.limits import worst_ids
from ragcaliper.runs.sheet import REFUSALS, ROUNDING, Sheet, metric_among
from ragcaliper.settings.gate import GateSettings
from ragcaliper.stats.change import Change
from ragcaliper.stats.intervals import Floats
from ragcaliper.stats.permutation import ALPHA, joint_test


class _View(NamedTuple):
    """A metric's gains, as scored or with so many owed scores taken as the worst."""

    metric: str
    gains: Floats
    charged: int


def tolerances(base: Sheet, settings: GateSettings) -> dict[str, float]:
    """The metrics to hold against the baseline, each with the drop that is let pass."""
    own = {metric_among(name, base.columns): value for name, value in settings.tolerances.items()}
    named = [metric_among(name, base.columns) for name in settings.metrics]
    if bare := [name for name in named if name not in own and not base.columns[name].span]:
        raise InputError(
            tr(
                f"{bare[0]} has no bounds, so it needs a tolerance of its own under [gate.tolerances].",
                f"{bare[0]} 没有上下界，需要在 [gate.tolerances] 中单独设置容差。",
            )
        )
    # Refusing more can be right, so the two kinds of wrong refusal stand in for refusal_rate.
    passed_over = {"refusal_rate", *ADVISORY}
    usual = [name for name, column in base.columns.items() if column.span and name not in passed_over]
    held = {}
    for name in [*(named or usual), *own, *(name for name in REFUSALS if name in base.columns)]:
        column = base.columns[name]
        if column.scored.any():
            held[name] = own.get(name, settings.tolerance * (column.span or 0))
        elif column.failed.any() or name in named:
            raise InputError(
                tr(
                    f"The baseline {base.info.title} has no score for {name}. Make a new baseline.",
                    f"基线 {base.info.title} 中没有 {name} 的分数，请重新生成基线。",
                )
            )
    return held


def check_drops(
    pairs: Pairs, tracks: Mapping[str, Track], held: Mapping[str, float], *, strict: bool
) -> Iterator[Check]:
    """One joint, one-sided test of all the metrics. Each is reported by the worse of its views."""
    views = [view for name, track in tracks.items() for view in _views(name, track)]
    found: dict[str, list[Check]] = {name: [] for name in held}
    if views:
        test = joint_test(np.column_stack([view.gains for view in views]), pairs.clusters, one_sided=True)
        for view, p in zip(views, test.p.tolist(), strict=True):
            found[view.metric].append(_check(pairs, view, held[view.metric], p, test.critical, strict=strict))
    for name, checks in found.items():
        detail = tr(
            "the baseline has scores, and the new run none to match", "基线有分数，新评测却没有可对照的分数"
        )
        absent = Check(kind="baseline", name=name, passed=False, detail=detail)
        yield min(checks, key=lambda check: (check.passed, check.p), default=absent)


def _views(metric: str, track: Track) -> Iterator[_View]:
    if np.isnan(track.differences).all():
        return
    yield _View(metric, track.differences * track.base.sign, 0)
    if track.lost.any():
        yield _View(metric, track.charged * track.base.sign, int((track.lost | track.gained).sum()))


def _check(pairs: Pairs, view: _View, tolerance: float, p: float, critical: float, *, strict: bool) -> Check:
    column, rows, units = pairs.base.columns[view.metric], ~np.isnan(view.gains), pairs.units
    change = Change.of(view.gains[rows], column.span, pairs.clusters_among(rows), wary=True)
    difference = change.interval.mean * column.sign + 0.0
    untestable = 2.0**-units > ALPHA  # no drop could be significant, so the tolerance alone decides
    worse = -change.interval.mean > tolerance + ROUNDING and (p <= ALPHA or untestable)
    at_most = max(-(change.interval.low or 0), 0)
    unproven = strict and at_most > tolerance + ROUNDING
    # To be caught, a drop must be significant and also seem larger than the tolerance.
    caught = max(change.detectable(critical), change.seen_beyond(tolerance))
    could_miss = tolerance if strict else min(caught, column.span or np.inf)
    if worse and untestable:
        outcome = tr(
            f"beyond the tolerance, and {units} independent samples are too few to call it noise",
            f"超出容差，而独立样本只有 {units} 个，不足以判为噪声",
        )
    elif worse:
        outcome = tr("worse than the baseline", "比基线差")
    elif unproven:
        outcome = tr(f"a drop of {at_most:.3f} is not ruled out", f"不能排除 {at_most:.3f} 的退步")
    else:
        outcome = tr(f"could miss a {could_miss:#.2g} drop", f"{could_miss:#.2g} 以内的退步可能漏检")
    detail = signed(difference) + tr(f", one-sided p {p_value(p)}; ", f"，单侧 p {p_value(p)}；") + outcome
    if count := view.charged:
        detail += tr(f" ({count:,} missing taken as the worst)", f"（{count:,} 个缺失的分数按最差计）")
    passed = not (worse or unproven)
    return Check(
        kind="baseline",
        name=view.metric,
        passed=passed,
        detail=detail,
        value=difference,
        limit=-tolerance * column.sign,
        p=p,
        could_miss=could_miss if passed else None,
        ids=() if passed else worst_ids(pairs.base.ids, view.gains),
    )
