"""A run's scores as they are set beside people's labels: from 0 to 1, where 1 is good."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.results.info import RunInfo
from ragcaliper.results.run import Run
from ragcaliper.results.summary import clusters_of
from ragcaliper.review.queue import Item, Judged
from ragcaliper.samples.identity import version_of
from ragcaliper.samples.reader import read_samples
from ragcaliper.samples.tables import SUFFIXES
from ragcaliper.settings import Settings
from ragcaliper.stats.intervals import Floats, mean_interval
from ragcaliper.store import Store

Source = Any
"""A run, a run's id or name, or samples in any form that `evaluate` takes."""

_TEXTS = ("id", "question", "answer", "contexts", "reference")


def within(option: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise InputError(
            tr(f"{option} is from {least:,} to {most:,}.", f"{option} 应在 {least:,} 到 {most:,} 之间。")
        )


def run_from(source: Source, store: Store, settings: Settings, *, gold: bool = False) -> Run:
    """Samples that are not a run become one without scores. In a `gold` file, an answer is the reference."""
    if isinstance(source, Run):
        return source
    if isinstance(source, str) and not (source.lower().endswith(SUFFIXES) or Path(source).is_file()):
        return store.run(source)
    dataset = read_samples(source, columns=settings.columns, with_target=gold)
    info = RunInfo(name=dataset.source, samples=dataset.samples.height)
    return Run(info, {"samples": dataset.samples}.get)


def texts_version(run: Run) -> str:
    """Equal for runs that judged the same answers, so that labels serve them all."""
    return version_of(run.samples.select(name for name in _TEXTS if name in run.samples.columns))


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
        answered = run.samples.get_column("answer", default=run.samples["id"]).is_not_null()
        self.applies = ((run.scores[name].struct.field("status") != "skipped") & answered).to_numpy()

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
        scored, clusters = ~np.isnan(self.values), clusters_of(self.run.samples)
        passed = self.values[scored] >= pass_mark(self.metric)
        share = (
            mean_interval(passed, (0, 1), None if clusters is None else clusters[scored])
            if len(passed)
            else None
        )
        return Judged(
            metric=self.metric,
            ruler=self.run.info.metrics[self.metric].ruler,
            scores=int(self.applies.sum()),
            mean=self.values[scored].mean() if share else None,
            passing=(share.mean, share.low, share.high) if share else None,
        )
