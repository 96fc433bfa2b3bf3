"""The outcome of a check on the judge. The newest of each kind make up its health."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple
from datetime import datetime
from typing import Any, Literal, get_args

from numpy.typing import NDArray
from pydantic import BaseModel, Field

from ragcaliper.language import speaking, tr
from ragcaliper.review.queue import now
from ragcaliper.review.rubric import Words, said
from ragcaliper.settings import Settings, load_settings
from ragcaliper.stats.intervals import Interval, mean_interval
from ragcaliper.store import Store
from ragcaliper.store.review import JudgeRecords

Kind = Literal[
    "alignment",
    "validity",
    "satisfaction",
    "stability",
    "drift",
    "bias",
    "calibration",
    "corrected",
    "takeover",
]
Status = Literal["ok", "warning", "unknown"]

FEWEST = 10
"""No verdict is given on fewer samples than this."""


class Figure(BaseModel):
    name: str
    group: str | None = None
    value: float | None
    low: float | None = None
    high: float | None = None
    samples: int


class Check(BaseModel):
    kind: Kind
    at: datetime = Field(default_factory=now)
    source: str
    metric: str
    ruler: dict[str, str] = {}
    figures: list[Figure] = []
    """The first is the headline."""
    warnings: list[Words] = []
    """In both languages, as notes are, since a check is read long after it ran."""
    notes: list[Words] = []
    cases: list[dict[str, Any]] = []
    """The samples to look at: their ids and scores, and no text."""
    failed: int = 0
    """How many judgments could not be made."""

    @property
    def value(self) -> float | None:
        return self.figures[0].value if self.figures else None

    @property
    def status(self) -> Status:
        if self.warnings:
            return "warning"
        return "unknown" if self.failed or self.value is None or self.figures[0].samples < FEWEST else "ok"

    @property
    def summary(self) -> str:
        if self.warnings:
            return " ".join(map(said, self.warnings))
        if self.status == "ok":
            return tr("Nothing is amiss.", "未发现问题。")
        if self.failed:
            return tr(
                f"{self.failed:,} judgments failed, so the check is incomplete.",
                f"有 {self.failed:,} 次评判失败，检查不完整。",
            )
        return tr("There is too little to tell.", "数据太少，无法判断。")

    def add(
        self, name: str, found: Interval | float | None, samples: int, group: str | None = None
    ) -> Figure:
        value, low, high = astuple(found) if isinstance(found, Interval) else (found, None, None)
        self.figures.append(Figure(name=name, group=group, value=value, low=low, high=high, samples=samples))
        return self.figures[-1]

    def add_rate(self, name: str, hits: NDArray[Any], group: str | None = None) -> Figure:
        return self.add(name, mean_interval(hits) if len(hits) else None, len(hits), group)

    def warn(self, en: str, zh: str) -> None:
        self.warnings.append({"en": en, "zh": zh})

    def note(self, en: str, zh: str) -> None:
        self.notes.append({"en": en, "zh": zh})

    def __getitem__(self, name: str) -> Figure:
        """The first figure of this name."""
        return {each.name: each for each in reversed(self.figures)}[name]

    def keep(self, store: Store) -> "Check":
        JudgeRecords(store).add(self.kind, self.model_dump_json())
        return self

    def to_dict(self) -> dict[str, Any]:
        words = {"warnings": [*map(said, self.warnings)], "notes": [*map(said, self.notes)]}
        return {"status": self.status, "value": self.value} | self.model_dump(mode="json") | words


@contextmanager
def opened(settings: dict[str, Any]) -> Iterator[tuple[Store, Settings]]:
    loaded = load_settings(**{name: value for name, value in settings.items() if name != "lang"})
    with speaking(settings.get("lang")), Store(loaded) as store:
        yield store, loaded


def latest_checks(store: Store) -> dict[Kind, Check]:
    records = JudgeRecords(store)
    return {kind: Check.model_validate_json(body) for kind in get_args(Kind) for body in records.newest(kind)}


def judge_health(**settings: Any) -> dict[Kind, Check]:
    """The newest result of each check that has been run."""
    with opened(settings) as (store, _):
        return latest_checks(store)
