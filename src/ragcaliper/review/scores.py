"""A run's scores as they are set beside people's labels: from 0 to 1, where 1 is good."""

from collections.abc import Sequence
from dataclasses import astuple
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.results.run import Run
from ragcaliper.results.summary import clusters_of
from ragcaliper.review.queue import Item, Judged
from ragcaliper.stats.intervals import Floats, mean_interval


def pass_mark(metric: str) -> float:
    """One unsupported claim fails an answer, as it does with people."""
    return 1.0 if metric == "faithfulness" else 0.5


def goodness(scores: pl.Series, higher_is_better: bool, bounds: tuple[float, float] | None) -> Floats:
    """From a column of scores; NaN where there is no value."""
    if bounds is None:
        name = scores.name
        raise InputError(
            tr(f"{name} has no bounds, so no pass mark.", f"{name} 没有取值范围，无法判定是否合格。")
        )
    scaled = (scores.struct.field("value").to_numpy() - bounds[0]) / (bounds[1] - bounds[0])
    return np.asarray(scaled if higher_is_better else 1 - scaled)


class Scores:
    """One metric of a run: the first of `metrics` that it has."""

    def __init__(self, run: Run, metrics: Sequence[str]) -> None:
        name = next((each for each in metrics if each in run.info.metrics), None)
        if name is None:
            wanted = tr(" or ", " 或 ").join(metrics) or tr("this rubric", "此标注标准")
            raise InputError(
                tr(
                    f"{run.info.title} has no scores for {wanted}. Name a run that does.",
                    f"{run.info.title} 中没有 {wanted} 的分数，请指定含有该指标的评测。",
                )
            )
        self.run, self.metric, info = run, name, run.info.metrics[name]
        self.values = goodness(run.scores[name], info.higher_is_better, info.bounds)
        self.ruler = info.ruler

    @cached_property
    def applies(self) -> NDArray[np.bool_]:
        """Whether each answer was scored, or its judgment failed."""
        samples, status = self.run.samples, self.run.scores[self.metric].struct.field("status")
        answered = samples.get_column("answer", default=samples["id"]).is_not_null()
        return ((status != "skipped") & answered).to_numpy()

    def items(self, positions: Sequence[int]) -> list[Item]:
        return [
            Item(
                id=case.sample.id,
                applies=self.applies[at],
                score=None if np.isnan(self.values[at]) else self.values[at],
                claims=[claim["probability"] for claim in case.findings.get("answer", {}).get("claims", ())],
            )
            for at, case in zip(positions, self.run.cases(positions), strict=True)
        ]

    def overall(self) -> Judged:
        judged = Judged(metric=self.metric, ruler=self.ruler, scores=int(self.applies.sum()))
        if (scored := ~np.isnan(self.values)).any():
            values, clusters = self.values[scored], clusters_of(self.run.samples)
            clusters = None if clusters is None else clusters[scored]
            judged.mean = float(values.mean())
            judged.passing = astuple(mean_interval(values >= pass_mark(self.metric), clusters=clusters))
        return judged
