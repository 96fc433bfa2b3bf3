"""Actions: what the team means to change, what it expects, and what came of it."""

from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from ragcaliper.diagnosis.diagnose import diagnose
from ragcaliper.diagnosis.result import Diagnosis, Lead
from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.results.comparison import MetricChange
from ragcaliper.results.info import Label
from ragcaliper.runs.baseline import RunOrName, run_of
from ragcaliper.runs.compare import compare
from ragcaliper.settings import load_settings
from ragcaliper.settings.diagnosis import DiagnosisSettings
from ragcaliper.store import Store
from ragcaliper.store.diagnosis import Actions

Quadrant = Literal["quick_win", "major_project", "fill_in", "avoid"]
Outcome = Literal["worked", "fell_short", "harmed", "inconclusive"]

_FOLLOW_ANY_CHANGE = ("commit", "data_version", "source")


class Verification(BaseModel):
    """An action's run against a later one. `actual` is the change in the share of good samples."""

    run: str
    outcome: Outcome
    actual: float
    low: float | None
    high: float | None
    fixed: list[str]
    fixed_of_aim: int
    """How many of the cases that the action aimed at are among `fixed`."""
    broken: list[str]
    metrics: dict[str, MetricChange]
    latency: dict[str, tuple[float, float]]
    """Percentiles in seconds, before and after."""
    changed: dict[str, tuple[Label | None, Label | None]]
    """The settings that differ. With more than one, the effect cannot be put down to the action."""


class Action(BaseModel):
    number: int = 0
    title: str
    run: str
    hotspot: str
    ids: list[str]
    """The bad samples that it aims at."""
    expected: float
    """The share of all checked samples that it should mend."""
    cost: float
    """In days of work."""
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    verifications: list[Verification] = []

    def quadrant(self, cuts: DiagnosisSettings) -> Quadrant:
        if self.expected >= cuts.high_gain:
            return "quick_win" if self.cost <= cuts.low_cost else "major_project"
        return "fill_in" if self.cost <= cuts.low_cost else "avoid"


def add_action(
    title: str,
    diagnosis: Diagnosis,
    *,
    cost: float,
    hotspot: str | None = None,
    expected: float | None = None,
    **settings: Any,
) -> Action:
    """Record an action against a hotspot (its number or name) or a cause; by default, the first of them.

    `expected` is the share of all samples that it should mend; by default, all that it aims at.
    """
    if not (title.strip() and 0 <= cost < float("inf") and (expected is None or 0 <= expected <= 1)):
        raise InputError(
            tr(
                "An action needs a title, a cost of 0 days or more, and an expected gain from 0 to 1.",
                "行动需要标题、不小于 0 的成本（人天），以及 0 到 1 之间的预期收益。",
            )
        )
    lead = _lead(diagnosis, hotspot)
    gain = lead.gain if expected is None else expected
    action = Action(
        title=title, run=diagnosis.run.info.id, hotspot=lead.name, ids=lead.ids, expected=gain, cost=cost
    )
    with Store(load_settings(**settings)) as store:
        action.number = Actions(store).add(action.model_dump_json())
    return action


def list_actions(**settings: Any) -> list[Action]:
    """The project's actions, oldest first."""
    with Store(load_settings(**settings)) as store:
        bodies = Actions(store).all()
    return [Action.model_validate_json(body).model_copy(update={"number": n}) for n, body in bodies.items()]


def verify_action(number: int, run: RunOrName, **settings: Any) -> Action:
    """Set a later run against the action's own, and add the result to its `verifications`."""
    action = _numbered(number, settings)
    base, new = run_of(action.run, settings), run_of(run, settings)
    if new.info.created <= base.info.created:
        raise InputError(
            tr(
                f"Run {new.info.title} is not later than the action's. Make the change and evaluate again.",
                f"评测 {new.info.title} 并不晚于该行动所依据的评测。请在改动之后重新评测。",
            )
        )
    comparison = compare(base, new)
    drop = diagnose(new, baseline=base, **settings).drop
    assert drop is not None
    before, after = base.summary.latency or {}, new.summary.latency or {}
    result = Verification(
        run=new.info.id,
        outcome=_outcome(drop.low, drop.high, action.expected),
        actual=drop.difference,
        low=drop.low,
        high=drop.high,
        fixed=drop.fixed,
        fixed_of_aim=len(set(drop.fixed) & set(action.ids)),
        broken=drop.broken,
        metrics=comparison.metrics,
        latency={point: (before[point], after[point]) for point in before if point in after},
        changed={name: both for name, both in comparison.settings.items() if name not in _FOLLOW_ANY_CHANGE},
    )
    action.verifications = [*(each for each in action.verifications if each.run != result.run), result]
    with Store(load_settings(**settings)) as store:
        Actions(store).update(number, action.model_dump_json())
    return action


def remove_action(number: int, **settings: Any) -> None:
    with Store(load_settings(**settings)) as store:
        Actions(store).remove(_numbered(number, settings).number)


def _outcome(low: float | None, high: float | None, expected: float) -> Outcome:
    if low is None or high is None:
        return "inconclusive"
    if high < expected:
        return "harmed" if high < 0 else "fell_short"
    return "worked" if low > 0 else "inconclusive"


def _lead(diagnosis: Diagnosis, name: str | None) -> Lead:
    leads = {lead.name: lead for lead in [*diagnosis.hotspots, *diagnosis.causes]}
    numbered = {str(number): lead for number, lead in enumerate(diagnosis.hotspots, 1)}
    if found := (leads | numbered).get(name or next(iter(leads), "")):
        return found
    known = ", ".join(leads) or tr("none", "无")
    raise InputError(
        tr(
            f"The run has no such hotspot or cause. It has: {known}.",
            f"该评测没有这个热点或原因。现有：{known}。",
        )
    )


def _numbered(number: int, settings: dict[str, Any]) -> Action:
    if found := next((action for action in list_actions(**settings) if action.number == number), None):
        return found
    raise InputError(
        tr(
            f"There is no action {number}. `ragcaliper action` lists them.",
            f"没有编号为 {number} 的行动。可用 `ragcaliper action` 查看列表。",
        )
    )
