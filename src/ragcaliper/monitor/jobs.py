"""Periodic work. However many servers and workers there are, one of them takes each turn."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from ragcaliper.calibration.checks import latest_checks
from ragcaliper.calibration.drift import drift_if_due
from ragcaliper.monitor.delivery import deliver
from ragcaliper.monitor.rules import check_rules
from ragcaliper.settings import Settings
from ragcaliper.store import Store
from ragcaliper.store.alerts import Alerts
from ragcaliper.store.notes import Notes
from ragcaliper.store.queue import Queue
from ragcaliper.store.tallies import DAY, HOUR

Work = Callable[[Store, Settings], Awaitable[object]]


class Job(NamedTuple):
    name: str
    seconds: float
    work: Work


def _in_thread(work: Callable[[Settings, Store], object]) -> Work:
    return lambda store, settings: asyncio.to_thread(work, settings, store)


def _expire(settings: Settings, store: Store) -> None:
    Queue(store).expire(time.time() - settings.monitor.retention_days * DAY)


async def _check_drift(store: Store, settings: Settings) -> None:
    check, alerts = await drift_if_due(store, settings) or latest_checks(store).get("drift"), Alerts(store)
    if check and check.status == "ok":
        alerts.close("drift")
    elif check and check.status == "warning" and Notes(store, "drift").take_turn(str(check.at), math.inf):
        alerts.open("drift", "drift", lambda: check.summary)


JOBS = (
    Job("alerts", 10, _in_thread(check_rules)),
    Job("deliveries", 7, _in_thread(deliver)),
    Job("retention", HOUR / 6, _in_thread(_expire)),
    Job("drift", HOUR, _check_drift),
)
