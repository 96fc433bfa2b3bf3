"""`ragcaliper worker` and `ragcaliper traffic`."""

import signal
from contextlib import suppress

from cyclopts import App

from ragcaliper.blocking import wait_for
from ragcaliper.cli.options import FAILED_CHECK, Judging, Output
from ragcaliper.errors import InputError
from ragcaliper.extras import require
from ragcaliper.language import tr
from ragcaliper.report.terminal import note
from ragcaliper.results.run import slicing_column
from ragcaliper.settings import load_settings

traffic = App(name="traffic")


def worker(*, judging: Judging = Judging()) -> None:
    """Score the traces that a server has queued in the same database. Any number may run."""
    for module in ("prometheus_client", "opentelemetry.proto"):
        require(module, "server")
    from ragcaliper.monitor.service import Monitor
    from ragcaliper.store import Store

    settings = load_settings(**judging.settings())
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    with suppress(KeyboardInterrupt), Store(settings) as store:
        monitor = Monitor(settings, store)
        note(tr("Scoring traces. Ctrl-C stops.", "正在为链路打分，按 Ctrl-C 停止。"), "")
        wait_for(monitor.work())


@traffic.default
@traffic.command
def show(
    *,
    days: float = 1,
    segment: str | None = None,
    flagged: bool = False,
    limit: int = 50_000,
    output: Output = Output(),
) -> int:
    """Summarise the newest judged traces as a run, or export them.

    Args:
        days: How far back to look.
        segment: Only this segment.
        flagged: Only those flagged for review.
        limit: At most so many traces.
    """
    from ragcaliper.monitor.views import load_traffic

    output.check()
    result = load_traffic(days, segment=segment, flagged=flagged, limit=limit)
    result.info.by = [slicing_column(result.samples, tag).name for tag in output.tags or ()]
    return output.deliver(result)


@traffic.command
def test_alerts() -> int:
    """Send a test message to each channel in `[monitor.channels]`. Exits 1 if any fails."""
    from ragcaliper.monitor.delivery import try_channels

    if not (errors := try_channels(load_settings())):
        raise InputError(
            tr("No channel is set in [monitor.channels].", "[monitor.channels] 中还没有配置通知渠道。")
        )
    for name, error in errors.items():
        note(f"{name}: {error or tr('sent', '已发送')}", "red" if error else "green")
    return FAILED_CHECK if any(errors.values()) else 0
