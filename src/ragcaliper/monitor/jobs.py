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


class Job(NamedTuple):
    name: str
    seconds: float
    work: Callable[[Store, Settings], Awaitable[object]]


async def check_alerts(store: Store, settings: Settings) -> None:
    await asyncio.to_thread(check_rules, settings, store)


async def deliver_alerts(store: Store, settings: Settings) -> None:
    await asyncio.to_thread(deliver, settings, store)


async def expire(store: Store, settings: Settings) -> None:
    await asyncio.to_thread(Queue(store).expire, time.time() - settings.monitor.retention_days * DAY)


async def check_drift(store: Store, settings: Settings) -> None:
    check, alerts = await drift_if_due(store, settings) or latest_checks(store).get("drift"), Alerts(store)
    if check and check.status == "ok":
        alerts.close("drift")
    elif check and check.status == "warning" and Notes(store, "drift").take_turn(str(check.at), math.inf):
        alerts.open("drift", "drift", lambda: check.summary)


JOBS = (
    Job("alerts", 10, check_alerts),
    Job("deliveries", 7, deliver_alerts),
    Job("retention", HOUR / 6, expire),
    Job("drift", HOUR, check_drift),
)
