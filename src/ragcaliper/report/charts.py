"""Where the parts of a line chart go. `parts.html` draws them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ragcaliper.results.trend import Point

LEFT, TOP, BOTTOM = 36, 8, 22
"""The margins that hold the labels."""


class Scale(NamedTuple):
    """The values that a chart spans. They include the intervals, so noise looks as small as it is."""

    low: float
    high: float

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low) if self.high > self.low else 0.5


class Dot(NamedTuple):
    at: int
    point: Point
    x: float
    y: float
    top: float
    bottom: float


class Plot(NamedTuple):
    ticks: dict[str, float]
    step: float
    lines: list[list[Dot]]
    """A line ends where two points cannot be compared."""


def scale_of(points: Sequence[Point | None]) -> Scale:
    values = [value for p in points if p for value in (p.low, p.mean, p.high) if value is not None]
    return Scale(min(values, default=0), max(values, default=1))


def plot(points: Sequence[Point | None], width: int, height: int) -> Plot:
    ticks = _round_steps(scale_of(points))
    scale, step = Scale(ticks[0], ticks[-1]), (width - LEFT) / max(len(points), 1)

    def y(value: float) -> float:
        return round(height - BOTTOM - (height - BOTTOM - TOP) * scale.share(value), 1)

    lines: list[list[Dot]] = []
    for at, point in enumerate(points):
        if point:
            if point.breaks or not lines:
                lines.append([])
            ends = (y(point.mean if end is None else end) for end in (point.high, point.low))
            lines[-1].append(Dot(at, point, round(LEFT + step * (at + 0.5), 1), y(point.mean), *ends))
    return Plot({f"{tick:g}": y(tick) for tick in ticks}, round(step, 2), lines)


def _round_steps(scale: Scale) -> list[float]:
    """Two to five round values that enclose the scale."""
    rough = (scale.high - scale.low or abs(scale.high) or 1) / 3
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
    first, last = math.floor(scale.low / step + 1e-9), math.ceil(scale.high / step - 1e-9)
    return [round(step * count, 12) for count in range(first, max(last, first + 1) + 1)]
