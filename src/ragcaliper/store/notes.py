"""Small facts that a project's server and workers share, each under a kind and a name."""

import time

import sqlalchemy as sa

from ragcaliper.store.runs import Store
from ragcaliper.store.schema_monitor import monitor_notes as notes


class Notes:
    def __init__(self, store: Store, kind: str) -> None:
        self._database = store.database
        self._key = {"project": store.project, "kind": kind}
        self._mine = (notes.c.project == store.project) & (notes.c.kind == kind)

    def all(self) -> dict[str, str]:
        """Each name's text, the oldest first."""
        query = sa.select(notes.c.name, notes.c.body).where(self._mine).order_by(notes.c.time, notes.c.name)
        return dict(self._database.rows(query))

    def put(self, name: str, text: str = "") -> None:
        self._write(self._database.upsert(notes, replace=("time", "body")), name, text)

    def setdefault(self, name: str, text: str = "") -> str:
        """The text that the first process to ask gave."""
        self._write(self._database.insert_new(notes), name, text)
        return self.all()[name]

    def take_turn(self, name: str, seconds: float) -> bool:
        """True for one caller in each period of `seconds`, whatever process it is in."""
        now, this = time.time(), self._mine & (notes.c.name == name)
        last = self._database.value(sa.select(notes.c.time).where(this))
        if last is None:
            take: sa.Insert | sa.Update = self._database.insert_new(notes).values(self._key)
        elif last + seconds <= now:
            take = notes.update().where(this, notes.c.time == last)
        else:
            return False
        return bool(self._database.rows(take.values(name=name, time=now, body="").returning(notes.c.name)))

    def _write(self, statement: sa.Insert, name: str, text: str) -> None:
        self._database.change(statement, self._key | {"name": name, "time": time.time(), "body": text})
