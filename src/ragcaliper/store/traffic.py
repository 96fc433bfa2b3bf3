"""Reading the traces of live traffic that have been judged."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Literal

import polars as pl
import sqlalchemy as sa

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.results.info import RunInfo
from ragcaliper.results.run import FINDINGS, Case, Run
from ragcaliper.samples.reader import frame_of
from ragcaliper.samples.sample import Sample
from ragcaliper.samples.score import Score, score_column
from ragcaliper.store.rollups import Rollups
from ragcaliper.store.runs import Records
from ragcaliper.store.schema_monitor import SORTABLE, feedback, storable, trace_bodies, trace_queue, traces

MOST_COUNTED = 10_000
SEARCH_DEPTH = 20_000
_MOST_RATED = 5_000
_CHUNK = 1_000

State = Literal["scored", "skipped", "failed"]


@dataclass(frozen=True, kw_only=True)
class Filter:
    """Which traces are meant. Whatever is given must all hold."""

    since: datetime | None = None
    until: datetime | None = None
    segment: str | None = None
    session: str | None = None
    state: State | None = None
    flagged: bool = False
    liked: bool | None = None
    """With feedback above, or below, the middle of its scale, among the newest 5,000 such."""
    below: dict[str, float] = field(default_factory=dict)
    at_least: dict[str, float] = field(default_factory=dict)
    text: str | None = None
    """In the beginning of the question or answer. Like `tags`, it sees the newest `SEARCH_DEPTH` only."""
    tags: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Line:
    """A trace in a list. `question` and `answer` are their beginnings."""

    id: str
    time: datetime
    state: State
    segment: str
    session: str | None
    user: str | None
    ruler: str
    flagged: bool
    question: str
    answer: str
    tags: dict[str, str]
    values: dict[str, float | None]
    """One for each of `SORTABLE`."""
    feedback: list[dict[str, Any]]
    """One for each user: `user`, `satisfaction` from 0 to 1, `thumbs`, `rating`, `comment` and `values`."""

    @property
    def satisfaction(self) -> float | None:
        given = [each["satisfaction"] for each in self.feedback if each["satisfaction"] is not None]
        return sum(given) / len(given) if given else None


@dataclass(frozen=True)
class Trace(Line):
    case: Case
    """The sample with its scores and findings, as a run has them."""


@dataclass(frozen=True)
class Page:
    lines: list[Line]
    total: int
    """At most `MOST_COUNTED`, which stands for that many or more."""


_ALL = Filter()


class Traffic(Records):
    def page(
        self,
        where: Filter = _ALL,
        *,
        sort: str = "time",
        descending: bool = True,
        offset: int = 0,
        limit: int = 50,
    ) -> Page:
        """Sorting by a metric leaves out the traces that have no value for it."""
        keys = [traces.c.time] if sort == "time" else [_metric(sort), traces.c.time]
        # PostgreSQL orders equal rows anew for each page. SQLite does not, and this would cost it its index.
        keys += [traces.c.number] if self._database.kind == "postgresql" else []
        chosen = self._numbers(where).where(keys[0].is_not(None))
        count = sa.select(sa.func.count()).select_from(chosen.limit(MOST_COUNTED).subquery())
        ordered = chosen.order_by(*(key.desc() if descending else key for key in keys))
        numbers = self._database.column(ordered.offset(offset).limit(limit)) if offset < MOST_COUNTED else []
        last = len(numbers) < limit and bool(numbers or not offset)
        total = offset + len(numbers) if last else self._database.value(count) or 0
        return Page([Line(**fields) for fields in self._rows(numbers)], total)

    def lines(self, where: Filter = _ALL) -> Iterator[Line]:
        """All of them, oldest first."""
        numbers = self._database.column(self._numbers(where).order_by(traces.c.time, traces.c.number))
        return (Line(**fields) for fields in self._rows(numbers))

    def run(self, where: Filter = _ALL, limit: int | None = None) -> Run:
        """The newest `limit` as a run, oldest first, with the tags `time`, `flagged` and `feedback`.

        Where the judge has changed, the scores of earlier rulers are skipped.
        """
        newest = self._numbers(where).order_by(traces.c.time.desc(), traces.c.number.desc()).limit(limit)
        found = list(self._whole(self._database.column(newest)[::-1]))
        if not found:
            raise InputError(
                tr(
                    "No such trace has been judged. `ragcaliper serve` takes them in.",
                    "没有符合条件的已评分链路。可用 `ragcaliper serve` 接收链路。",
                )
            )
        used, rulers = {each.ruler for each in found}, Rollups(self._store).rulers
        ruler = next(key for key in reversed(rulers) if key in used)
        other = Score.skipped(tr("judged by an earlier ruler", "由此前的评审配置打分"))
        scores = [
            score_column(name, [each.case.scores[name] if each.ruler == ruler else other for each in found])
            for name in rulers[ruler]
        ]
        findings = [(_declined(each), json.dumps(each.case.findings)) for each in found]
        parts = {
            "samples": frame_of(map(_tagged, found)),
            "scores": pl.DataFrame(scores),
            "findings": pl.DataFrame(findings, FINDINGS, orient="row"),
        }
        info = RunInfo(project=self._project, kind="traffic", source="traffic", status="finished")
        info.samples, info.metrics = len(found), rulers[ruler]
        return Run(info, parts.get)

    def find(self, trace_id: str) -> Trace | None:
        query = sa.select(traces.c.number).where(self._mine(traces), traces.c.id == storable(trace_id))
        return next(self._whole(self._database.column(query)), None)

    def flag(self, trace_ids: Sequence[str], flagged: bool = True) -> None:
        """Mark traces for review, or clear the mark for good."""
        these = traces.update().where(self._mine(traces), traces.c.id.in_(trace_ids))
        self._database.change(these, {"flagged": flagged})

    def waiting(self) -> int:
        """How many picked traces have yet to be judged."""
        return self._database.column(sa.select(sa.func.count()).where(self._mine(trace_queue)))[0]

    def latest(self, ruler: str, count: int) -> Sequence[sa.Row[Any]]:
        """For statistics: `id`, `time`, `segment`, `flagged` and the sortable metrics, oldest first."""
        columns = (traces.c[name] for name in ("id", "time", "segment", "flagged", *SORTABLE))
        newest = self._numbers(_ALL).order_by(traces.c.time.desc()).limit(count)
        query = sa.select(*columns).where(traces.c.number.in_(newest), traces.c.ruler == ruler)
        return self._database.rows(query.order_by(traces.c.time, traces.c.number))

    def _numbers(self, where: Filter) -> sa.Select[int]:
        same = {name: getattr(where, name) for name in ("session", "state")}
        # An expression has no index, so SQLite takes that of the condition which few traces meet.
        rare = where.flagged or where.session or where.state == "failed"
        segment = traces.c.segment.concat("") if rare else traces.c.segment
        query = sa.select(traces.c.number).where(
            self._mine(traces) if where.liked is None else self._rated(where.liked),
            traces.c.time >= (where.since.timestamp() if where.since else 0),
            *([traces.c.time < where.until.timestamp()] if where.until else []),
            *(traces.c[name] == storable(value) for name, value in same.items() if value is not None),
            *([] if where.segment is None else [segment == storable(where.segment)]),
            *([traces.c.flagged == sa.true()] if where.flagged else []),
            *(_metric(name) < bound for name, bound in where.below.items()),
            *(_metric(name) >= bound for name, bound in where.at_least.items()),
        )
        if where.text or where.tags:
            newest = query.order_by(traces.c.time.desc()).limit(SEARCH_DEPTH)
            found = sa.select(trace_bodies.c.trace).where(trace_bodies.c.trace.in_(newest), *_searches(where))
            return sa.select(traces.c.number).where(traces.c.number.in_(found))
        return query

    def _rated(self, liked: bool) -> sa.ColumnElement[bool]:
        side = feedback.c.satisfaction > 0.5 if liked else feedback.c.satisfaction < 0.5
        said = sa.select(feedback.c.trace_id).where(self._mine(feedback), side)
        newest = said.order_by(feedback.c.time.desc()).limit(_MOST_RATED)
        rated = sa.select(traces.c.number).where(self._mine(traces), traces.c.id.in_(newest))
        return traces.c.number.in_(rated.correlate(None))

    def _rows(self, numbers: Sequence[int], *more: sa.ColumnElement[Any]) -> Iterator[dict[str, Any]]:
        """The fields of a `Line`, and `more`, in the order of `numbers`."""
        texts = (trace_bodies.c.question, trace_bodies.c.answer, trace_bodies.c.tags)
        query = sa.select(traces, *texts, *more).join_from(traces, trace_bodies)
        said = sa.select(feedback.c.trace_id, feedback.c.body).where(self._mine(feedback))
        for start in range(0, len(numbers), _CHUNK):
            chunk, given = numbers[start : start + _CHUNK], defaultdict(list)
            rows = {row.number: row for row in self._database.rows(query.where(traces.c.number.in_(chunk)))}
            theirs = feedback.c.trace_id.in_([row.id for row in rows.values()])
            for trace_id, body in self._database.rows(said.where(theirs)):
                given[trace_id].append(json.loads(body))
            for row in (rows[number] for number in chunk if number in rows):
                yield _fields(row) | {"feedback": given[row.id]}

    def _whole(self, numbers: Sequence[int]) -> Iterator[Trace]:
        for fields in self._rows(numbers, trace_bodies.c.body):
            body = json.loads(fields.pop("body"))
            scores = {name: Score(**each) for name, each in body["scores"].items()}
            yield Trace(**fields, case=Case(0, Sample(**body["sample"]), scores, body["findings"]))


def _metric(name: str) -> sa.Column[float]:
    if name not in SORTABLE:
        known = ", ".join(SORTABLE)
        raise InputError(
            tr(f"Traces sort and filter by: {known}.", f"链路只能按这些指标排序和筛选：{known}。")
        )
    return traces.c[name]


def _searches(where: Filter) -> Iterator[sa.ColumnElement[bool]]:
    if where.text:
        texts = (trace_bodies.c.question, trace_bodies.c.answer)
        yield sa.or_(*(each.icontains(storable(where.text), autoescape=True) for each in texts))
    for name, value in where.tags.items():
        pair = json.dumps({name: value})[1:-1]
        yield sa.func.replace(trace_bodies.c.tags, pair, "") != trace_bodies.c.tags  # LIKE may ignore case


def _fields(row: sa.Row[Any]) -> dict[str, Any]:
    fields = row._asdict()
    del fields["number"], fields["project"], fields["received"]
    fields["values"] = {name: fields.pop(name) for name in SORTABLE}
    fields["time"] = datetime.fromtimestamp(row.time, UTC)
    return fields | {"flagged": bool(row.flagged), "tags": json.loads(row.tags)}


def _tagged(trace: Trace) -> Sample:
    where = {"time": trace.time.isoformat(timespec="milliseconds"), "segment": trace.segment or None}
    marks = {"flagged": trace.flagged, "feedback": trace.satisfaction}
    return replace(trace.case.sample, tags=trace.tags | where | marks)


def _declined(trace: Trace) -> bool | None:
    return None if (value := trace.values["refusal_rate"]) is None else bool(value)
