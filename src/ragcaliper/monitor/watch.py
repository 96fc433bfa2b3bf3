"""One look at the traffic. Its memory is the database, so any process can take the next."""

import time
from collections.abc import Callable
from typing import Any

from ragcaliper.settings import Settings
from ragcaliper.store import Store
from ragcaliper.store.alerts import Alerts
from ragcaliper.store.notes import Notes
from ragcaliper.store.tallies import Tallies
from ragcaliper.store.traffic import Traffic


class Watch:
    def __init__(self, settings: Settings, store: Store) -> None:
        self.settings, self.limits = settings, settings.monitor.alerts
        self.store, self.traffic = store, Traffic(store)
        self._alerts = Alerts(store)
        self.latest = {alert.key: alert for alert in reversed(self._alerts.recent(1_000))}
        self.active = {key: alert for key, alert in self.latest.items() if not alert.closed}

    def open(self, key: str, message: Callable[[], str], **facts: Any) -> None:
        """An alert's kind is its key, up to any colon."""
        if key not in self.active:
            self._alerts.open(key, key.partition(":")[0], message, **facts)

    def close(self, key: str) -> None:
        if self.active.pop(key, None):
            self._alerts.close(key)
            del self.latest[key]

    def hold(self, key: str, condition: bool, message: Callable[[], str]) -> None:
        """Keep an alert open for as long as `condition` holds."""
        if condition:
            self.open(key, message)
        else:
            self.close(key)

    def seconds_without(self, *counts: str) -> float | None:
        """How long the sum of these counts has stood still. None if it has moved since the last look."""
        total = sum(each.n for each in Tallies(self.store).read(counts).values())
        notes, name = Notes(self.store, "watch"), " ".join(counts)
        last, _, since = notes.all().get(name, "").partition(" ")
        if last == str(total):
            return time.time() - float(since)
        notes.put(name, f"{total} {time.time()}")
        return None
