"""How many users an experiment needs, and for how long."""

import math
from bisect import bisect_left
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ragcaliper.errors import InputError
from ragcaliper.experiments.reading import read_events
from ragcaliper.experiments.sequential import ALPHA, Arm, Contrast
from ragcaliper.language import tr
from ragcaliper.runs.result import load_run
from ragcaliper.samples.cells import number
from ragcaliper.settings import load_settings
from ragcaliper.stats.intervals import Floats

WEEK = 7
_Z_POWER = 0.8416
_MOST = 10**12


@dataclass(frozen=True, kw_only=True)
class Plan:
    users_per_arm: int
    """In the smaller arm."""
    users: int
    days: int | None
    """Never under a week, since weekdays and weekends differ. None without the traffic."""
    rule_of_thumb: int
    """16 × variance / effect² in each of two equal arms, which holds for one look at one metric."""
    baseline: float
    deviation: float
    effect: float
    final: bool

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def plan_experiment(
    effect: float | str,
    *,
    baseline: float | None = None,
    deviation: float | None = None,
    traffic: float | None = None,
    share: float = 0.5,
    tests: int = 1,
    final: bool = False,
    run: str | None = None,
    events: object = None,
    metric: str | None = None,
    **settings: Any,
) -> Plan:
    """The size at which `analyze_experiment` finds `effect` four times in five.

    Args:
        effect: In the metric's own units or, as in "5%", relative to the baseline.
        baseline: The metric's mean today.
        deviation: Its standard deviation between users. By default, that of a yes or no.
        traffic: How many users a day enter the experiment for the first time.
        share: Of those, how many get the change.
        tests: How many metrics will be analysed, times the number of variants.
        final: Size it for one look at the end.
        run: Take the baseline and deviation from this run.
        events: Or from these past events.
        metric: Which metric of the run or the events.
        **settings: Any key of `ragcaliper.toml`.
    """
    is_score = deviation is None
    if run or events is not None:
        values = _past(run, events, metric, settings)
        past, is_score = Arm.of(values), bool(((values >= 0) & (values <= 1)).all())
        baseline = past.mean if baseline is None else baseline
        deviation = deviation or math.sqrt(past.variance)
    if baseline is None or not math.isfinite(baseline):
        raise InputError(tr("Give --baseline, --run or --events.", "请提供 --baseline、--run 或 --events。"))
    change = _absolute(effect, baseline)
    means = (baseline, baseline + change)
    variances = _variances(means, deviation, is_score)
    if not (0 < share < 1 and tests >= 1 and (traffic is None or 1e-3 <= traffic < math.inf)):
        raise InputError(
            tr(
                "--share must be between 0 and 1, and --traffic and --tests above 0.",
                "--share 应在 0 和 1 之间，--traffic 和 --tests 应大于 0。",
            )
        )

    def is_enough(users: int) -> bool:
        contrast = Contrast(*map(Arm, (users * (1 - share), users * share), means, variances))
        error = contrast.error
        return error > 0 and contrast.margin(ALPHA / tests, final=final) + _Z_POWER * error <= abs(change)

    if (users := bisect_left(range(_MOST), True, key=is_enough)) == _MOST:
        raise InputError(tr("No experiment can show so small an effect.", "效果太小，任何实验都无法检出。"))
    return Plan(
        users_per_arm=math.ceil(users * min(share, 1 - share)),
        users=users + users % 2,
        days=max(math.ceil(users / traffic), WEEK) if traffic else None,
        rule_of_thumb=math.ceil(round(16 * variances[0] / change**2, 6)),
        baseline=baseline,
        deviation=math.sqrt(variances[0]),
        effect=change,
        final=final,
    )


def _variances(means: tuple[float, float], deviation: float | None, is_score: bool) -> tuple[float, float]:
    """A score from 0 to 1 varies more as its mean nears a half."""
    before, after = (mean * (1 - mean) for mean in means)
    if deviation is not None:
        growth = max(after / before, 1) if is_score and before > 0 else 1
        before, after = deviation * abs(deviation), deviation * deviation * growth
    if not (0 < before < math.inf and after > 0):
        raise InputError(
            tr(
                "Give a --deviation above 0, or a rate that is between 0 and 1 with and without the effect.",
                "请提供大于 0 的 --deviation；若指标是比率，则变化前后都应在 0 和 1 之间。",
            )
        )
    return before, after


def _absolute(effect: float | str, baseline: float) -> float:
    try:
        change = (number(effect) or 0) * (abs(baseline) if str(effect).strip().endswith(("%", "％")) else 1)
    except ValueError:
        change = 0
    if not 0 < abs(change) < 1e100:
        raise InputError(
            tr(
                "--effect is a change such as 0.02, or 5% of the baseline.",
                "--effect 应为 0.02 这样的变化量，或 5% 这样的相对变化。",
            )
        )
    return change


def _past(run: str | None, source: object, metric: str | None, settings: dict[str, Any]) -> Floats:
    events = read_events(load_run(run, **settings).values if run else source)
    if not metric and len(events.metrics) != 1:
        listed = ", ".join(events.metrics)
        raise InputError(tr(f"Choose a --metric: {listed}.", f"请用 --metric 选择指标：{listed}。"))
    (name,) = events.named([metric]) if metric else events.metrics
    values = events.metrics[name]
    if "user" in events.keys:
        events = events.where(events.keys["user"] >= 0).declared(load_settings(**settings).experiments)
        values = events.per_unit(name, events.keys["user"])
    return values[~np.isnan(values)]
