"""Alerts, each open from its cause to its recovery, and the messages that they owe to channels."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, get_args

import sqlalchemy as sa

from ragcaliper.language import speaking, tr
from ragcaliper.store.runs import Records
from ragcaliper.store.schema_monitor import alerts, deliveries
from ragcaliper.store.tallies import DAY

Event = Literal["firing", "resolved"]


@dataclass(frozen=True)
class Delivery:
    alert: int
    event: Event
    channel: str
    attempts: int
    due: float | None
    """When it is next tried. None once it is sent, or given up with an `error`."""
    error: str | None


@dataclass(frozen=True)
class Alert:
    number: int
    opened: datetime
    closed: datetime | None
    key: str
    kind: str
    en: str
    zh: str
    facts: dict[str, Any]
    """What it rests on, such as `metric`, `segment`, `mean`, `baseline` or the ids of `traces`."""
    deliveries: list[Delivery] = field(default_factory=list)

    @property
    def message(self) -> str:
        return tr(self.en, self.zh)


class Alerts(Records):
    def open(self, key: str, kind: str, message: Callable[[], str], **facts: Any) -> None:
        """Raise an alert unless one with this key is open. `message` is called in each language."""
        body = {"key": key, "kind": kind, "facts": facts}
        for language in ("en", "zh"):
            with speaking(language):
                body[language] = message()
        row = {"project": self._project, "open_key": key, "opened": time.time(), "body": json.dumps(body)}
        self._database.change(self._database.insert_new(alerts), row | {"announced": 0})

    def close(self, key: str) -> None:
        """Record its recovery, if it is open."""
        this = alerts.update().filter_by(project=self._project, open_key=key)
        self._database.change(this, {"open_key": None, "closed": time.time()})

    def active(self) -> list[Alert]:
        return self._select(alerts.c.open_key.is_not(None), None)

    def recent(self, limit: int = 100) -> list[Alert]:
        """The open ones first, then the newest."""
        return self._select(sa.true(), limit)

    def owed(self, channels: Sequence[str]) -> list[Alert]:
        """Queue new events for `channels`, and give the alerts that owe a delivery, oldest first."""
        stale = time.time() - DAY  # a first channel is not sent the whole history
        with self._database.transaction() as connection:
            for count, event in enumerate(get_args(Event)):
                happened = alerts.c.closed.is_not(None) if count else sa.true()
                new = alerts.update().where(self._mine(alerts), alerts.c.announced == count, happened)
                told = new.values(announced=count + 1).returning(alerts.c.number, alerts.c.closed)
                news = [row for row in connection.execute(told) if not row.closed or row.closed > stale]
                if rows := [{"alert": row.number, "channel": name} for row in news for name in channels]:
                    connection.execute(deliveries.insert().values(event=event, due=0, attempts=0), rows)
        pending = sa.select(deliveries.c.alert).where(deliveries.c.due.is_not(None))
        return sorted(self._select(alerts.c.number.in_(pending), None), key=lambda alert: alert.number)

    def note(self, delivery: Delivery, attempts: int, due: float | None, error: str | None = None) -> bool:
        """Move a delivery on. False if another process has done so since it was read."""
        keys = ("alert", "event", "channel", "attempts")
        this = deliveries.update().where(*(deliveries.c[key] == getattr(delivery, key) for key in keys))
        return bool(self._database.change(this.values(attempts=attempts, due=due, error=error)))

    def _select(self, condition: sa.ColumnElement[bool], limit: int | None) -> list[Alert]:
        order = (alerts.c.open_key.is_(None), alerts.c.number.desc())
        query = sa.select(alerts).where(self._mine(alerts), condition).order_by(*order).limit(limit)
        found = {row.number: _alert(row) for row in self._database.rows(query)}
        theirs = deliveries.select().where(deliveries.c.alert.in_(found)).order_by("event", "channel")
        for row in self._database.rows(theirs):
            found[row.alert].deliveries.append(Delivery(**row._asdict()))
        return list(found.values())


def _alert(row: sa.Row[Any]) -> Alert:
    closed = datetime.fromtimestamp(row.closed, UTC) if row.closed else None
    return Alert(row.number, datetime.fromtimestamp(row.opened, UTC), closed, **json.loads(row.body))
