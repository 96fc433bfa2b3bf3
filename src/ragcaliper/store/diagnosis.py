"""A project's actions and its library of bad cases. Both outlive the runs that they came from."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from ragcaliper.store.runs import Store
from ragcaliper.store.schema_diagnosis import actions, bad_cases


class Actions:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._mine = actions.c.project == store.project

    def add(self, body: str) -> int:
        insert = actions.insert().values(project=self._store.project, body=body).returning(actions.c.number)
        with self._store.database.transaction() as connection:
            return int(connection.execute(insert).scalar_one())

    def all(self) -> dict[int, str]:
        query = sa.select(actions.c.number, actions.c.body).where(self._mine).order_by("number")
        with self._store.database.transaction() as connection:
            return {row.number: row.body for row in connection.execute(query)}

    def update(self, number: int, body: str) -> None:
        with self._store.database.transaction() as connection:
            connection.execute(actions.update().where(self._mine, actions.c.number == number), {"body": body})

    def remove(self, number: int) -> None:
        with self._store.database.transaction() as connection:
            connection.execute(actions.delete().where(self._mine, actions.c.number == number))


class Cases:
    """A case is a mapping with an `id` and a `question`, which identify it, and a `ruling`."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._mine = bad_cases.c.project == store.project

    def all(self, *, overruled: bool = False) -> list[dict[str, Any]]:
        query = sa.select(bad_cases.c.body).where(
            self._mine, bad_cases.c.overruled if overruled else sa.true()
        )
        with self._store.database.transaction() as connection:
            return [json.loads(body) for body in connection.scalars(query)]

    def put(self, cases: Sequence[Mapping[str, Any]]) -> None:
        """Keep these cases in place of their earlier selves."""
        rows = [
            {"key": _key(case), "overruled": case["ruling"] is not None, "body": json.dumps(case)}
            for case in cases
        ]
        if rows:
            with self._store.database.transaction() as connection:
                earlier = bad_cases.delete().where(self._mine, bad_cases.c.key == sa.bindparam("key"))
                connection.execute(earlier, rows)
                connection.execute(bad_cases.insert().values(project=self._store.project), rows)

    def remove(self, case: Mapping[str, Any]) -> None:
        with self._store.database.transaction() as connection:
            connection.execute(bad_cases.delete().where(self._mine, bad_cases.c.key == _key(case)))


def _key(case: Mapping[str, Any]) -> str:
    return hashlib.blake2b(json.dumps([case["id"], case["question"]]).encode(), digest_size=16).hexdigest()
