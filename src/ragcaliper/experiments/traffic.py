"""The server's traces and feedback as events."""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from statistics import fmean

import numpy as np

from ragcaliper.experiments.events import Events
from ragcaliper.experiments.reading import IDS, LABELS
from ragcaliper.experiments.registry import Experiment
from ragcaliper.language import tr
from ragcaliper.report.wording import some
from ragcaliper.samples.table import name_key, noted
from ragcaliper.store import Store
from ragcaliper.store.rollups import Rollups
from ragcaliper.store.traffic import Filter, Line, Traffic

_LOWER = ("refusal_rate", "failure_rate")


def tag_of(experiment: str) -> str:
    """The tag in which a trace names its variant."""
    return f"experiment.{experiment}"


def traffic_events(
    store: Store, experiment: str | None, since: datetime | None, until: datetime | None = None
) -> Events:
    """One for each trace of the experiment or, with none named, for each trace."""
    times: list[float] = []
    codes: dict[str, list[int]] = defaultdict(list)
    seen: dict[str, dict[str, int]] = defaultdict(dict)
    values: dict[str, dict[int, float]] = defaultdict(dict)
    for line in Traffic(store).lines(Filter(since=since, until=until)):
        variant = line.tags.get(tag_of(experiment)) if experiment else None
        if experiment and not variant:
            continue
        for field, label in (_keys(line) | {"variant": variant}).items():
            codes[field].append(seen[field].setdefault(label, len(seen[field])) if label else -1)
        for name, value in _values(line).items():
            values[name][len(times)] = value
        times.append(line.time.timestamp())
    keys = {field: np.array(each, np.int32) for field, each in codes.items() if seen[field]}
    metrics = {name: np.full(len(times), np.nan) for name in values}
    for name, given in values.items():
        metrics[name][list(given)] = list(given.values())
    warnings = []
    if len(seen["judge"]) > 1:
        for name in set(metrics) & {*Rollups(store).metrics}:
            metrics[name][keys["judge"] != keys["judge"][-1]] = np.nan
        warnings.append(tr("Only the newest judge's scores are used.", "只使用最新评审配置给出的分数。"))
    labels = {field: list(seen[field]) for field in LABELS}
    source = tr("the traffic", "线上流量")
    return Events(source, keys, metrics, labels, np.array(times), _LOWER, warnings=tuple(warnings))


def traffic_of(store: Store, experiment: Experiment) -> Events:
    """Since its share was set. A trace cannot be mended, so one that names no arm of it is left out."""
    events = traffic_events(store, experiment.name, experiment.since, experiment.until)
    arms, labels = list(experiment.split), events.labels["variant"]
    codes = {name_key(arm): code for code, arm in enumerate(arms)}
    if not codes.keys() <= set(map(name_key, labels)):  # the application may have names of its own for them
        return events
    variants = np.array([codes.get(name_key(label), -1) for label in labels], np.int32)[
        events.keys["variant"]
    ]
    events = replace(
        events, keys=events.keys | {"variant": variants}, labels=events.labels | {"variant": arms}
    )
    if not (strays := [label for label in labels if name_key(label) not in codes]):
        return events
    what = tr(f"left out, as there is no arm {some(strays)}", f"没有 {some(strays)} 这个组，未参与分析")
    warning = noted(events.source, what, int((variants < 0).sum()))
    return replace(events.where(variants >= 0), warnings=(*events.warnings, warning))


def _keys(line: Line) -> dict[str, str | None]:
    tagged = {
        field: next(filter(None, map(line.tags.get, (IDS | LABELS)[field])), None)
        for field in ("team", "release", "corpus")
    }
    return tagged | {"user": line.user, "conversation": line.session, "judge": line.ruler}


def _values(line: Line) -> dict[str, float]:
    """An answer that failed counts against its arm, since it has no scores that could."""
    given = defaultdict(list)
    for each in line.feedback:
        for name, value in each["values"].items():
            given[name].append(value)
    values: dict[str, float | None] = {name: fmean(each) for name, each in given.items()}
    values |= line.values | {"satisfaction": line.satisfaction, "failure_rate": float(line.state == "failed")}
    return {name: value for name, value in values.items() if value is not None}
