"""A project's experiments and rollouts, each with its log of decisions."""

from collections.abc import Sequence

import sqlalchemy as sa

from ragcaliper.store.runs import Records
from ragcaliper.store.schema import decisions, experiments


class Experiments(Records):
    def bodies(self, name: str | None = None) -> Sequence[str]:
        """Of all of them, or of the one with this name."""
        query = sa.select(experiments.c.body).filter_by(project=self._project)
        return self._database.column(query if name is None else query.filter_by(name=name))

    def save(self, name: str, version: int, body: str, decision: str | None = None) -> bool:
        """Write `version`, counted from 1, and log why. False if another process has written it first."""
        key = {"project": self._project, "name": name}
        write: sa.Insert | sa.Update = (
            self._database.insert_new(experiments).values(key)
            if version == 1
            else experiments.update().filter_by(**key, version=version - 1)
        )
        with self._database.transaction() as connection:
            saved = connection.scalar(write.values(version=version, body=body).returning(experiments.c.name))
            if saved and decision:
                connection.execute(decisions.insert(), key | {"body": decision})
        return bool(saved)

    def log(self, name: str, limit: int | None = None) -> Sequence[str]:
        """The newest first."""
        query = sa.select(decisions.c.body).filter_by(project=self._project, name=name)
        return self._database.column(query.order_by(decisions.c.number.desc()).limit(limit))
