"""A difference of two means, by a test that stays valid however often it is looked at.

It is Robbins's normal mixture. With n units and a scale s, sqrt(s / (n + s)) exp(z² n / 2(n + s)) is a
martingale of mean 1 when the arms are alike, so the chance that it ever reaches 1 / alpha is at most alpha.
A scale suits sizes from about twice its own upwards, so a tenth of alpha goes to one for small experiments.
The scales are fixed: one fitted to the data at hand would void the guarantee.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

from ragcaliper.stats.intervals import Floats

ALPHA = 0.05
_SCALES = {180: 0.9, 5: 0.1}


def critical(units: float, alpha: float = ALPHA, *, final: bool = False) -> float:
    """How many standard errors make a two-sided interval. `final` is for one look, at a size fixed before."""
    if final:
        return NormalDist().inv_cdf(1 - alpha / 2)
    return min(
        math.sqrt((1 + scale / units) * math.log((1 + units / scale) / (part * alpha) ** 2))
        for scale, part in _SCALES.items()
    )


def p_value(z: float, units: float, *, final: bool = False) -> float:
    """The least alpha at which `z` is critical."""
    if final:
        return math.erfc(abs(z) / math.sqrt(2))
    each = (
        math.sqrt(1 + units / scale) * math.exp(-(z**2) * units / (units + scale) / 2) / part
        for scale, part in _SCALES.items()
    )
    return min(1.0, *each)


def holm(ps: list[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them is bounded, however they are related."""
    adjusted, worst = [1.0] * len(ps), 0.0
    for rank, at in enumerate(sorted(range(len(ps)), key=ps.__getitem__)):
        adjusted[at] = worst = min(max(worst, ps[at] * (len(ps) - rank)), 1.0)
    return adjusted


@dataclass(frozen=True, slots=True)
class Arm:
    """One value for each of `units` independent units."""

    units: float
    mean: float
    variance: float

    @classmethod
    def of(cls, values: Floats) -> Self:
        if not len(values) or values.min() == values.max():
            return cls(len(values), float(values[:1].sum()), 0.0)
        return cls(len(values), float(values.mean()), float(values.var(ddof=1)))


@dataclass(frozen=True, slots=True)
class Contrast:
    base: Arm
    new: Arm

    @property
    def difference(self) -> float:
        return self.new.mean - self.base.mean

    @property
    def units(self) -> float:
        """How many units in equal arms would tell as much."""
        return 4 / (1 / self.base.units + 1 / self.new.units)

    @property
    def deviation(self) -> float:
        """Of all the values, as one group."""
        within = sum((arm.units - 1) * arm.variance for arm in (self.base, self.new))
        between = self.difference**2 * self.units / 4
        return math.sqrt((within + between) / (self.base.units + self.new.units - 1))

    @property
    def error(self) -> float:
        """The larger of Welch's standard error and a permutation test's; 0 where there is no telling.

        Welch's alone is too small in a small arm that has yet to meet a rare value.
        """
        if min(self.base.units, self.new.units) < 2:
            return 0.0
        welch = math.sqrt(sum(arm.variance / arm.units for arm in (self.base, self.new)))
        error = max(welch, self.deviation * 2 / math.sqrt(self.units))
        return error if error > 1e-12 * abs(self.base.mean) else 0.0  # else it is only rounding

    def p(self, *, final: bool = False) -> float:
        return p_value(self.difference / self.error, self.units, final=final)

    def margin(self, alpha: float = ALPHA, *, final: bool = False) -> float:
        return self.error * critical(self.units, alpha, final=final)
