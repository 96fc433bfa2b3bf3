"""A project's review queues, and its record of checks on the judge. Both outlive their runs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import sqlalchemy as sa

from ragcaliper.store.runs import Store
from ragcaliper.store.schema_review import judge_records, review_items, review_labels, review_queues


class Queues:
    def __init__(self, store: Store) -> None:
        self._database, self._project = store.database, store.project

    def add(self, queue: str, name: str, body: str, items: Sequence[str]) -> bool:
        """False if the name is taken."""
        row = {"id": queue, "project": self._project, "name": name, "body": body}
        with self._database.transaction() as connection:
            insert = self._database.insert_new(review_queues).values(row).returning(review_queues.c.id)
            if not connection.scalar(insert):
                return False
            rows = [{"queue": queue, "item": number, "body": item} for number, item in enumerate(items, 1)]
            connection.execute(review_items.insert(), rows)
        return True

    def bodies(self, name: str | None = None) -> list[str]:
        """Every queue, or the one with this name or id."""
        query = sa.select(review_queues.c.body).where(review_queues.c.project == self._project)
        if name is not None:
            query = query.where((review_queues.c.name == name) | (review_queues.c.id == name))
        with self._database.transaction() as connection:
            return list(connection.scalars(query))

    def items(self, queue: str, only: int | None = None) -> list[str]:
        query = sa.select(review_items.c.body).where(review_items.c.queue == queue).order_by("item")
        with self._database.transaction() as connection:
            return list(
                connection.scalars(query if only is None else query.where(review_items.c.item == only))
            )

    def labels(self, queue: str) -> list[str]:
        with self._database.transaction() as connection:
            return _labels(connection, queue)

    @contextmanager
    def appending(self, queue: str) -> Iterator[tuple[list[str], list[str]]]:
        """The labels so far, and a list for new ones. Nobody else can add any until the block ends."""
        with self._database.transaction() as connection:
            # A write that changes nothing takes the lock, in both databases.
            lock = review_queues.update().where(review_queues.c.id == queue).values(name=review_queues.c.name)
            connection.execute(lock)
            added: list[str] = []
            yield _labels(connection, queue), added
            if added:
                connection.execute(review_labels.insert(), [{"queue": queue, "body": each} for each in added])

    def remove(self, queue: str) -> None:
        with self._database.transaction() as connection:
            connection.execute(review_queues.delete().where(review_queues.c.id == queue))


class JudgeRecords:
    """Records are added and never changed."""

    def __init__(self, store: Store) -> None:
        self._database, self._project = store.database, store.project

    def add(self, kind: str, body: str) -> None:
        with self._database.transaction() as connection:
            connection.execute(judge_records.insert().values(project=self._project, kind=kind, body=body))

    def newest(self, kind: str, limit: int | None = 1) -> list[str]:
        query = sa.select(judge_records.c.body).filter_by(project=self._project, kind=kind)
        with self._database.transaction() as connection:
            return list(connection.scalars(query.order_by(judge_records.c.number.desc()).limit(limit)))


def _labels(connection: sa.Connection, queue: str) -> list[str]:
    query = sa.select(review_labels.c.body).where(review_labels.c.queue == queue).order_by("number")
    return list(connection.scalars(query))
