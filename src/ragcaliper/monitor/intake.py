"""Traces coming in. What is picked is in the database before these methods return; the rest is counted."""

import hashlib
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TypeVar

from ragcaliper.errors import RagcaliperError
from ragcaliper.language import tr
from ragcaliper.monitor.assembly import believed
from ragcaliper.monitor.budget import Budget
from ragcaliper.monitor.conventions import Part, part_of
from ragcaliper.monitor.messages import Feedback, canonical_id, read_feedback, read_message
from ragcaliper.monitor.otlp import Header
from ragcaliper.monitor.privacy import Privacy
from ragcaliper.settings import Settings
from ragcaliper.store import Store
from ragcaliper.store.queue import Json, Queue, Said
from ragcaliper.store.rollups import SATISFACTION
from ragcaliper.store.tallies import Entry, Tallies
from ragcaliper.store.traffic import Traffic

_SETTLE_SECONDS = 1
_REMEMBERED = 50_000
_T = TypeVar("_T")


class QueueFullError(RagcaliperError):
    """Nothing of the request was kept, and it may be sent again."""


@dataclass
class Receipt:
    ids: list[str] = field(default_factory=list)
    """The traces that were taken in."""
    picked: list[str] = field(default_factory=list)
    """Those among them that are stored, and will be scored."""
    rejected: dict[int, str] = field(default_factory=dict)
    """Why not, by the position of each sample or span that was not."""


@lru_cache(maxsize=1024)  # the spans of a trace tend to come together
def is_picked(trace_id: str, rate: float) -> bool:
    """The same in every process. A higher rate picks all that a lower one does."""
    return int.from_bytes(hashlib.blake2b(trace_id.encode(), digest_size=8).digest()) < rate * 2**64


class Intake:
    """Safe to use from many threads."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._store = settings.monitor, store
        self._queue, self.budget = Queue(store), Budget(settings, store)
        self.privacy = Privacy(settings.monitor, store)
        self._writing, self._counting = threading.Lock(), threading.Lock()
        self._counts: Counter[tuple[str, float]] = Counter()
        self._seen: tuple[set[str], set[str]] = (set(), set())
        self._looked, self._waiting, self._affordable = 0.0, 0, True

    def spans(self, headers: Iterable[Header]) -> Receipt:
        receipt, now = Receipt(), time.time()
        parts: dict[str, dict[str, Part]] = defaultdict(dict)
        for position, span in enumerate(headers):
            try:
                span.check()
                picked = is_picked(span.trace, self._settings.sample_rate)
                if picked and (part := part_of(span.read(), span.root, self._settings.segment_by)):
                    place = {"parent": span.parent, "seen": now}
                    parts[span.trace][span.id] = self.privacy.protect(part) | place
                if span.root:
                    receipt.ids.append(span.trace)
            except (ValueError, RecursionError) as error:
                receipt.rejected[position] = str(error)[:300]
        return self._keep(parts, now + _SETTLE_SECONDS, receipt)

    def samples(self, messages: Sequence[object]) -> Receipt:
        receipt, now, said = Receipt(), time.time(), []
        parts: dict[str, dict[str, Part]] = {}
        read = _read_each(messages, read_message, receipt)
        stored = self._stored(trace_id for trace_id, _, feedback in read.values() if feedback)
        for position, (trace_id, fields, feedback) in read.items():
            with _rejecting(position, receipt):
                # First, as the hook may reject it.
                body = self._to_store(feedback) if feedback and trace_id in stored else None
                if is_picked(trace_id, self._settings.sample_rate):
                    # A microsecond apart, so that samples without a time keep their order.
                    part = {"sample": self.privacy.protect(fields), "seen": now + position / 1e6}
                    parts.setdefault(trace_id, {"sample": part})
                receipt.ids.append(trace_id)
                if feedback:
                    said.append((feedback, body, believed(fields, now, self._settings.retention_days)))
        self._keep(parts, now, receipt)
        self._attach(said)
        return receipt

    def feedback(self, messages: Sequence[object]) -> Receipt:
        receipt, now, said = Receipt(), time.time(), []
        read = _read_each(messages, read_feedback, receipt)
        stored = self._stored(canonical_id(given.trace_id) for given in read.values())
        for position, given in read.items():
            with _rejecting(position, receipt):
                body = self._to_store(given) if canonical_id(given.trace_id) in stored else None
                said.append((given, body, now))
                receipt.picked += [given.trace_id] if body else []
                receipt.ids.append(given.trace_id)
        self._attach(said)
        return receipt

    def flush(self) -> None:
        """Write the counts that are so far only in memory."""
        with self._counting:
            counts, self._counts = self._counts, Counter()
        try:
            now = time.time()
            Tallies(self._store).add([Entry(name, now, value, n) for (name, value), n in counts.items()])
        except RagcaliperError:
            with self._counting:
                self._counts += counts
            raise

    def _stored(self, ids: Iterable[str]) -> set[str]:
        """Those of these traces whose feedback is stored. That on the others is only counted."""
        wanted = set(ids)
        picked = {each for each in wanted if is_picked(each, self._settings.sample_rate)}
        return picked | self._queue.known(sorted(wanted - picked))

    def _to_store(self, given: Feedback) -> Json:
        body = given.model_dump(exclude={"trace_id"}) | {"satisfaction": given.satisfaction}
        protected = self.privacy.protect(body)
        return {name: protected.get(name) for name in body}

    def _attach(self, said: Sequence[tuple[Feedback, Json | None, float]]) -> None:
        self._queue.add_feedback(
            [Said(canonical_id(given.trace_id), body, when) for given, body, when in said if body]
        )
        for given, body, _ in said:
            if not body and given.satisfaction is not None:
                self._count(SATISFACTION, 1, given.satisfaction)

    def _keep(self, parts: dict[str, dict[str, Part]], due: float, receipt: Receipt) -> Receipt:
        if parts:
            with self._writing:  # threads queue here more fairly than at SQLite's lock
                self._check_room()
                self._queue.put(parts, due, new=self._affordable)
                self._waiting += len(parts)
                receipt.picked = list(parts) if self._affordable else []
        self._count("received", self._news(receipt.ids))
        self._count("rejected", len(receipt.rejected))
        return receipt

    def _check_room(self) -> None:
        if time.monotonic() - self._looked >= 1:
            self._waiting, self._affordable = Traffic(self._store).waiting(), bool(self.budget.allows())
            self._looked = time.monotonic()
        if self._affordable and self._waiting >= self._settings.queue_limit:
            self._count("throttled", 1)
            raise QueueFullError(
                tr(
                    "The queue of traces to score is full. Lower the sample rate, or add workers.",
                    "待评分的链路队列已满。请降低采样率，或增加 worker。",
                )
            )

    def _news(self, ids: Collection[str]) -> int:
        """How many of these have not been counted lately."""
        with self._counting:
            newer, older = self._seen
            new = set(ids) - newer - older
            newer |= new
            if len(newer) > _REMEMBERED:
                self._seen = (set(), newer)
        return len(new)

    def _count(self, name: str, n: int, value: float = 0.0) -> None:
        if n:
            with self._counting:
                self._counts[name, value] += n


def _read_each(messages: Sequence[object], read: Callable[[object], _T], receipt: Receipt) -> dict[int, _T]:
    """Those that can be read, by their position."""
    found = {}
    for position, message in enumerate(messages):
        with _rejecting(position, receipt):
            found[position] = read(message)
    return found


@contextmanager
def _rejecting(position: int, receipt: Receipt) -> Iterator[None]:
    try:
        yield
    except (ValueError, RecursionError) as error:
        receipt.rejected[position] = str(error)[:300]
