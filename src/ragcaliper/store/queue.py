"""Writing live traffic: the durable queue, its results, feedback, and expiry.

A worker leases traces, and writes a result only in the transaction that takes its lease out of the queue.
So a trace may be judged twice, after a crash, but it is recorded and counted once.
"""

import json
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import sqlalchemy as sa

from ragcaliper.store.rollups import KEPT, SATISFACTION
from ragcaliper.store.runs import Records
from ragcaliper.store.schema_monitor import SORTABLE, feedback, spans, trace_bodies, traces
from ragcaliper.store.schema_monitor import trace_queue as queue
from ragcaliper.store.tallies import HOUR, Entry, Tallies

LEASE_SECONDS = 15
_LATEST_SPAN = HOUR
_BEGINNING = 200
_CHUNK = 2_000

Json = dict[str, Any]


@dataclass(frozen=True)
class Judged:
    """What is kept of a trace, all of it JSON."""

    time: float
    segment: str
    ruler: str
    sample: Json
    scores: dict[str, Json]
    findings: Json

    @property
    def state(self) -> str:
        statuses = {score["status"] for score in self.scores.values()}
        return next((each for each in ("failed", "scored") if each in statuses), "skipped")

    def entries(self) -> list[Entry]:
        values = {
            name if score["status"] == "scored" else f"{name}:{score['status']}": score["value"] or 0.0
            for name, score in self.scores.items()
        }
        where: Json = {"segment": self.segment, "ruler": self.ruler}
        return [Entry(name, self.time, value, **where) for name, value in (values | {self.state: 0}).items()]


@dataclass(frozen=True)
class Leased:
    number: int
    id: str
    attempts: int
    """This one included. Only a worker's death leaves an attempt counted."""
    spans: dict[str, Json]
    earlier: Judged | None
    """Its result so far, if it is back because of a late span."""


@dataclass(frozen=True)
class Said:
    """One message of feedback, as it may be stored."""

    trace_id: str
    body: Json
    time: float


