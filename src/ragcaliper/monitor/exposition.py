"""The monitor for Prometheus. All comes from the database, so every server gives the same counts."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric, SummaryMetricFamily

from ragcaliper.calibration.checks import latest_checks
from ragcaliper.monitor.budget import Budget
from ragcaliper.settings import Settings
from ragcaliper.store import Store
from ragcaliper.store.alerts import Alerts
from ragcaliper.store.queue import Queue
from ragcaliper.store.rollups import SATISFACTION, Rollups
from ragcaliper.store.tallies import Tallies
from ragcaliper.store.traffic import Traffic

_COUNTERS = {
    "received": ("traces_received", "Traces taken in, picked or not."),
    "picked": ("traces_picked", "Traces stored to be scored."),
    "scored": ("traces_scored", "Traces scored."),
    "skipped": ("traces_skipped", "Traces with nothing to score."),
    "failed": ("traces_failed", "Traces in which the judge or the application failed."),
    "rejected": ("rejected", "Spans and samples that could not be read."),
    "throttled": ("throttled", "Requests refused because the queue was full."),
}


def collect(settings: Settings, store: Store) -> list[Metric]:
    return [*_counts(store), *_scores(store), *_room(settings, store), *_alerts(store), *_judge_checks(store)]


def _counts(store: Store) -> Iterator[Metric]:
    totals = Tallies(store).totals([*_COUNTERS, SATISFACTION, "spent:tokens", "spent:cost"])
    for key, (name, words) in _COUNTERS.items():
        yield CounterMetricFamily(f"ragcaliper_{name}", words, totals[key].n)
    for unit in ("tokens", "cost"):
        spent = totals[f"spent:{unit}"].total
        yield CounterMetricFamily(f"ragcaliper_judge_{unit}", f"The LLM judge's {unit} on traces.", spent)
    said = totals[SATISFACTION]
    yield SummaryMetricFamily("ragcaliper_satisfaction", "Users' feedback, from 0 to 1.", said.n, said.total)


def _scores(store: Store) -> Iterator[Metric]:
    rollups, labels = Rollups(store), ["metric", "segment"]
    sums = SummaryMetricFamily("ragcaliper_score", "Scores by the ruler in use.", labels=[*labels, "ruler"])
    for key, each in Tallies(store).read(rollups.metrics, by=("segment", "ruler")).items():
        if key[-1] == rollups.ruler:
            sums.add_metric(key, each.n, each.total)
    means = GaugeMetricFamily("ragcaliper_score_mean", "The mean of the last hour.", labels=labels)
    for segment, rollup in rollups.segments(datetime.now(UTC) - timedelta(hours=1)).items():
        for metric, summary in rollup.metrics.items():
            if summary.mean is not None and metric != SATISFACTION:
                means.add_metric([metric, segment], summary.mean)
    yield from (sums, means)


def _room(settings: Settings, store: Store) -> Iterator[Metric]:
    waiting, overdue, budget = Traffic(store).waiting(), Queue(store).overdue(), Budget(settings, store)
    yield GaugeMetricFamily("ragcaliper_queue_traces", "Traces waiting to be scored.", waiting)
    yield GaugeMetricFamily("ragcaliper_queue_wait_seconds", "How long the first has been due.", overdue)
    yield GaugeMetricFamily("ragcaliper_queue_limit", "The queue's capacity.", settings.monitor.queue_limit)
    shares = {unit: used / budget.limits[unit] for unit, used in budget.used().items()}
    yield _gauge("budget_used_ratio", "The share of today's budget that is spent.", "unit", shares)


def _alerts(store: Store) -> Iterator[Metric]:
    alerts = Alerts(store)
    yield _gauge("alerts_open", "Open alerts.", "kind", Counter(each.kind for each in alerts.active()))
    oldest_first = sorted(alerts.recent(), key=lambda alert: alert.number)
    tried = (each for alert in oldest_first for each in alert.deliveries if each.attempts)
    failing = {each.channel: each.error is not None for each in tried}
    yield _gauge("channel_failing", "Whether a channel's latest delivery failed.", "channel", failing)


def _judge_checks(store: Store) -> Iterator[Metric]:
    checks = latest_checks(store).items()
    values = {kind: each.value for kind, each in checks if each.value is not None}
    warnings = {kind: each.status == "warning" for kind, each in checks}
    times = {kind: each.at.timestamp() for kind, each in checks}
    yield _gauge("judge_check_value", "The headline figure of each check on the judge.", "check", values)
    yield _gauge("judge_check_warning", "Whether it warns.", "check", warnings)
    yield _gauge("judge_check_timestamp_seconds", "When it last ran.", "check", times)


def _gauge(name: str, words: str, label: str, values: Mapping[Any, float]) -> Metric:
    family = GaugeMetricFamily(f"ragcaliper_{name}", words, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
