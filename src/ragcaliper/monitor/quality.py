"""Alerts on the scores: a floor, a fall, and a streak of low ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ragcaliper.language import tr
from ragcaliper.monitor import detectors
from ragcaliper.monitor.watch import Watch
from ragcaliper.stats.intervals import Estimate, Floats, mean_interval
from ragcaliper.store.rollups import Rollups
from ragcaliper.store.schema_monitor import SORTABLE

EVIDENCE, EVIDENCE_ELSEWHERE = 7.5, 10.5
"""What a fall needs: in overall faithfulness, and in each of the many other series."""

_FALLING = ("faithfulness", "answer_relevancy", "refusal_rate")
_LOOKED_AT = 10_000
_RECENT, _FEWEST, _FEWEST_TO_RECOVER = 200, 20, 100
_NEWEST_STREAKS, _CALM = 2_000, 50


@dataclass(frozen=True)
class _Series:
    metric: Any
    segment: str
    """Empty for all traffic."""
    ruler: str
    values: Floats
    times: Floats

    @property
    def title(self) -> str:
        where = tr(f" in segment {self.segment}", f"（分组 {self.segment}）")
        return f"{self.metric}{where if self.segment else ''}"

    @property
    def facts(self) -> dict[str, Any]:
        return {"metric": self.metric, "segment": self.segment, "ruler": self.ruler}

    def upright(self, values: Any) -> Any:
        """So that higher is better, or back again."""
        return 1 - values if self.metric == "refusal_rate" else values

    def key(self, kind: str) -> str:
        return f"{kind}:{self.metric}:{self.segment}"


def check_quality(watch: Watch) -> None:
    if not (ruler := Rollups(watch.store).ruler):
        return
    for alert in list(watch.active.values()):
        if alert.facts.get("ruler", ruler) != ruler:  # its figures no longer compare
            watch.close(alert.key)
    rows = watch.traffic.latest(ruler, _LOOKED_AT)
    times, segments = np.array([row.time for row in rows]), np.array([row.segment for row in rows])
    names = set(segments.tolist())
    if len(names) == 1:  # it is all the traffic, and is watched apart only until its own alerts recover
        names &= {alert.facts.get("segment") for alert in watch.active.values()}
    for metric in SORTABLE:
        values = np.array([getattr(row, metric) for row in rows], float)
        for segment in {"", *names}:
            keep = ~np.isnan(values) & (segments == segment if segment else True)
            series = _Series(metric, segment, ruler, values[keep], times[keep])
            if len(series.values) >= _FEWEST:
                _check_floor(watch, series)
            if metric in _FALLING and watch.limits.fall:
                (_check_recovery if series.key("fall") in watch.active else _check_fall)(watch, series)
    if judged := [row for row in rows if row.faithfulness is not None]:
        _check_streak(watch, judged, ruler)


def _check_floor(watch: Watch, series: _Series) -> None:
    """It opens when the whole interval is beyond the limit, and recovers when the mean is within it."""
    floor, ceiling = watch.limits.min.get(series.metric, 0.0), watch.limits.max.get(series.metric, 1.0)
    recent = series.values[-_RECENT:]
    found = mean_interval(recent)

    def message() -> str:
        under = tr(f"under its floor of {floor:g}.", f"低于下限 {floor:g}。")
        over = tr(f"over its ceiling of {ceiling:g}.", f"高于上限 {ceiling:g}。")
        return tr(
            f"{series.title} is {found.mean:.2f} over the last {len(recent)} traces, ",
            f"{series.title} 在最近 {len(recent)} 条链路上为 {found.mean:.2f}，",
        ) + (under if found.mean < floor else over)

    if floor <= found.mean <= ceiling:
        watch.close(series.key("floor"))
    elif (found.high or 0) < floor or (found.low or 0) > ceiling:
        watch.open(series.key("floor"), message, mean=found.mean, **series.facts)


def _check_fall(watch: Watch, series: _Series) -> None:
    earlier = watch.latest.get(series.key("fall"))
    since = earlier.closed.timestamp() if earlier and earlier.closed else 0
    unexplained = int((series.times > since).sum())
    fall = detectors.strongest_fall(series.upright(series.values), watch.limits.fall, unexplained)
    needed = EVIDENCE if (series.metric, series.segment) == ("faithfulness", "") else EVIDENCE_ELSEWHERE
    if fall and fall.evidence >= needed:
        was, now, length = series.upright(fall.baseline), series.upright(fall.mean), fall.length
        watch.open(
            series.key("fall"),
            lambda: tr(
                f"{series.title} has gone from {was:.2f} to {now:.2f} over the last {length} traces.",
                f"{series.title} 在最近 {length} 条链路上从 {was:.2f} 变为 {now:.2f}。",
            ),
            mean=now,
            baseline=was,
            until=float(series.times[-1]),
            **series.facts,
        )


def _check_recovery(watch: Watch, series: _Series) -> None:
    """Against the baseline from before the fall, so that a lasting one never passes for normal."""
    facts, size = watch.active[series.key("fall")].facts, watch.limits.fall
    later = series.upright(series.values[series.times > facts["until"]][-_RECENT:])
    if len(later) >= _FEWEST_TO_RECOVER:
        found = Estimate.of(later)
        gap = series.upright(facts["baseline"]) - found.mean
        if gap <= size / 4 and gap + 3 * found.error < size:
            watch.close(series.key("fall"))


def _check_streak(watch: Watch, rows: Sequence[Any], ruler: str) -> None:
    limit = watch.limits.low
    low = np.array([row.faithfulness < limit for row in rows])
    usual = low[: -detectors.WINDOW] if len(low) > 2 * detectors.WINDOW else low
    length = watch.limits.streak or detectors.unlikely_streak(float(usual.mean()))
    inside = np.flatnonzero(detectors.in_streaks(low, length)).tolist()
    new = [rows[at].id for at in inside if at >= len(rows) - _NEWEST_STREAKS and rows[at].flagged is None]
    if new:
        watch.open(
            "streak",
            lambda: tr(
                f"{length} or more answers in a row have faithfulness under {limit:g}. "
                "They are flagged for review.",
                f"连续至少 {length} 条回答的 faithfulness 低于 {limit:g}，已标记为待复核。",
            ),
            metric="faithfulness",
            traces=new[:20],
            ruler=ruler,
        )
        watch.traffic.flag(new)
    elif not inside or inside[-1] < len(rows) - _CALM:
        watch.close("streak")
