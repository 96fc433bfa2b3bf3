"""How much of the change between two runs each cause and each slice accounts for."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ragcaliper.diagnosis.result import Diagnosis
from ragcaliper.diagnosis.segments import place_name
from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.runs.compare.pairs import Pairs
from ragcaliper.runs.sheet import ROUNDING, Sheet, metric_among
from ragcaliper.stats.change import Change

_MOST_SLICES = 8


@dataclass(frozen=True)
class Part:
    name: str
    difference: float
    """What it adds to the whole difference."""
    share: float | None
    """Of the whole difference, if there is one. It is negative for a part that moved the other way."""


@dataclass(frozen=True, kw_only=True)
class Drop:
    """New minus base, over the paired samples. The causes add up to it, and so do the slices of one tag."""

    base: str
    metric: str | None
    """None stands for the share of good samples."""
    pairs: int
    difference: float
    low: float | None
    high: float | None
    fixed: list[str]
    broken: list[str]
    causes: list[Part]
    slices: list[Part]


def explain(base: Diagnosis, new: Diagnosis, metric: str | None = None) -> Drop:
    """A sample's change goes to its new cause or, if it is good now, to the cause that it had."""
    pairs = Pairs(Sheet.of(base.run), Sheet.of(new.run))
    tracks = pairs.tracks(base.run.info.metrics.keys() & new.run.info.metrics.keys())
    before, after = base.facts, new.facts.select("cause", "checked")[pairs.positions]
    mended = before["cause"].is_not_null().to_numpy() * 1.0 - after["cause"].is_not_null().to_numpy()
    metric = metric and metric_among(metric, tracks)
    differences = tracks[metric].differences if metric else mended
    rows = pairs.paired & (before["checked"] & after["checked"]).to_numpy() & ~np.isnan(differences)
    if not rows.any():
        raise InputError(
            tr(
                "The runs have no scored sample in common. Evaluate both on one gold set.",
                "两次评测没有共同的已评分样本。请用同一份测试集评测。",
            )
        )
    span, sign = (tracks[metric].base.span, tracks[metric].base.sign) if metric else (1, 1)
    interval = Change.of(differences[rows], span, pairs.clusters_among(rows)).interval

    def parts(labels: pl.Series) -> list[tuple[str | None, float]]:
        table = pl.DataFrame({"label": labels.filter(rows), "step": differences[rows] / rows.sum()})
        return table.group_by("label").sum().filter(pl.col("step").abs() > ROUNDING).rows()

    def ranked(named: list[tuple[str, float]]) -> list[Part]:
        whole = interval.mean if abs(interval.mean) > ROUNDING else None
        named.sort(key=lambda each: (-each[1] * np.sign(whole or -sign), each[0]))
        return [Part(name, step, step / whole if whole else None) for name, step in named]

    causes = parts(after["cause"].fill_null(before["cause"]))
    tags = (column.gather(pairs.positions) for column in new.segments.table)
    slices = [(place_name({tag.name: value}), step) for tag in tags for value, step in parts(tag)]
    return Drop(
        base=base.run.info.id,
        metric=metric,
        pairs=int(rows.sum()),
        difference=interval.mean,
        low=interval.low,
        high=interval.high,
        fixed=before["id"].filter(rows & (mended > 0)).to_list(),
        broken=before["id"].filter(rows & (mended < 0)).to_list(),
        causes=ranked([(cause or tr("(good in both)", "（两次均良好）"), step) for cause, step in causes]),
        slices=ranked(slices)[:_MOST_SLICES],
    )
