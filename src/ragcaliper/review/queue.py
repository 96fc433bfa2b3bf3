"""A queue, the labels given in it, and where each of its items stands."""

import json
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import polars as pl
from pydantic import BaseModel, Field

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.results.files import write_table
from ragcaliper.review.rubric import Rubric
from ragcaliper.samples.sample import Sample
from ragcaliper.settings import load_settings
from ragcaliper.store import Store
from ragcaliper.store.review import Queues

Method = Literal["random", "stratified", "flagged", "unsure", "disputed"]
State = Literal["open", "escalated", "disputed", "settled"]
Action = Literal["hold", "label", "skip", "escalate", "rule"]


def now() -> datetime:
    return datetime.now(UTC)


class Judged(BaseModel):
    """What the judge said of a whole run, on a scale where 1 is good."""

    metric: str
    ruler: dict[str, str]
    scores: int
    """Scored or failed: the answers that the metric applies to."""
    mean: float | None = None
    passing: tuple[float, float | None, float | None] | None = None
    """The share that passes, and its interval."""


class Draw(BaseModel):
    method: Method
    source: str
    version: str
    """A hash of the texts that it was drawn from."""
    seed: int
    by: str | None = None
    strata: dict[str, int]
    """How many samples there were to draw from, in each stratum."""
    judged: Judged | None = None


class Item(BaseModel):
    """What is known of an item, and is never shown to its reviewers."""

    id: str
    stratum: str = ""
    applies: bool = False
    """The judge scored it, or failed to."""
    score: float | None = None
    claims: list[float] = []
    """Each claim's probability."""
    trap: str | None = None
    """The known verdict."""
    spot_check: bool = False


class Entry(BaseModel):
    """What a reviewer submits. Offsets are code points of the answer."""

    verdict: str | None = None
    steps: list[bool] = Field(default=[], max_length=100)
    spans: list[tuple[int, int]] = Field(default=[], max_length=200)
    note: str = Field(default="", max_length=10_000)
    question: str = Field(default="", max_length=10_000)
    reference: str = Field(default="", max_length=50_000)
    grades: list[Literal[0, 1, 2, 3]] = Field(default=[], max_length=1_000)
    seconds: float | None = Field(default=None, ge=0, allow_inf_nan=False)

    @property
    def substance(self) -> tuple[object, ...]:
        """Two entries agree when this is equal."""
        return self.verdict, self.question, self.reference, tuple(self.grades)


class Label(Entry):
    item: int
    rater: str
    action: Action = "label"
    rubric: str = ""
    at: datetime = Field(default_factory=now)


class Plan(BaseModel):
    id: str = Field(default_factory=lambda: f"q{secrets.token_hex(4)}")
    name: str
    created: datetime = Field(default_factory=now)
    rubric: Rubric
    draw: Draw
    per_item: int
    experts_only: bool
    items: list[Item]
    """Numbered from 1, in random order."""


@dataclass
class Standing:
    number: int
    item: Item
    needs: int
    latest: dict[str, Label] = field(default_factory=dict)
    """Each reviewer's last word on it."""
    ruling: Label | None = None

    def given(self, action: Action = "label") -> list[Label]:
        return [each for each in self.latest.values() if each.action == action]

    @property
    def verdicts(self) -> list[Label]:
        """The labels that stand, and the ruling."""
        return [*self.given(), self.ruling] if self.ruling else self.given()

    @property
    def state(self) -> State:
        labels = self.given()
        if self.ruling:
            return "settled"
        if len(labels) < self.needs:
            return "escalated" if self.given("escalate") else "open"
        return "settled" if self.item.trap or len({each.substance for each in labels}) == 1 else "disputed"

    @property
    def outcome(self) -> Label | None:
        return self.ruling or (self.given()[0] if self.state == "settled" else None)


class Queue:
    """A queue as it stood when it was loaded."""

    def __init__(self, shelf: Queues, plan: Plan, labels: Iterable[str]) -> None:
        self.shelf, self.plan = shelf, plan
        self.labels: list[Label] = []
        """In the order given, the changed ones too."""
        self.standings = [Standing(at, item, plan.per_item) for at, item in enumerate(plan.items, 1)]
        for body in labels:
            self.note(Label.model_validate_json(body))

    @contextmanager
    def changing(self) -> Iterator["Queue"]:
        """The queue as it stands now, locked. What is noted on it is saved when the block ends."""
        with self.shelf.appending(self.plan.id) as (earlier, added):
            fresh = Queue(self.shelf, self.plan, earlier)
            yield fresh
            added += [label.model_dump_json() for label in fresh.labels[len(earlier) :]]

    def note(self, label: Label) -> None:
        self.labels.append(label)
        standing = self.standings[label.item - 1]
        if label.action == "rule":
            standing.ruling = label
        else:
            standing.latest[label.rater] = label

    @property
    def real(self) -> list[Standing]:
        return [each for each in self.standings if not each.item.trap]

    @property
    def counts(self) -> dict[State, int]:
        states = [each.state for each in self.real]
        return {state: states.count(state) for state in ("open", "escalated", "disputed", "settled")}

    @cached_property
    def samples(self) -> list[Sample]:
        return [Sample(**json.loads(body)) for body in self.shelf.items(self.plan.id)]

    def sample(self, number: int) -> Sample:
        if not 1 <= number <= len(self.standings):
            name = self.plan.name
            raise InputError(
                tr(f"Queue {name!r} has no item {number}.", f"队列 {name!r} 中没有第 {number} 条。")
            )
        return Sample(**json.loads(self.shelf.items(self.plan.id, number)[0]))

    def write_labels(self, path: str | Path) -> None:
        """Every standing label and ruling."""
        rows = [
            {"item": each.number, "rater": label.rater, "label": label.verdict, "sample": each.item.id}
            | {"state": each.state, "trap": each.item.trap}
            | label.model_dump(mode="json", exclude={"verdict"})
            for each in self.standings
            for label in each.verdicts
        ]
        write_table(pl.DataFrame(rows, infer_schema_length=None), Path(path))

    def to_dict(self) -> dict[str, Any]:
        about = self.plan.model_dump(mode="json", exclude={"items", "rubric"})
        rubric = {"name": self.plan.rubric.name, "version": self.plan.rubric.version}
        return about | {"rubric": rubric, "items": len(self.real), "counts": self.counts}


def queues_in(store: Store, name: str | None = None) -> list[Queue]:
    """The project's queues, newest first."""
    shelf = Queues(store)
    plans = sorted(map(Plan.model_validate_json, shelf.bodies(name)), key=lambda plan: plan.created)
    return [Queue(shelf, plan, shelf.labels(plan.id)) for plan in reversed(plans)]


def queue_in(store: Store, name: str) -> Queue:
    if found := queues_in(store, name):
        return found[0]
    raise InputError(
        tr(
            f"Project {store.project!r} has no queue {name!r}. `ragcaliper review` lists them.",
            f"项目 {store.project!r} 中没有队列 {name!r}。可用 `ragcaliper review` 查看列表。",
        )
    )


def load_queue(name: str, **settings: Any) -> Queue:
    """A stored queue with its labels, by its name or id."""
    with Store(load_settings(**settings)) as store:
        return queue_in(store, name)
