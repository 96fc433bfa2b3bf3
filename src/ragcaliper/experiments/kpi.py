"""Whether the metrics that engineers improve have anything to do with what users do."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from typing import Any, Self

import numpy as np

from ragcaliper.errors import InputError
from ragcaliper.experiments.events import Codes, Events, Names
from ragcaliper.experiments.reading import read_events
from ragcaliper.experiments.registry import moment
from ragcaliper.experiments.sequential import ALPHA, Arm, Contrast
from ragcaliper.experiments.traffic import traffic_events
from ragcaliper.language import tr
from ragcaliper.settings import load_settings
from ragcaliper.stats.intervals import Floats
from ragcaliper.store import Store

_NEGLIGIBLE = 0.1
_Z = 1.96


@dataclass(frozen=True)
class Link:
    """Pearson's correlation and its 95% interval, from `count` traces or releases."""

    correlation: float | None
    low: float | None
    high: float | None
    count: int

    @classmethod
    def of(cls, x: Floats, y: Floats, clusters: Codes | None = None) -> Self:
        """Fisher's interval, widened where the values of one cluster move together."""
        if len(x) < 4 or min(np.ptp(x), np.ptp(y)) < 1e-12:
            return cls(None, None, None, len(x))
        x, y = (x - x.mean()) / x.std(), (y - y.mean()) / y.std()
        r = float(np.clip((x * y).mean(), -1 + 1e-12, 1 - 1e-12))
        error = 1 / math.sqrt(len(x) - 3)
        if clusters is not None:
            pulls = np.bincount(clusters, x * y - r * (x**2 + y**2) / 2)
            error = max(error, math.sqrt((pulls**2).sum()) / len(x) / (1 - r**2))
        return cls(r, math.tanh(math.atanh(r) - _Z * error), math.tanh(math.atanh(r) + _Z * error), len(x))


@dataclass(frozen=True)
class Move:
    """The later half of the releases minus the earlier half, with its 95% interval."""

    difference: float
    low: float
    high: float
    verdict: str
    gain: tuple[float, float]
    """The interval in standard deviations, where above 0 is better."""


@dataclass(frozen=True, kw_only=True)
class Kpi:
    links: dict[str, dict[str, dict[str, Link]]]
    """By engineering metric, then by product metric, then `traces` or `releases`."""
    releases: list[str]
    moves: dict[str, Move]
    unnoticed: list[str]
    """The engineering metrics that improved while users noticed nothing."""
    warnings: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def kpi(
    events: object = None,
    *,
    days: float = 30,
    engineering: Names = (),
    product: Names = (),
    lower: Names = (),
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    **settings: Any,
) -> Kpi:
    """Relate each engineering metric to each product metric.

    Args:
        events: A file, rows or a data frame, perhaps with `user_id` and `release`. By default, the traffic.
        days: How much of the traffic.
        engineering: By default, the metrics of quality and performance.
        product: By default, all the others.
        lower: The metrics for which lower is better.
        columns: The column of a field, such as `{"release": "build"}`.
        encoding: Of a text file.
        **settings: Any key of `ragcaliper.toml`.
    """
    loaded = load_settings(**settings)
    if events is not None:
        read = read_events(events, columns, encoding)
    elif 0 < days <= 10_000:
        with Store(loaded) as store:
            read = traffic_events(store, None, moment() - timedelta(days=days))
    else:
        raise InputError(tr("days must be from 0 to 10,000.", "days 应在 0 到 10,000 之间。"))
    return _relate(read.declared(loaded.experiments, lower), engineering, product)


def _relate(events: Events, engineering: Names, product: Names) -> Kpi:
    ours, theirs = events.named(engineering), events.named(product)
    usual = [name for name in events.metrics if events.group(name) in ("quality", "performance")]
    ours = ours or [name for name in usual if name not in theirs]
    theirs = theirs or [name for name in events.metrics if name not in (*ours, *usual)]
    if not (ours and theirs):
        listed = ", ".join(events.metrics) or "–"
        raise InputError(
            tr(
                f"It takes an --engineering and a --product metric. Those in {events.source}: {listed}.",
                f"需要工程指标（--engineering）和产品指标（--product）。{events.source} 中的指标：{listed}。",
            )
        )
    rows = np.arange(len(events.metrics[ours[0]]), dtype=np.int32)
    users = events.keys.get("user", rows)
    users = np.where(users < 0, users.max() + 1 + rows, users)  # a row without a user stands alone
    releases, names = _releases(events, len(rows))
    events = replace(events, keys={"user": users, "release": releases})
    links = {x: {y: _links(events, x, y) for y in theirs} for x in ours}
    moves = _moves(events, [*ours, *theirs], len(names))

    def is_unnoticed(x: str) -> bool:
        """No product metric rose, though one as great would have shown; or none has to do with `x`."""
        gain = sum(moves[x].gain) / 2
        flat = all(y in moves and moves[y].gain[0] <= 0 and moves[y].gain[1] < gain for y in theirs)
        ends = (end for y in theirs for end in (links[x][y]["traces"].low, links[x][y]["traces"].high))
        return flat or all(end is not None and abs(end) < _NEGLIGIBLE for end in ends)

    unnoticed = [x for x in ours if x in moves and moves[x].verdict == "better" and is_unnoticed(x)]
    return Kpi(links=links, releases=names, moves=moves, unnoticed=unnoticed, warnings=list(events.warnings))


def _releases(events: Events, rows: int) -> tuple[Codes, list[str]]:
    """Counted from 1 in order of first use, with 0 for none, and their names."""
    codes = events.keys.get("release", np.full(rows, -1, np.int32)) + 1
    names = events.labels.get("release", [])
    first = np.full(len(names) + 1, np.inf)
    if events.time is not None:
        np.fmin.at(first, codes, events.time)
    first[0] = -np.inf
    order = np.argsort(first, kind="stable")
    return np.argsort(order).astype(np.int32)[codes], [names[at - 1] for at in order[1:]]


def _links(events: Events, *names: str) -> dict[str, Link]:
    """Traces are compared within their release, so two metrics that merely rose together show no link."""
    releases, columns = events.keys["release"], [events.metrics[name] for name in names]
    both = ~np.isnan(columns[0] + columns[1])
    within = [each[both] - _means(releases[both], each[both])[releases[both]] for each in columns]
    x, y = (_means(releases, each)[1:] for each in columns)
    known = ~np.isnan(x + y)
    return {
        "traces": Link.of(within[0], within[1], events.keys["user"][both]),
        "releases": Link.of(x[known], y[known]),
    }


def _means(codes: Codes, values: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.bincount(codes, np.nan_to_num(values)) / np.bincount(codes, ~np.isnan(values))


def _moves(events: Events, names: list[str], releases: int) -> dict[str, Move]:
    codes, moves = events.keys["release"], {}
    halves = [events.where(half) for half in ((codes > 0) & (codes <= releases // 2), codes > releases // 2)]
    for name in names:
        means = (_means(half.keys["user"], half.metrics[name]) for half in halves)
        contrast = Contrast(*(Arm.of(each[~np.isnan(each)]) for each in means))
        if contrast.error:
            margin, sign = contrast.margin(ALPHA, final=True), events.sign(name)
            low, high = contrast.difference - margin, contrast.difference + margin
            least, most = sorted(sign * end / contrast.deviation for end in (low, high))
            verdict = "better" if least > 0 else "worse" if most < 0 else "inconclusive"
            moves[name] = Move(contrast.difference, low, high, verdict, (least, most))
    return moves
