"""Live traffic in a few numbers: overall, by segment and over time. No trace is read for it."""

import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from pydantic import TypeAdapter

from ragcaliper.results.info import MetricInfo
from ragcaliper.results.summary import MetricSummary
from ragcaliper.stats.intervals import interval_from_sums
from ragcaliper.store.notes import Notes
from ragcaliper.store.runs import Records
from ragcaliper.store.tallies import DAY, HOUR, MINUTES, Sums, Tallies

COUNTS = ("received", "picked", "rejected", "throttled", "scored", "skipped", "failed")
SATISFACTION = "satisfaction"
KEPT = {MINUTES: 2 * DAY, HOUR: 30 * DAY}
"""How long the finer sums are kept. Daily ones stay."""

METRICS = TypeAdapter(dict[str, MetricInfo])
_MOST_PERIODS = 200
_ENDINGS = ("", ":skipped", ":failed")


@dataclass(frozen=True)
class Rollup:
    counts: dict[str, int]
    """Traces by fate, under each of `COUNTS`. Only scored, skipped and failed ones have a segment."""
    metrics: dict[str, MetricSummary] = field(default_factory=dict)
    """Without percentiles or histogram. Users' feedback is `satisfaction`, which has no segment."""
    ruler: str | None = None
    """The newest ruler of the period. Scores by any other are left out, never pooled."""


class Rollups(Records):
    """A period runs until now. It is widened to whole steps of 5 minutes, an hour or a UTC day."""

    @cached_property
    def rulers(self) -> dict[str, dict[str, MetricInfo]]:
        """The metrics as each ruler measured them, the one in use last."""
        return {key: METRICS.validate_json(text) for key, text in Notes(self._store, "ruler").all().items()}

    @property
    def ruler(self) -> str:
        """The one in use. Empty until a trace has been judged."""
        return next(reversed(self.rulers), "")

    @property
    def metrics(self) -> dict[str, MetricInfo]:
        return self.rulers.get(self.ruler, {})

    def summary(self, since: datetime, segment: str | None = None) -> Rollup:
        return self._grouped("step", since, segment).popitem()[1]

    def segments(self, since: datetime) -> dict[str, Rollup]:
        """The busiest first. Traces without a segment are under ""."""
        found = sorted(self._grouped("segment", since).items(), key=lambda item: -item[1].counts["scored"])
        return {segment: each for segment, each in found if each.ruler}

    def series(self, since: datetime, segment: str | None = None) -> dict[datetime, Rollup]:
        """By the start of each step in which anything happened, in order."""
        found = sorted(self._grouped("start", since, segment).items())
        return {datetime.fromtimestamp(start, UTC): each for start, each in found if start}

    def _grouped(self, column: str, since: datetime, segment: str | None = None) -> dict[Any, Rollup]:
        """By the values of a column. Where nothing happened, there is one empty roll-up under 0."""
        metrics = {name for each in self.rulers.values() for name in each}
        names = [*COUNTS, SATISFACTION, *(name + ending for name in metrics for ending in _ENDINGS)]
        step, by = step_for(since), (column, "ruler")
        sums = Tallies(self._store).read(names, step, since.timestamp(), segment, by)
        groups: dict[Any, dict[tuple[str, str], Sums]] = defaultdict(dict)
        for (name, group, ruler), each in sums.items():
            groups[group][name, ruler] = each
        return {group: self._rollup(each) for group, each in (groups or {0: {}}).items()}

    def _rollup(self, sums: Mapping[tuple[str, str], Sums]) -> Rollup:
        counts = {count: sum(each.n for (name, _), each in sums.items() if name == count) for count in COUNTS}
        used = {ruler for _, ruler in sums}
        ruler = next((key for key in reversed(self.rulers) if key in used), None)
        metrics = {name: _summary(sums, name, ruler) for name in self.rulers[ruler]} if ruler else {}
        if (SATISFACTION, "") in sums:
            metrics[SATISFACTION] = _summary(sums, SATISFACTION, "")
        return Rollup(counts, metrics, ruler)


def step_for(since: datetime) -> int:
    """The seconds that one point of a series over this period stands for."""
    age = time.time() - since.timestamp()
    return next((step for step in KEPT if age <= step * _MOST_PERIODS), DAY)


def _summary(sums: Mapping[tuple[str, str], Sums], name: str, ruler: str) -> MetricSummary:
    scored, skipped, failed = (sums.get((name + ending, ruler), Sums()) for ending in _ENDINGS)
    summary = MetricSummary(scored=scored.n, skipped=skipped.n, failed=failed.n)
    if scored.n:
        found = interval_from_sums(*scored)
        summary.mean, summary.low, summary.high = found.mean, found.low, found.high
    return summary
