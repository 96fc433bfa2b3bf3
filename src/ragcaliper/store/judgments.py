"""The judgment cache, in the database."""

import sqlalchemy as sa

from ragcaliper.store.database import Database
from ragcaliper.store.schema import holders, judgments

_LOOK_UP = sa.select(judgments.c.value).where(judgments.c.key == sa.bindparam("key"))


class StoredShelf:
    """Judgments as one holder, such as a run, uses them. Each new one is committed at once."""

    def __init__(self, database: Database, holder: str) -> None:
        self._database = database
        self._holder = holder
        self._keep = database.insert_new(judgments)
        self._hold = database.insert_new(holders)
        self._borrowed: set[str] = set()

    def get(self, key: str, /) -> str | None:
        value = self._database.value(_LOOK_UP, {"key": key})
        if value is not None:
            self._borrowed.add(key)
        return value

    def __setitem__(self, key: str, value: str, /) -> None:
        with self._database.transaction() as connection:
            connection.execute(self._keep, {"key": key, "value": value})
            connection.execute(self._hold, {"holder": self._holder, "key": key})

    def flush(self) -> None:
        """Record which of other holders' judgments this one has used, so that they outlive those holders."""
        self._database.change(self._hold, [{"holder": self._holder, "key": key} for key in self._borrowed])
        self._borrowed.clear()


def release(connection: sa.Connection, holder: str) -> None:
    """Purge the judgments that only `holder` relies on."""
    held = sa.select(holders.c.key).where(holders.c.holder == holder)
    shared = sa.exists().where(holders.c.key == judgments.c.key, holders.c.holder != holder)
    connection.execute(judgments.delete().where(judgments.c.key.in_(held), ~shared))
    connection.execute(holders.delete().where(holders.c.holder == holder))
