"""An experiment's verdict. Each assigned unit counts once, however many events it has."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import numpy as np

from ragcaliper.errors import InputError
from ragcaliper.experiments import checks
from ragcaliper.experiments.events import DERIVED, Codes, Events, Unit, arms_of
from ragcaliper.experiments.reading import IDS, LABELS
from ragcaliper.experiments.sequential import ALPHA, Arm, Contrast, holm
from ragcaliper.language import tr
from ragcaliper.samples.table import name_key, noted
from ragcaliper.settings.experiments import Group

_CONTROLS = ("control", "a", "对照组", "对照", "a组", "baseline", "0")
_SOUNDS_BAD = re.compile("handoff|escalat|latency|cost|error|fail|refus|halluc|churn|转人工|延迟|耗时|拒答")


@dataclass(frozen=True, kw_only=True)
class Design:
    """What the events do not say about the experiment. All of it has a default."""

    control: str | None = None
    unit: Unit | None = None
    metrics: Sequence[str] = ()
    split: Mapping[str, float] = field(default_factory=dict)
    final: bool = False


@dataclass(frozen=True, kw_only=True)
class Effect:
    """A variant minus the control. `p` and the interval allow for the number of metrics and variants."""

    difference: float | None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    verdict: Literal["better", "worse", "inconclusive"] = "inconclusive"
    base: float | None
    new: float | None
    units: tuple[int, int]
    """Those with a value, in the control and in the variant."""
    higher_is_better: bool
    group: Group


@dataclass(frozen=True)
class Variant:
    variant: str
    metrics: dict[str, Effect]

    def that_are(self, verdict: str) -> list[str]:
        return [name for name, effect in self.metrics.items() if effect.verdict == verdict]

    @property
    def verdict(self) -> str:
        found = [verdict for verdict in ("better", "worse") if self.that_are(verdict)]
        return "mixed" if found[1:] else found[0] if found else "inconclusive"


@dataclass(frozen=True, kw_only=True)
class Analysis:
    control: str
    unit: Unit
    arms: dict[str, int]
    events: int
    final: bool
    variants: list[Variant]
    checks: dict[str, checks.Check]
    warnings: list[str]

    @property
    def metrics(self) -> dict[str, Effect]:
        """Those of the first variant."""
        return self.variants[0].metrics

    @property
    def doubts(self) -> list[str]:
        """What the failed checks say. Any of them qualifies the verdict."""
        return [check.message for check in self.checks.values() if check.status == "failed"]

    def to_dict(self) -> dict[str, Any]:
        """As `--json` prints it."""
        rest = {name: value for name, value in asdict(self).items() if name != "variants"}
        first, *others = ({"verdict": each.verdict} | asdict(each) for each in self.variants)
        return first | {"qualified": bool(self.doubts)} | rest | {"others": others}


def analyse(events: Events, design: Design) -> Analysis:
    _require(events, "variant")
    unit, labels = design.unit or checks.assigned_unit(events), events.labels["variant"]
    _require(events, unit)
    control, split = _control(labels, design.control), _split(labels, design.split)
    names = events.named(design.metrics, DERIVED) or list(events.metrics)
    if not names:
        raise InputError(tr(f"{events.source} has no column of numbers.", f"{events.source} 中没有数字列。"))
    warnings = [*events.warnings, *_direction_hints(events, names)]
    events = replace(events, metrics={name: events.metrics[name] for name in names if name in events.metrics})
    for key in ("variant", unit):
        if (blank := events.keys[key] < 0).any():
            what = tr(f"left out, as it has no {key}", f"缺少 {key}，未参与分析")
            warnings.append(noted(events.blanks.get(key, events.source), what, int(blank.sum())))
            events = events.where(~blank)
    arms = arms_of(events.keys[unit], events.keys["variant"])
    counts = np.bincount(arms[arms >= 0], minlength=len(labels))
    others = set(range(len(labels))) - {control}
    stray = max(counts[arm] for arm in others) / 2  # a mistyped arm must not become the first variant
    order = [control, *sorted(others, key=lambda arm: (counts[arm] < stray, labels[arm]))]
    sizes = {labels[arm]: int(counts[arm]) for arm in order}
    effects = _effects(events, _contrasts(events, unit, arms, order, names), design.final)
    return Analysis(
        control=labels[control],
        unit=unit,
        arms=sizes,
        events=len(events.keys[unit]),
        final=design.final,
        variants=[Variant(labels[arm], {name: effects[arm, name] for name in names}) for arm in order[1:]],
        checks={
            "unequal_arms": checks.unequal_arms(sizes, split),
            "both_arms": checks.both_arms(events, unit),
            "novelty": checks.novelty(events, unit, arms, control),
            "changed_midway": checks.changed_midway(events),
        },
        warnings=warnings,
    )


def _contrasts(
    events: Events, unit: Unit, arms: Codes, order: list[int], names: list[str]
) -> dict[tuple[int, str], Contrast]:
    found: dict[tuple[int, str], Contrast] = {}
    for name in names:
        values = events.per_unit(name, events.keys[unit])
        base, *others = (Arm.of(values[(arms == arm) & ~np.isnan(values)]) for arm in order)
        found |= {(arm, name): Contrast(base, new) for arm, new in zip(order[1:], others, strict=True)}
    return found


def _effects(
    events: Events, contrasts: dict[tuple[int, str], Contrast], final: bool
) -> dict[tuple[int, str], Effect]:
    tested = [key for key, contrast in contrasts.items() if contrast.error]
    ps = dict(zip(tested, holm([contrasts[key].p(final=final) for key in tested]), strict=True))
    # At the level where Holm's procedure stops, an interval excludes 0 exactly if there is a verdict.
    alpha = ALPHA / max(sum(p > ALPHA for p in ps.values()), 1)
    effects = {}
    for (arm, name), contrast in contrasts.items():
        base, new, difference = contrast.base, contrast.new, contrast.difference
        effect = Effect(
            difference=difference if base.units and new.units else None,
            base=base.mean if base.units else None,
            new=new.mean if new.units else None,
            units=(int(base.units), int(new.units)),
            higher_is_better=events.sign(name) > 0,
            group=events.group(name),
        )
        if (p := ps.get((arm, name))) is not None:
            margin = contrast.margin(alpha, final=final)
            effect = replace(effect, low=difference - margin, high=difference + margin, p=p)
            if p <= ALPHA:
                effect = replace(effect, verdict="better" if events.sign(name) * difference > 0 else "worse")
        effects[arm, name] = effect
    return effects


def _require(events: Events, key: str) -> None:
    if key not in events.keys:
        name = (IDS | LABELS)[key][0]
        raise InputError(
            tr(
                f"There is no {name} in {events.source}. In a file, --column {key}=NAME names its column.",
                f"{events.source} 中没有 {name}。对于文件，可用 --column {key}=列名 指定。",
            )
        )


def _control(labels: list[str], given: str | None) -> int:
    keys, listed = [name_key(label) for label in labels], ", ".join(labels)
    if len(labels) < 2:
        raise InputError(tr(f"There is only one arm, {listed}.", f"只有一个组：{listed}。"))
    if found := [name for name in ([name_key(given)] if given else _CONTROLS) if name in keys]:
        return keys.index(found[0])
    raise InputError(
        tr(
            f"No arm is called {given or 'control or A'}. Name one of {listed} with --control.",
            f"没有名为 {given or 'control 或 A'} 的组。请用 --control 从 {listed} 中指定对照组。",
        )
    )


def _split(labels: list[str], given: Mapping[str, float]) -> dict[str, float]:
    weights = {name_key(name): weight for name, weight in given.items()}
    split = {label: weights.get(name_key(label), 0) if given else 1.0 for label in labels}
    if not all(1e-6 <= weight <= 1e9 for weight in split.values()):
        listed = ", ".join(labels)
        raise InputError(
            tr(f"The split needs a share above 0 for each of {listed}.", f"{listed} 的分配比例都必须大于 0。")
        )
    return split


def _direction_hints(events: Events, names: list[str]) -> list[str]:
    return [
        tr(
            f"Higher {name} counts as better. If it is not, give --lower {name}.",
            f"{name} 按越高越好处理；若越低越好，请加上 --lower {name}。",
        )
        for name in names
        if _SOUNDS_BAD.search(name_key(name)) and events.sign(name) > 0
    ]
