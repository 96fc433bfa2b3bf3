"""The monitor for Prometheus. All comes from the database, so every server gives the same counts."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric, SummaryMetricFamily

from ragcaliper.calibration.checks import latest_checks
from ragcaliper.monitor.budget import Budget
from ragcaliper.settings import Settings
from ragcaliper.store import Store
from ragcaliper.store.alerts import Alerts
from ragcaliper.store.queue import Queue
from ragcaliper.store.rollups import SATISFACTION, Rollups
from ragcaliper.store.tallies import Sums, Tallies
from ragcaliper.store.traffic import Traffic

Source = Callable[[Store], Iterable[Metric]]

_COUNTERS = {
    "received": ("traces_received", "Traces taken in, picked or not."),
    "picked": ("traces_picked", "Traces stored to be scored."),
    "scored": ("traces_scored", "Traces scored."),
    "skipped": ("traces_skipped", "Traces with nothing to score."),
    "failed": ("traces_failed", "Traces in which the judge or the application failed."),
    "rejected": ("rejected", "Spans and samples that could not be read."),
    "throttled": ("throttled", "Requests refused because the queue was full."),
}


def gauge(name: str, words: str, label: str, values: Iterable[tuple[str, float]]) -> Metric:
    family = GaugeMetricFamily(f"ragcaliper_{name}", words, labels=[label])
    for key, value in values:
        family.add_metric([key], value)
    return family


def counts(store: Store) -> Iterator[Metric]:
    totals = Tallies(store).read([*_COUNTERS, SATISFACTION, "spent:tokens", "spent:cost"])
    for key, (name, words) in _COUNTERS.items():
        yield CounterMetricFamily(f"ragcaliper_{name}", words, totals.get((key,), Sums()).n)
    for unit in ("tokens", "cost"):
        spent = totals.get((f"spent:{unit}",), Sums()).total
        yield CounterMetricFamily(f"ragcaliper_judge_{unit}", f"The LLM judge's {unit} on traces.", spent)
    said = totals.get((SATISFACTION,), Sums())
    yield SummaryMetricFamily("ragcaliper_satisfaction", "Users' feedback, from 0 to 1.", said.n, said.total)


def scores(store: Store) -> Iterator[Metric]:
    rollups = Rollups(store)
    ruler = next(reversed(rollups.rulers), None)
    sums = SummaryMetricFamily(
        "ragcaliper_score", "Scores by the ruler in use.", labels=["metric", "segment", "ruler"]
    )
    for key, each in Tallies(store).read(rollups.metrics, by=("segment", "ruler")).items():
        if key[-1] == ruler:
            sums.add_metric([*map(str, key)], each.n, each.total)
    means = GaugeMetricFamily(
        "ragcaliper_score_mean", "The mean of the last hour.", labels=["metric", "segment"]
    )
    for segment, rollup in rollups.segments(datetime.now(UTC) - timedelta(hours=1)).items():
        for metric, summary in rollup.metrics.items():
            if summary.mean is not None and metric != SATISFACTION:
                means.add_metric([metric, segment], summary.mean)
    yield from (sums, means)


def health(store: Store) -> Iterator[Metric]:
    waited = Queue(store).overdue()
    yield GaugeMetricFamily(
        "ragcaliper_queue_traces", "Traces waiting to be scored.", Traffic(store).waiting()
    )
    yield GaugeMetricFamily(
        "ragcaliper_queue_wait_seconds", "How long the first of them has been due.", waited
    )
    alerts = Alerts(store).recent()
    yield gauge(
        "alerts_open",
        "Open alerts.",
        "kind",
        Counter(each.kind for each in alerts if not each.closed).items(),
    )
    last = {
        each.channel: each
        for alert in sorted(alerts, key=lambda a: a.number)
        for each in alert.deliveries
        if each.attempts
    }
    failing = ((name, float(each.error is not None)) for name, each in last.items())
    yield gauge("channel_failing", "Whether a channel's latest delivery failed.", "channel", failing)


def judge_checks(store: Store) -> Iterator[Metric]:
    checks = latest_checks(store).items()
    values = ((kind, each.value) for kind, each in checks if each.value is not None)
    warnings = ((kind, float(each.status == "warning")) for kind, each in checks)
    times = ((kind, each.at.timestamp()) for kind, each in checks)
    yield gauge("judge_check_value", "The headline figure of each check on the judge.", "check", values)
    yield gauge("judge_check_warning", "Whether it warns.", "check", warnings)
    yield gauge("judge_check_timestamp_seconds", "When it last ran.", "check", times)


def limits(settings: Settings) -> Source:
    def collect(store: Store) -> Iterator[Metric]:
        budget = Budget(settings, store)
        shares = ((unit, used / budget.limits[unit]) for unit, used in budget.used().items())
        yield gauge("budget_used_ratio", "The share of today's budget that is spent.", "unit", shares)
        yield GaugeMetricFamily(
            "ragcaliper_queue_limit", "The queue's capacity.", settings.monitor.queue_limit
        )

    return collect


SOURCES: tuple[Source, ...] = (counts, scores, health, judge_checks)
