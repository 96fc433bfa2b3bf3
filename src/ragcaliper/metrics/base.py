"""The two kinds of metric: one that asks a judge about a sample, and one that works on whole columns."""

from collections.abc import Awaitable, Callable, Mapping, Set
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import polars as pl

from ragcaliper.language import tr
from ragcaliper.samples.score import Score

if TYPE_CHECKING:
    from ragcaliper.metrics.inquiry import Inquiry

Instrument = Literal["judge", "embedder"]
Measure = Callable[["Inquiry"], Awaitable[Score]]


@dataclass(frozen=True, kw_only=True)
class GateRule:
    """What every gate demands of a rate of failures, besides the user's limits and the baseline's test."""

    ceiling: float | None = None
    """It holds where neither the user nor a baseline sets one."""
    in_each: str | None = None
    """A tag. In none of its slices may the rate rise by the tolerance, however few their samples."""
    owed_unless: str | None = None
    """Another metric. A sample that neither has scored counts as missing, even if it was only skipped."""


@dataclass(frozen=True, kw_only=True)
class Metric:
    name: str
    needs: tuple[str, ...]
    """Sample fields, with "a|b+c" where a, or else b and c, will do. A sample that lacks one is skipped."""
    higher_is_better: bool = True
    bounds: tuple[float, float] | None = (0.0, 1.0)
    reading: tuple[float, float] | None = None
    """The mean is poor beyond the first value and good beyond the second."""
    by_default: bool = True
    """Whether it is computed, where the data allows, without being asked for."""
    ruler: Mapping[str, str] = field(default_factory=dict)
    """Its own parameters, if they change what its values mean."""
    gate: GateRule = GateRule()

    def lacks(self, fields: Set[str]) -> list[str]:
        """The needs that `fields` do not meet."""
        return [need for need in self.needs if not any(way <= fields for way in ways_to_meet(need))]


@dataclass(frozen=True, kw_only=True)
class SampleMetric(Metric):
    measure: Measure
    instruments: tuple[Instrument, ...] = ("judge",)
    """What it measures with. Their rulers become part of its own."""


@dataclass(frozen=True, kw_only=True)
class ColumnMetric(Metric):
    measure: Callable[[pl.DataFrame], pl.Series]
    """A column of scores, one for each row of the batch."""
    prepare: Callable[[pl.DataFrame], pl.DataFrame] | None = None
    """Turns a batch into what `measure` takes. Metrics with an equal `prepare` share one call."""
    warn: Callable[[pl.DataFrame], list[str]] | None = None
    """What the user should know about the run's samples as a whole. Equal ones share one call."""


def ways_to_meet(need: str) -> list[set[str]]:
    return [set(way.split("+")) for way in need.split("|")]


def is_met(need: str, has: Callable[[str], pl.Expr]) -> pl.Expr:
    """For each row, given whether it `has` a field."""
    return pl.any_horizontal(pl.all_horizontal(map(has, way)) for way in ways_to_meet(need))


def in_words(need: str) -> str:
    return need.replace("|", tr(" or ", " 或 ")).replace("+", tr(" with ", " 加 "))


def metric(
    *needs: str,
    instruments: tuple[Instrument, ...] = ("judge",),
    reading: tuple[float, float] | None = None,
    higher_is_better: bool = True,
    by_default: bool = True,
    gate: GateRule = Metric.gate,
) -> Callable[[Measure], SampleMetric]:
    """Make a metric from an async function of an inquiry. The function's name is the metric's."""

    def declare(measure: Measure) -> SampleMetric:
        return SampleMetric(
            name=measure.__name__,
            needs=needs,
            measure=measure,
            instruments=instruments,
            reading=reading,
            higher_is_better=higher_is_better,
            by_default=by_default,
            gate=gate,
        )

    return declare
