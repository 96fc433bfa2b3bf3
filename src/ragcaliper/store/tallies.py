"""Running sums of live traffic by period and segment, so that no summary has to read the traces."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from ragcaliper.store.runs import Records, Store
from ragcaliper.store.schema_monitor import storable, tallies

MINUTES, HOUR, DAY, EVER = 300, 3_600, 86_400, 0
_SUMS = ("n", "total", "squares")


class Entry(NamedTuple):
    """`n` things of one kind that happened at `time`, each worth `value`."""

    name: str
    time: float
    value: float = 0.0
    n: int = 1
    segment: str = ""
    ruler: str = ""


class Sums(NamedTuple):
    n: int = 0
    total: float = 0.0
    squares: float = 0.0


class Tallies(Records):
    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._add = store.database.upsert(tallies, add=_SUMS).values(project=store.project)

    def add(self, entries: Sequence[Entry]) -> None:
        if entries:
            with self._database.transaction() as connection:
                self.write(connection, entries)

    def write(
        self,
        connection: sa.Connection,
        entries: Sequence[Entry],
        instead_of: Sequence[Entry] = (),
        besides: Sequence[Entry] = (),
    ) -> None:
        """Count `entries` in place of earlier ones, and `besides` as new.

        The sums of all time only grow, for Prometheus.
        """
        changes: dict[tuple[int, str, int, str, str], list[float]] = defaultdict(lambda: [0, 0.0, 0.0])
        counted = {entry.name for entry in instead_of}
        swapped = (*entries, *(each._replace(n=-each.n) for each in instead_of))
        for at, entry in enumerate((*besides, *swapped)):
            is_new = at < len(besides) or entry.name not in counted
            for step in (MINUTES, HOUR, DAY, EVER) if is_new else (MINUTES, HOUR, DAY):
                sums = changes[step, entry.name, start_of(entry.time, step), entry.segment, entry.ruler]
                sums[0] += entry.n
                sums[1] += entry.n * entry.value
                sums[2] += entry.n * entry.value**2
        names = ("step", "name", "start", "segment", "ruler", *_SUMS)
        # In one order everywhere, so that two processes never wait for each other's rows.
        rows = [dict(zip(names, (*key, *changes[key]), strict=True)) for key in sorted(changes)]
        if rows:
            connection.execute(self._add, rows)

    def read(
        self,
        names: Iterable[str],
        step: int = EVER,
        since: float = 0,
        segment: str | None = None,
        by: Sequence[str] = (),
    ) -> dict[tuple[Any, ...], Sums]:
        """Sums from the period that holds `since` on, keyed by name and then the columns in `by`."""
        keys = [tallies.c[name] for name in ("name", *by)]
        query = sa.select(*keys, *(sa.func.sum(tallies.c[name]) for name in _SUMS)).where(
            self._mine(tallies),
            tallies.c.step == step,
            tallies.c.name.in_(names),
            tallies.c.start >= start_of(since, step),
            sa.true() if segment is None else tallies.c.segment == storable(segment),
        )
        rows = self._database.rows(query.group_by(*keys))
        return {tuple(key): Sums(int(n), total, squares) for *key, n, total, squares in rows if n}

    def totals(self, names: Iterable[str], step: int = EVER, since: float = 0) -> dict[str, Sums]:
        """Over all segments, for each name, counted or not."""
        found = self.read(names := list(names), step, since)
        return {name: found.get((name,), Sums()) for name in names}

    def prune(self, step: int, before: float) -> None:
        old = (self._mine(tallies), tallies.c.step == step, tallies.c.start < before)
        self._database.change(tallies.delete().where(*old))


def start_of(time: float, step: int) -> int:
    return int(time // step * step) if step else 0
