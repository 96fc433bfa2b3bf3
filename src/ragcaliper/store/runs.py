"""Runs in the database, written as they go."""

import json
from collections.abc import Mapping
from typing import Any, Self

import sqlalchemy as sa

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.results.info import RunInfo
from ragcaliper.results.run import Run
from ragcaliper.results.summary import Summary
from ragcaliper.settings import Settings
from ragcaliper.store.database import Database
from ragcaliper.store.judgments import StoredShelf, release
from ragcaliper.store.parts import Parts, StoredParts, write_parts
from ragcaliper.store.schema import answers, batches, runs

LATEST = "latest"


class Store:
    """The runs of one project. Use it in a `with` block."""

    def __init__(self, settings: Settings) -> None:
        self.project = settings.project
        self.database = Database(settings.db.get_secret_value() if settings.db else None)
        self._mine = runs.c.project == self.project

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.database.close()

    def add(self, info: RunInfo, parts: Parts, summary: Summary | None = None) -> None:
        """Keep a new run, with as much of it as exists."""
        with self.database.transaction() as connection:
            row = {"id": info.id, "project": info.project, "name": info.name, "created": info.created}
            connection.execute(runs.insert(), row | _state(info, summary))
            write_parts(connection, info.id, 0, parts)

    def write(self, info: RunInfo, position: int, parts: Parts) -> None:
        """Keep `info`, and these rows in place of any from `position` on."""
        with self.database.transaction() as connection:
            connection.execute(runs.update().where(runs.c.id == info.id), _state(info, None))
            stale = (batches.c.run_id == info.id, batches.c.part.in_(parts), batches.c.position >= position)
            connection.execute(batches.delete().where(*stale))
            write_parts(connection, info.id, position, parts)

    def finish(self, info: RunInfo, summary: Summary) -> None:
        with self.database.transaction() as connection:
            connection.execute(runs.update().where(runs.c.id == info.id), _state(info, summary))
            if not summary.failed:
                connection.execute(answers.delete().where(answers.c.run_id == info.id))

    def find(self, name: str) -> Run | None:
        """The run with this id, or else the project's newest of this name. `latest` is its newest of all."""
        found = self._select(runs.c.id == name, 1) or self._select(self._mine & (runs.c.name == name), 1)
        if not found and name == LATEST:
            found = self.runs(1)
        return found[0] if found else None

    def run(self, name: str) -> Run:
        if found := self.find(name):
            return found
        raise InputError(
            tr(
                f"Project {self.project!r} has no run {name!r}. `ragcaliper runs` lists them.",
                f"项目 {self.project!r} 中没有评测 {name!r}。可用 `ragcaliper runs` 查看列表。",
            )
        )

    def runs(self, limit: int | None = None) -> list[Run]:
        """The project's runs, newest first. Their tables load only when read."""
        return self._select(self._mine, limit)

    def delete(self, run_id: str) -> None:
        """Remove a run, and the cached judgments that no other run uses."""
        with self.database.transaction() as connection:
            connection.execute(runs.delete().where(runs.c.id == run_id))
            release(connection, run_id)

    def shelf(self, holder: str) -> StoredShelf:
        return StoredShelf(self.database, holder)

    def add_answers(self, run_id: str, by_position: Mapping[int, Mapping[str, Any]]) -> None:
        rows = [{"run_id": run_id, "position": at, "fields": json.dumps(f)} for at, f in by_position.items()]
        self.database.change(answers.insert(), rows)

    def answers(self, run_id: str, positions: range = range(2**31)) -> dict[int, dict[str, Any]]:
        among = answers.c.position.between(positions.start, positions.stop - 1)
        query = sa.select(answers.c.position, answers.c.fields).where(answers.c.run_id == run_id, among)
        return {position: json.loads(fields) for position, fields in self.database.rows(query)}

    def _select(self, condition: sa.ColumnElement[bool], limit: int | None) -> list[Run]:
        query = sa.select(runs.c.id, runs.c.info, runs.c.summary).where(condition)
        return [
            Run(
                RunInfo.model_validate_json(row.info),
                StoredParts(self.database, row.id),
                Summary.model_validate_json(row.summary) if row.summary else None,
            )
            for row in self.database.rows(query.order_by(runs.c.created.desc()).limit(limit))
        ]


class Records:
    """What one project keeps beside its runs."""

    def __init__(self, store: Store) -> None:
        self._store, self._database, self._project = store, store.database, store.project

    def _mine(self, table: sa.Table) -> sa.ColumnElement[bool]:
        return table.c.project == self._project


def _state(info: RunInfo, summary: Summary | None) -> dict[str, str | None]:
    return {"info": info.model_dump_json(), "summary": summary.model_dump_json() if summary else None}
