"""The experiments and rollouts that the server assigns users to, and the log of what was decided."""

import re
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel

from ragcaliper.errors import InputError
from ragcaliper.experiments.assignment import CONTROL, TREATMENT, assign
from ragcaliper.experiments.events import Unit
from ragcaliper.language import tr
from ragcaliper.settings.experiments import CanarySettings
from ragcaliper.store import Store
from ragcaliper.store.experiments import Experiments

_NAME = re.compile(r"\w[\w.-]{0,63}")


class Experiment(BaseModel, frozen=True):
    name: str
    unit: Unit = "user"
    share: float
    """Of the units, those that are not in the control."""
    variants: tuple[str, ...] = (TREATMENT,)
    state: Literal["running", "stopped", "released", "rolled_back"] = "running"
    since: datetime
    """When the share was set. Only later events count, since some units changed arms then."""
    until: datetime | None = None
    canary: CanarySettings | None = None
    """A rollout's rules, as they were when it started."""
    lower: tuple[str, ...] = ()
    stage: int = 0
    announced: bool = True
    """Whether the webhook knows this share."""
    version: int = 0

    @property
    def split(self) -> dict[str, float]:
        return {CONTROL: 1 - self.share} | dict.fromkeys(self.variants, self.share / len(self.variants))

    @property
    def served(self) -> float:
        """The share that gets the change now."""
        return {"running": self.share, "released": 1.0}.get(self.state, 0.0)

    def variant_of(self, unit: str) -> str:
        return assign(self.name, unit, self.served, self.variants)

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude={"announced"}) | {"share": self.served}


class Evidence(BaseModel):
    """One metric in one stage. The change and its interval are relative, and below 0 is worse."""

    base: float | None
    new: float | None
    units: tuple[int, int]
    change: float | None = None
    low: float | None = None
    high: float | None = None


class Decision(BaseModel):
    at: datetime
    action: Literal["start", "hold", "advance", "release", "rollback", "stop"]
    reason: Literal["asked", "time", "data", "doubt", "passed", "fell"] = "asked"
    share: float
    """From now on."""
    file: str | None = None
    """Where the evidence came from, if not from the traffic."""
    evidence: dict[str, Evidence] = {}
    failed_checks: list[str] = []
    warnings: list[str] = []


def moment(given: datetime | None = None) -> datetime:
    """Now by default. A time without a zone is in UTC, as in an events file."""
    return given.replace(tzinfo=given.tzinfo or UTC) if given else datetime.now(UTC)


class Registry:
    def __init__(self, store: Store) -> None:
        self._kept = Experiments(store)

    def all(self) -> list[Experiment]:
        """The newest first."""
        found = map(Experiment.model_validate_json, self._kept.bodies())
        return sorted(found, key=lambda each: each.since, reverse=True)

    def find(self, name: str) -> Experiment | None:
        bodies = self._kept.bodies(name) if _NAME.fullmatch(name) else ()
        return Experiment.model_validate_json(bodies[0]) if bodies else None

    def get(self, name: str, *, rollout: bool = False) -> Experiment:
        if (found := self.find(name)) and (found.canary or not rollout):
            return found
        kind = tr("rollout", "灰度发布") if rollout else tr("experiment", "实验")
        raise InputError(tr(f"There is no {kind} {name!r}.", f"没有名为 {name!r} 的{kind}。"))

    def log(self, name: str, limit: int | None = None) -> list[Decision]:
        """The newest first."""
        return [Decision.model_validate_json(body) for body in self._kept.log(name, limit)]

    def start(self, new: Experiment) -> Experiment:
        """One that has ended may start again, and keeps its log."""
        names = (new.name, *new.variants)
        if not all(map(_NAME.fullmatch, names)) or len({*map(str.lower, new.variants), CONTROL}) < len(names):
            raise InputError(
                tr(
                    "A name is up to 64 letters, digits, dots and dashes, and each arm needs its own.",
                    "名称最多 64 个字符，可含文字、数字、点和连字符，且各组不能重名。",
                )
            )
        if not 0 < new.share < 1:
            raise InputError(tr("The share must be between 0 and 1.", "比例应在 0 和 1 之间。"))
        if (old := self.find(new.name)) and old.state == "running":
            raise InputError(tr(f"{new.name} is running already.", f"{new.name} 已在进行中。"))
        new = new.model_copy(update={"version": old.version if old else 0})
        return self.change(new, Decision(at=new.since, action="start", share=new.share))

    def change(self, old: Experiment, why: Decision | None, **changes: Any) -> Experiment:
        """Refused if `old` is out of date, so that a slow check never undoes a rollback."""
        new = old.model_copy(update=changes | {"version": old.version + 1})
        logged = why.model_dump_json() if why else None
        if not self._kept.save(new.name, new.version, new.model_dump_json(), logged):
            raise InputError(tr(f"{old.name} has just changed. Try again.", f"{old.name} 刚被更改，请重试。"))
        return new
