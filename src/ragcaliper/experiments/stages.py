"""Whether a rollout waits, advances or is rolled back. Only the present stage's events count."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np

from ragcaliper.errors import InputError
from ragcaliper.experiments.analysis import Design, Effect, analyse
from ragcaliper.experiments.cells import EARLIEST
from ragcaliper.experiments.checks import unequal_arms
from ragcaliper.experiments.events import DERIVED, Events, among
from ragcaliper.experiments.registry import Decision, Evidence, Experiment
from ragcaliper.language import tr
from ragcaliper.settings.experiments import CanarySettings

_WIDE = 0.5


def decide(rollout: Experiment, rules: CanarySettings, events: Events, now: datetime) -> Decision:
    decision = Decision(at=now, action="hold", reason="data", share=rollout.share)
    if events.time is not None and (events.time > EARLIEST).any():
        events = events.where((events.time >= rollout.since.timestamp()) & (events.time <= now.timestamp()))
    waits_for_an_arm = "variant" in events.labels and len(events.labels["variant"]) < 2
    if not waits_for_an_arm:
        _add_evidence(decision, rollout, rules, events)
    evidence = decision.evidence.values()
    following = [*(stage.share for stage in rules.stages), 1.0][rollout.stage + 1]
    if fallen(decision, rules):
        decision.action, decision.reason, decision.share = "rollback", "fell", 0.0
    elif now < rollout.since + timedelta(hours=rules.stages[rollout.stage].hours):
        decision.reason = "time"
    elif not evidence or any(min(each.units) < rules.min_units for each in evidence):
        decision.reason = "data"
    elif following >= _WIDE and any((each.low or 0) < -rules.rule_out for each in evidence):
        decision.reason = "doubt"
    else:
        decision.action, decision.reason = "advance" if following < 1 else "release", "passed"
        decision.share = following
    return decision


def fallen(decision: Decision, rules: CanarySettings) -> list[str]:
    """The metrics whose whole interval lies beyond the tolerated fall."""
    return [name for name, each in decision.evidence.items() if (each.high or 0) < -rules.max_fall]


def _add_evidence(decision: Decision, rollout: Experiment, rules: CanarySettings, events: Events) -> None:
    events = replace(events, lower=(*events.lower, *rollout.lower))
    quality = [name for name in events.metrics if events.group(name) == "quality"]
    found = analyse(events, Design(unit=rollout.unit, metrics=rules.metrics or quality))
    if len(found.arms) > 2:
        arms = ", ".join(found.arms)
        raise InputError(
            tr(f"A rollout has two arms, not {arms}.", f"灰度发布只能有两个组，而现在有 {arms}。")
        )
    split = dict(zip(found.arms, rollout.split.values(), strict=True))
    checks = found.checks | {"unequal_arms": unequal_arms(found.arms, split)}
    decision.evidence = {name: _relative(effect, events, name) for name, effect in found.metrics.items()}
    decision.failed_checks = [name for name, check in checks.items() if check.status == "failed"]
    # No error, since the metric may have yet to appear, and the others must still be guarded.
    decision.warnings = found.warnings + [
        tr(f"--lower names {name!r}, but there is no such metric.", f"--lower 指定的指标 {name!r} 不存在。")
        for name in rollout.lower
        if not among(name, [*events.metrics, *DERIVED])
    ]


def _relative(effect: Effect, events: Events, name: str) -> Evidence:
    """A rate of bad outcomes is read as the rate of good ones: 3% to 5% refusals is a fall of about 2%."""
    evidence = Evidence(base=effect.base, new=effect.new, units=effect.units)
    if effect.base is None or effect.difference is None or effect.low is None or effect.high is None:
        return evidence
    values = events.metrics.get(name, np.array([np.inf]))
    is_bad_rate = not effect.higher_is_better and not ((values < 0) | (values > 1)).any()
    scale = max(abs(1 - effect.base if is_bad_rate else effect.base), 1e-9)
    scale *= 1 if effect.higher_is_better else -1
    evidence.low, evidence.high = sorted((effect.low / scale, effect.high / scale))
    evidence.change = effect.difference / scale
    return evidence
