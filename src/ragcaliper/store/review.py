"""A project's review queues, and its record of checks on the judge. Both outlive their runs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import sqlalchemy as sa

from ragcaliper.store.runs import Records
from ragcaliper.store.schema import judge_records, review_items, review_labels, review_queues


class Queues(Records):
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
        query = sa.select(review_queues.c.body).where(self._mine(review_queues))
        if name is not None:
            query = query.where((review_queues.c.name == name) | (review_queues.c.id == name))
        return self._database.column(query)

    def items(self, queue: str, only: int | None = None) -> list[str]:
        query = sa.select(review_items.c.body).filter_by(queue=queue).order_by("item")
        return self._database.column(query if only is None else query.filter_by(item=only))

    def labels(self, queue: str) -> list[str]:
        return self._database.column(_labels(queue))

    @contextmanager
    def appending(self, queue: str) -> Iterator[tuple[list[str], list[str]]]:
        """The labels so far, and a list for new ones. Nobody else can add any until the block ends."""
        with self._database.transaction() as connection:
            # A write that changes nothing takes the lock, in both databases.
            lock = review_queues.update().where(review_queues.c.id == queue).values(name=review_queues.c.name)
            connection.execute(lock)
            added: list[str] = []
            yield list(connection.scalars(_labels(queue))), added
            if added:
                connection.execute(review_labels.insert(), [{"queue": queue, "body": each} for each in added])

    def remove(self, queue: str) -> None:
        self._database.change(review_queues.delete().filter_by(id=queue))


class JudgeRecords(Records):
    """Records are added and never changed."""

    def add(self, kind: str, body: str) -> None:
        self._database.change(judge_records.insert().values(project=self._project, kind=kind, body=body))

    def newest(self, kind: str, limit: int | None = 1) -> list[str]:
        query = sa.select(judge_records.c.body).filter_by(project=self._project, kind=kind)
        return self._database.column(query.order_by(judge_records.c.number.desc()).limit(limit))


def _labels(queue: str) -> sa.Select[str]:
    return sa.select(review_labels.c.body).filter_by(queue=queue).order_by("number")
