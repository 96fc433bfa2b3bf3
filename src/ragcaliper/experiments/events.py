"""Events as columns of numbers, whether they came from a file or from traces."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.samples.table import name_key
from ragcaliper.settings import split_names
from ragcaliper.settings.experiments import ExperimentSettings, Group
from ragcaliper.stats.intervals import Floats

Codes = NDArray[np.int32]
Names = str | Sequence[str]
Unit = Literal["user", "conversation", "team"]

DAY = 86_400
DERIVED = ("activity", "retention")
NO_ARM, MIXED = -1, -2

_GROUPS: dict[Group, str] = {
    "satisfaction": "thumb|rating|satisf|csat|^nps|like|feedback|满意|赞|踩|评分",
    "quality": "faithful|grounded|relevan|correct|precision|recall|refusal|halluc|quality|accura|failure"
    "|^(mrr|map|ndcg|hit@)|忠实|质量|准确|正确|相关|召回|幻觉|拒答",
    "performance": "latency|cost|token|延迟|耗时|成本",
    "product": "retention|retain|activ|spent|duration|dwell|minutes|revenue|churn|留存|活跃|时长|收入",
}


def among(metric: str, names: Collection[str]) -> bool:
    return name_key(metric) in map(name_key, names)


@dataclass(frozen=True)
class Events:
    source: str
    keys: dict[str, Codes]
    """Any of user, conversation, team, variant, release, corpus and judge, counted from 0; -1 is a blank."""
    metrics: dict[str, Floats]
    """NaN where an event has no value."""
    labels: dict[str, list[str]]
    """What the codes of the last four keys stand for, in order of appearance."""
    time: Floats | None = None
    """In seconds."""
    lower: tuple[str, ...] = ()
    """The metrics for which lower is better."""
    totals: tuple[str, ...] = ()
    """Those that are summed over a unit's events rather than averaged."""
    groups: Mapping[str, Group] = field(default_factory=dict)
    """Where a metric's name does not tell its group."""
    blanks: dict[str, str] = field(default_factory=dict)
    """The place of each key's first blank."""
    warnings: tuple[str, ...] = ()

    def where(self, keep: NDArray[np.bool_] | slice) -> Self:
        return replace(
            self,
            keys={name: codes[keep] for name, codes in self.keys.items()},
            metrics={name: values[keep] for name, values in self.metrics.items()},
            time=None if self.time is None else self.time[keep],
        )

    def declared(self, settings: ExperimentSettings, lower: Names = (), totals: Names = ()) -> Self:
        """`lower` and `totals` add to the settings. They must exist: a typo would turn a verdict round."""
        return replace(
            self,
            lower=(*self.lower, *settings.lower, *self.named(lower, DERIVED)),
            totals=(*settings.totals, *self.named(totals, DERIVED)),
            groups=settings.groups,
        )

    def sign(self, metric: str) -> int:
        return -1 if among(metric, self.lower) else 1

    def group(self, metric: str) -> Group:
        named = (group for group, words in _GROUPS.items() if re.search(words, name_key(metric)))
        return self.groups.get(metric) or next(named, "behaviour")

    def named(self, wanted: Names, also: Sequence[str] = ()) -> list[str]:
        """The wanted metrics as they are spelt here."""
        wanted = split_names(wanted)
        known = {name_key(name): name for name in (*also, *self.metrics)}
        if unknown := [name for name in wanted if name_key(name) not in known]:
            listed = ", ".join(self.metrics) or "–"
            raise InputError(
                tr(
                    f"{self.source} has no metric {unknown[0]!r}. Its metrics are {listed}.",
                    f"{self.source} 中没有指标 {unknown[0]!r}。现有的指标是 {listed}。",
                )
            )
        return list(dict.fromkeys(known[name_key(name)] for name in wanted))

    def per_unit(self, metric: str, units: Codes) -> Floats:
        """One value for each code in `units`, or NaN where it has none."""
        size = int(units.max(initial=-1)) + 1
        if metric not in self.metrics:
            return np.bincount(units).astype(float) if metric == "activity" else self._came_back(units, size)
        values = self.metrics[metric]
        if (absent := np.isnan(values)).any():
            units, values = units[~absent], values[~absent]
        sums = np.bincount(units, values, size).astype(float, copy=False)
        if among(metric, self.totals):
            return sums
        with np.errstate(invalid="ignore"):
            return np.asarray(sums / np.bincount(units, minlength=size))

    def _came_back(self, units: Codes, size: int) -> Floats:
        """Whether a unit was seen again a day or more after its first event, if it has had that long."""
        first, last = np.full(size, np.inf), np.full(size, -np.inf)
        if self.time is not None:
            np.fmin.at(first, units, self.time)
            np.fmax.at(last, units, self.time)
        return np.where(first + DAY <= last.max(initial=-np.inf), last - first >= DAY, np.nan)


def arms_of(units: Codes, variants: Codes) -> Codes:
    """The variant of each code in `units`: MIXED for one that has several, and NO_ARM for one unused."""
    if units.min(initial=0) < 0:
        units, variants = units[units >= 0], variants[units >= 0]
    arms = np.full(units.max(initial=-1) + 1, NO_ARM, np.int32)
    arms[units] = variants
    arms[units[arms[units] != variants]] = MIXED
    return arms
