"""The round of alert rules, and those among them that are about the monitor's own health."""

from ragcaliper.language import tr
from ragcaliper.monitor.budget import Budget
from ragcaliper.monitor.quality import check_quality
from ragcaliper.monitor.watch import Watch
from ragcaliper.settings import Settings
from ragcaliper.store import Store
from ragcaliper.store.queue import Queue
from ragcaliper.store.tallies import Tallies

_RECENT, _FEWEST_FAILURES = 50, 3


def check_rules(settings: Settings, store: Store) -> None:
    watch = Watch(settings, store)
    without_scores = watch.seconds_without("scored", "skipped", "failed")
    if without_scores is None:
        check_quality(watch)
        _check_failures(watch)
    _check_health(watch, without_scores)


def _check_failures(watch: Watch) -> None:
    lines = watch.traffic.page(limit=_RECENT).lines
    failed = [line.id for line in lines if line.state == "failed"]
    allowed = watch.limits.failures * len(lines)
    too_many = len(failed) > allowed and len(failed) >= _FEWEST_FAILURES
    if len(failed) <= allowed / 2:
        watch.close("failures")
    elif too_many and (newest := watch.traffic.find(failed[0])):
        # Not the error itself: it may quote a user, and alerts leave this machine.
        en, zh = ("application", "应用") if newest.case.sample.target_error else ("judge", "评审")
        watch.open(
            "failures",
            lambda: tr(
                f"{len(failed)} of the last {len(lines)} traces failed, the newest in the {en}.",
                f"最近 {len(lines)} 条链路中有 {len(failed)} 条失败，最新一条是{zh}出错。",
            ),
            traces=failed[:20],
        )


def _check_health(watch: Watch, without_scores: float | None) -> None:
    minutes, limit = watch.limits.silence_minutes, watch.settings.monitor.queue_limit
    waiting, spent = watch.traffic.waiting(), not Budget(watch.settings, watch.store).allows()
    without_traces = watch.seconds_without("received") if Tallies(watch.store).read(["received"]) else None
    watch.hold(
        "silence",
        0 < minutes * 60 < (without_traces or 0),
        lambda: tr(f"No trace has come in for {minutes:g} minutes.", f"已有 {minutes:g} 分钟没有收到链路。"),
    )
    watch.hold(
        "stalled",
        0 < minutes * 60 < min(without_scores or 0, Queue(watch.store).overdue()) and not spent,
        lambda: tr(
            f"Traces are waiting, and none has been scored for {minutes:g} minutes.",
            f"有链路在排队，但已有 {minutes:g} 分钟没有完成评分。",
        ),
    )
    watch.hold(
        "queue",
        waiting >= limit * (0.5 if "queue" in watch.active else 0.9),
        lambda: tr(
            f"{waiting:,} traces are waiting, and the queue holds {limit:,}. "
            "Lower the sample rate, or add workers.",
            f"已有 {waiting:,} 条链路在排队，上限为 {limit:,}。请降低采样率，或增加 worker。",
        ),
    )
    watch.hold(
        "budget",
        spent,
        lambda: tr(
            "Today's budget is spent. Until midnight UTC, traces are only counted.",
            "今日预算已用完。UTC 零点之前，链路只计数、不评分。",
        ),
    )