class Queue(Records):
    @cached_property
    def _tallies(self) -> Tallies:
        return Tallies(self._store)

    def put(self, given: Mapping[str, Mapping[str, Json]], due: float, *, new: bool = True) -> None:
        """Keep spans, given by trace id and span id. Without `new`, only those of traces that are known."""
        now, ids, insert = time.time(), sorted(given), self._database.insert_new
        start = insert(traces).values(project=self._project, received=now).returning(traces.c.number)
        wake = self._database.upsert(queue, replace=("due", "lease"))
        with self._database.transaction() as connection:
            started = connection.scalars(start, [{"id": each} for each in ids]).all() if new else []
            rows = [
                {"trace": number, "id": span, "body": json.dumps(body, ensure_ascii=False)}
                for number, trace_id in self._still_open(connection, ids, now)
                for span, body in sorted(given[trace_id].items())
            ]
            grown = set(connection.scalars(insert(spans).returning(spans.c.trace), rows)) if rows else ()
            if woken := [{"trace": number} for number in sorted(grown)]:  # which also voids any lease
                connection.execute(wake.values(project=self._project, due=due, lease=None, attempts=0), woken)
            self._tallies.write(connection, [Entry("picked", now, n=len(started))] if started else [])

    def lease(self, name: str, count: int) -> list[Leased]:
        """Take the traces that have been due longest. `name` must be new each time."""
        now = time.time()
        due = _unlocked(self._mine(queue), queue.c.due <= now).order_by(queue.c.due).limit(count)
        take = queue.update().values(lease=name, due=now + LEASE_SECONDS, attempts=queue.c.attempts + 1)
        with self._database.transaction() as connection:
            if not (numbers := connection.scalars(due).all()):
                return []
            still = take.where(queue.c.trace.in_(numbers), queue.c.due <= now)  # SQLite has locked nothing
            taken = connection.execute(still.returning(queue.c.trace, queue.c.attempts))
            attempts: dict[int, int] = dict(taken.all())
            parts: dict[int, dict[str, Json]] = defaultdict(dict)
            for span in connection.execute(spans.select().where(spans.c.trace.in_(attempts))):
                parts[span.trace][span.id] = json.loads(span.body)
            whole = sa.select(traces.c.number, traces.c.id, trace_bodies.c.body).outerjoin(trace_bodies)
            return [
                Leased(number, trace_id, attempts[number], parts[number], body and Judged(**json.loads(body)))
                for number, trace_id, body in connection.execute(whole.where(traces.c.number.in_(attempts)))
            ]

    def renew(self, name: str, leased: Sequence[Leased]) -> None:
        self._database.change(queue.update().where(_held(name, leased)), {"due": time.time() + LEASE_SECONDS})

    def give_back(self, name: str, due: Mapping[int, float]) -> None:
        """End a lease on some traces, each of which is then due at its own time."""
        this = queue.update().where(queue.c.trace == sa.bindparam("number"), queue.c.lease == name)
        rows = [{"number": number, "due": due[number]} for number in sorted(due)]
        self._database.change(this.values(lease=None, attempts=queue.c.attempts - 1), rows)

    def finish(self, name: str, results: Sequence[tuple[Leased, Judged]]) -> None:
        """Record the results of the traces that this lease still holds."""
        take_out = queue.delete().where(_held(name, [leased for leased, _ in results]))
        with self._database.transaction() as connection:
            won = set(connection.scalars(take_out.returning(queue.c.trace)))
            if not (mine := [(leased, judged) for leased, judged in results if leased.number in won]):
                return
            columns = [columns_of(judged) | {"trace": leased.number} for leased, judged in mine]
            connection.execute(traces.update().where(traces.c.number == sa.bindparam("trace")), columns)
            keep = self._database.upsert(trace_bodies, replace=("question", "answer", "tags", "body"))
            connection.execute(keep, [body_of(judged) | {"trace": leased.number} for leased, judged in mine])
            earlier = [entry for leased, _ in mine if leased.earlier for entry in leased.earlier.entries()]
            entries = [entry for _, judged in mine for entry in judged.entries()]
            self._tallies.write(connection, entries, instead_of=earlier)

    def overdue(self) -> float:
        """For how many seconds the first trace in the queue has been due."""
        due = self._database.value(sa.select(sa.func.min(queue.c.due)).where(self._mine(queue)))
        return max(time.time() - due, 0) if due else 0

    def known(self, ids: Sequence[str]) -> set[str]:
        """Those of these traces that are stored."""
        query = sa.select(traces.c.id).where(self._mine(traces))
        return {
            each
            for chunk in _chunks(ids)
            for each in self._database.column(query.where(traces.c.id.in_(chunk)))
        }

    def add_feedback(self, given: Sequence[Said]) -> None:
        """Keep each user's feedback on a trace, in order, on top of what they have said of it before."""
        by_key: dict[tuple[str, str], list[Said]] = defaultdict(list)
        for each in given:
            by_key[each.trace_id, each.body["user"] or ""].append(each)
        if not by_key:
            return
        # Where the row is there already, this changes nothing, but locks it and returns it.
        claim = self._database.upsert(feedback, replace=("user",)).returning(feedback)
        blanks = [  # in one order everywhere, so that two processes never wait for each other's rows
            {"project": self._project, "trace_id": trace_id, "user": user, "time": first.time, "body": "{}"}
            for (trace_id, user), (first, *_) in sorted(by_key.items())
        ]
        with self._database.transaction() as connection:
            rows, first, changed, old = [], list[Entry](), list[Entry](), []
            for row in connection.execute(claim, blanks).all():
                bodies = (each.body for each in by_key[row.trace_id, row.user])
                body = reduce(_amended, bodies, json.loads(row.body))
                rows.append(row._asdict() | {"satisfaction": body["satisfaction"], "body": json.dumps(body)})
                if body["satisfaction"] is not None:
                    entries = first if row.satisfaction is None else changed
                    entries.append(Entry(SATISFACTION, row.time, body["satisfaction"]))
                if row.satisfaction is not None:
                    old.append(Entry(SATISFACTION, row.time, row.satisfaction))
            connection.execute(self._database.upsert(feedback, replace=("satisfaction", "body")), rows)
            self._tallies.write(connection, changed, instead_of=old, besides=first)

    def expire(self, before: float) -> None:
        """Delete traces and feedback from before this time, and spans and sums that are no longer used."""
        now, mine = time.time(), sa.select(traces.c.number).where(self._mine(traces))
        waiting = sa.select(queue.c.trace)
        self._delete(traces.c.number, mine.where(traces.c.time < before))
        self._delete(traces.c.number, mine.where(traces.c.number.in_(waiting), traces.c.received < before))
        # Well after `put` has begun to pass them over, so that no trace is judged by its last spans alone.
        closed = mine.where(traces.c.number == spans.c.trace, traces.c.received < now - 2 * _LATEST_SPAN)
        unused = sa.select(spans.c.trace).where(closed.exists(), spans.c.trace.not_in(waiting))
        self._delete(spans.c.trace, unused)
        self._database.change(feedback.delete().where(self._mine(feedback), feedback.c.time < before))
        for step, kept in KEPT.items():
            self._tallies.prune(step, now - kept - step)

    def _still_open(self, connection: sa.Connection, ids: Sequence[str], now: float) -> list[Any]:
        """The number and id of each of these traces that still takes spans, in order."""
        recent = (self._mine(traces), traces.c.received > now - _LATEST_SPAN)
        query = sa.select(traces.c.number, traces.c.id).where(*recent)
        chunks = map(traces.c.id.in_, _chunks(ids))
        return sorted(row for chunk in chunks for row in connection.execute(query.where(chunk)))

    def _delete(self, key: sa.Column[int], chosen: sa.Select[int]) -> None:
        """A little at a time, since intake waits for the database meanwhile."""
        while numbers := self._database.column(chosen.limit(_CHUNK)):
            self._database.change(key.table.delete().where(key.in_(numbers)))


def columns_of(judged: Judged) -> Json:
    columns = {name: getattr(judged, name) for name in ("time", "state", "segment", "ruler")}
    columns |= {name: judged.sample.get(name) for name in ("session", "user")}
    return columns | {name: judged.scores[name]["value"] for name in SORTABLE}


def body_of(judged: Judged) -> Json:
    texts = {name: judged.sample.get(name, "")[:_BEGINNING] for name in ("question", "answer")}
    whole = json.dumps(vars(judged), ensure_ascii=False)
    return texts | {"tags": json.dumps(judged.sample["tags"]), "body": whole}


def _amended(said: Json, given: Json) -> Json:
    kept = {name: value for name, value in said.items() if given[name] is None}
    return given | kept | {"values": said.get("values", {}) | given["values"]}


def _chunks(ids: Sequence[str]) -> list[Sequence[str]]:
    return [ids[start : start + _CHUNK] for start in range(0, len(ids), _CHUNK)]


def _held(name: str, leased: Sequence[Leased]) -> sa.ColumnElement[bool]:
    """Those of these traces that the lease still holds."""
    numbers = [each.number for each in leased]
    return queue.c.trace.in_(_unlocked(queue.c.trace.in_(numbers), queue.c.lease == name))


def _unlocked(*conditions: sa.ColumnElement[bool]) -> sa.Select[int]:
    return sa.select(queue.c.trace).where(*conditions).with_for_update(skip_locked=True)
