"""When an alert opens, and when it has recovered."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ragcaliper.language import tr
from ragcaliper.monitor import detectors
from ragcaliper.monitor.budget import Budget
from ragcaliper.settings import Settings
from ragcaliper.stats.intervals import Floats, mean_interval
from ragcaliper.store import Store
from ragcaliper.store.alerts import Alerts
from ragcaliper.store.notes import Notes
from ragcaliper.store.queue import Queue
from ragcaliper.store.rollups import Rollups
from ragcaliper.store.schema_monitor import SORTABLE
from ragcaliper.store.tallies import Tallies
from ragcaliper.store.traffic import Filter, Traffic

FALLING = ("faithfulness", "answer_relevancy", "refusal_rate")
EVIDENCE, EVIDENCE_ELSEWHERE = 7.5, 10.5
"""What a fall needs: in overall faithfulness, and in each of the many other series."""

_LOOKED_AT = 10_000
_RECENT, _FEWEST = 200, 20
_RECENT_FAILURES = 50
_OF_SCORES = ("floor", "fall", "streak")


@dataclass(frozen=True)
class _Series:
    metric: str
    segment: str
    """Empty for all traffic."""
    values: Floats
    times: Floats

    @property
    def title(self) -> str:
        return self.metric + (
            tr(f" in segment {self.segment}", f"（分组 {self.segment}）") if self.segment else ""
        )

    def upright(self, values: Any) -> Any:
        """So that higher is better, or back again."""
        return 1 - values if self.metric == "refusal_rate" else values

    def key(self, kind: str) -> str:
        return f"{kind}:{self.metric}:{self.segment}"


class Rules:
    """One look at the traffic. Its memory is the database, so any process can take the next."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._limits, self._store = settings, settings.monitor.alerts, store
        self._alerts, self._traffic, self._notes = Alerts(store), Traffic(store), Notes(store, "watch")
        self._latest = {alert.key: alert for alert in reversed(self._alerts.recent(1_000))}
        self._open = {key: alert for key, alert in self._latest.items() if not alert.closed}
        self._marks = self._notes.all()

    def check(self) -> None:
        totals = {
            key[0]: sums.n
            for key, sums in Tallies(self._store).read(("received", "scored", "skipped", "failed")).items()
        }
        received = totals.pop("received", 0)
        without_traces, without_scores = (
            self._unchanged("received", received),
            self._unchanged("judged", sum(totals.values())),
        )
        if not without_scores and (ruler := next(reversed(Rollups(self._store).rulers), None)):
            self._check_scores(ruler)
            self._check_failures()
        self._check_health(without_traces if received else 0, without_scores)

    def _check_scores(self, ruler: str) -> None:
        for key, alert in self._open.items():
            if alert.kind in _OF_SCORES and alert.facts["ruler"] != ruler:  # its figures no longer compare
                self._alerts.close(key)
        rows = self._traffic.latest(ruler, _LOOKED_AT)
        times, segments = np.array([row.time for row in rows]), np.array([row.segment for row in rows])
        names = set(segments.tolist())
        for metric in SORTABLE:
            values = np.array([getattr(row, metric) for row in rows], float)
            for segment in {""} | (names if len(names) > 1 else set()):
                keep = ~np.isnan(values) & (segments == segment if segment else True)
                series = _Series(metric, segment, values[keep], times[keep])
                self._check_floor(series, ruler)
                self._check_fall(series, ruler)
        self._check_streak([row for row in rows if row.faithfulness is not None], ruler)

    def _check_floor(self, series: _Series, ruler: str) -> None:
        """It opens when the whole interval is beyond the limit, and recovers when the mean is within it."""
        floors: dict[Any, float] = self._limits.min
        ceilings: dict[Any, float] = self._limits.max
        floor, ceiling, key = (
            floors.get(series.metric, 0.0),
            ceilings.get(series.metric, 1.0),
            series.key("floor"),
        )
        if len(recent := series.values[-_RECENT:]) < _FEWEST or floor <= (mean := recent.mean()) <= ceiling:
            return self._close(key) if len(recent) >= _FEWEST else None
        found, under = mean_interval(recent), mean < floor
        if (found.high or 0) < floor or (found.low or 0) > ceiling:
            self._raise(
                key,
                lambda: tr(
                    f"{series.title} is {mean:.2f} over the last {len(recent)} traces, "
                    + (f"under its floor of {floor:g}." if under else f"over its ceiling of {ceiling:g}."),
                    f"{series.title} 在最近 {len(recent)} 条链路上为 {mean:.2f}，"
                    + (f"低于下限 {floor:g}。" if under else f"高于上限 {ceiling:g}。"),
                ),
                metric=series.metric,
                segment=series.segment,
                mean=found.mean,
                ruler=ruler,
            )
        return None

    def _check_fall(self, series: _Series, ruler: str) -> None:
        """It recovers against the baseline from before it, so a lasting fall never passes for normal."""
        key, size = series.key("fall"), self._limits.fall
        scores, earlier = series.upright(series.values), self._latest.get(key)
        if series.metric not in FALLING or not size:
            return
        if earlier and not earlier.closed:
            since = scores[series.times > earlier.facts["until"]][-_RECENT:]
            if (
                len(since) >= _RECENT // 2
                and since.mean() >= series.upright(earlier.facts["baseline"]) - size / 4
            ):
                self._close(key)
            return
        fresh = (
            int((series.times > earlier.closed.timestamp()).sum())
            if earlier and earlier.closed
            else len(scores)
        )
        fall = detectors.strongest_fall(scores, size, fresh)
        needed = EVIDENCE if (series.metric, series.segment) == ("faithfulness", "") else EVIDENCE_ELSEWHERE
        if fall and fall.evidence >= needed:
            was, now = series.upright(fall.baseline), series.upright(fall.mean)
            self._raise(
                key,
                lambda: tr(
                    f"{series.title} has gone from {was:.2f} to {now:.2f} over the last {fall.length} traces.",
                    f"{series.title} 在最近 {fall.length} 条链路上从 {was:.2f} 变为 {now:.2f}。",
                ),
                metric=series.metric,
                segment=series.segment,
                mean=now,
                baseline=was,
                ruler=ruler,
                until=float(series.times[-1]),
            )

    def _check_streak(self, rows: Sequence[Any], ruler: str) -> None:
        if not rows:
            return
        low = np.array([row.faithfulness < self._limits.low for row in rows])
        usual = low[: -detectors.WINDOW] if len(low) > 2 * detectors.WINDOW else low
        length = self._limits.streak or detectors.unlikely_streak(float(usual.mean()))
        inside = np.flatnonzero(detectors.in_streaks(low, length)).tolist()
        new = [rows[at].id for at in inside if at >= len(rows) - _LOOKED_AT // 5 and rows[at].flagged is None]
        if new:
            self._raise(
                "streak",
                lambda: tr(
                    f"{length} or more answers in a row have faithfulness under {self._limits.low:g}. "
                    "They are flagged for review.",
                    f"连续至少 {length} 条回答的 faithfulness 低于 {self._limits.low:g}，已标记为待复核。",
                ),
                metric="faithfulness",
                traces=new[:20],
                ruler=ruler,
            )
            self._traffic.flag(new)
        elif not inside or inside[-1] < len(rows) - _RECENT // 4:
            self._close("streak")

    def _check_failures(self) -> None:
        lines = self._traffic.page(Filter(), limit=_RECENT_FAILURES).lines
        failed = [line.id for line in lines if line.state == "failed"]
        if (
            len(failed) >= 3
            and len(failed) > self._limits.failures * len(lines)
            and (trace := self._traffic.find(failed[0]))
        ):
            # The application's own error may quote a user, and alerts leave this machine.
            en, zh = ("application", "应用") if trace.case.sample.target_error else ("judge", "评审")
            self._raise(
                "failures",
                lambda: tr(
                    f"{len(failed)} of the last {len(lines)} traces failed, the newest in the {en}.",
                    f"最近 {len(lines)} 条链路中有 {len(failed)} 条失败，最新一条是{zh}出错。",
                ),
                traces=failed[:20],
            )
        elif len(failed) <= self._limits.failures * len(lines) / 2:
            self._close("failures")

    def _check_health(self, without_traces: float, without_scores: float) -> None:
        minutes, limit = self._limits.silence_minutes, self._settings.monitor.queue_limit
        waiting, spent = self._traffic.waiting(), not Budget(self._settings, self._store).allows()
        overdue = time.time() - (Queue(self._store).due_since() or time.time())
        conditions: dict[str, tuple[bool, Callable[[], str]]] = {
            "silence": (
                0 < minutes * 60 < without_traces,
                lambda: tr(
                    f"No trace has come in for {minutes:g} minutes.", f"已有 {minutes:g} 分钟没有收到链路。"
                ),
            ),
            "stalled": (
                0 < minutes * 60 < min(without_scores, overdue) and not spent,
                lambda: tr(
                    f"Traces are waiting, and none has been scored for {minutes:g} minutes.",
                    f"有链路在排队，但已有 {minutes:g} 分钟没有完成评分。",
                ),
            ),
            "queue": (
                waiting >= limit * (0.5 if "queue" in self._open else 0.9),
                lambda: tr(
                    f"{waiting:,} traces are waiting, and the queue holds {limit:,}. "
                    "Lower the sample rate, or add workers.",
                    f"已有 {waiting:,} 条链路在排队，上限为 {limit:,}。请降低采样率，或增加 worker。",
                ),
            ),
            "budget": (
                spent,
                lambda: tr(
                    "Today's budget is spent. Until midnight UTC, traces are only counted.",
                    "今日预算已用完。UTC 零点之前，链路只计数、不评分。",
                ),
            ),
        }
        for key, (holds, message) in conditions.items():
            self._raise(key, message) if holds else self._close(key)

    def _unchanged(self, name: str, total: int) -> float:
        """For how many seconds a total has stood still; 0 if it has moved since the last look."""
        last, _, since = self._marks.get(name, "").partition(" ")
        if last == str(total):
            return max(time.time() - float(since), 1e-6)
        self._notes.put(name, f"{total} {time.time()}")
        return 0

    def _raise(self, key: str, message: Callable[[], str], **facts: Any) -> None:
        if key not in self._open:
            self._alerts.open(key, key.partition(":")[0], message, **facts)

    def _close(self, key: str) -> None:
        if key in self._open:
            self._alerts.close(key)
