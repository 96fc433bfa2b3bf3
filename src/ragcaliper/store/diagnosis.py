"""A project's actions and its library of bad cases. Both outlive the runs that they came from."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from ragcaliper.store.runs import Records
from ragcaliper.store.schema import actions, bad_cases


class Actions(Records):
    def add(self, body: str) -> int:
        insert = actions.insert().values(project=self._project, body=body)
        return int(self._database.rows(insert.returning(actions.c.number))[0].number)

    def all(self) -> dict[int, str]:
        query = sa.select(actions.c.number, actions.c.body).where(self._mine(actions))
        return dict(self._database.rows(query.order_by("number")))

    def update(self, number: int, body: str) -> None:
        self._database.change(
            actions.update().filter_by(project=self._project, number=number), {"body": body}
        )

    def remove(self, number: int) -> None:
        self._database.change(actions.delete().filter_by(project=self._project, number=number))


class Cases(Records):
    """A case is a mapping with an `id` and a `question`, which identify it, and a `ruling`."""

    def all(self, *, overruled: bool = False) -> list[dict[str, Any]]:
        query = sa.select(bad_cases.c.body).where(self._mine(bad_cases))
        bodies = self._database.column(query.where(bad_cases.c.overruled) if overruled else query)
        return [json.loads(body) for body in bodies]

    def put(self, cases: Sequence[Mapping[str, Any]]) -> None:
        """Keep these cases in place of their earlier selves."""
        rows = [
            {"key": _key(case), "overruled": case["ruling"] is not None, "body": json.dumps(case)}
            for case in sorted(cases, key=_key)  # so that two processes never wait for each other's rows
        ]
        keep = self._database.upsert(bad_cases, replace=("overruled", "body"))
        self._database.change(keep.values(project=self._project), rows)

    def remove(self, case: Mapping[str, Any]) -> None:
        self._database.change(bad_cases.delete().filter_by(project=self._project, key=_key(case)))


def _key(case: Mapping[str, Any]) -> str:
    return hashlib.blake2b(json.dumps([case["id"], case["question"]]).encode(), digest_size=16).hexdigest()
