"""Judging afresh for a check: past the cache, and without storing a run that `latest` would then name."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from ragcaliper.calibration.checks import Check
from ragcaliper.errors import InputError
from ragcaliper.judges.cache import Cache
from ragcaliper.judges.panel import open_panel
from ragcaliper.language import tr
from ragcaliper.metrics import catalog
from ragcaliper.metrics.base import Metric, in_words
from ragcaliper.report.progress import progress_if
from ragcaliper.results.info import RunInfo
from ragcaliper.review.scores import goodness, pass_mark
from ragcaliper.review.sources import within
from ragcaliper.runs.scoring import Scorer
from ragcaliper.samples.reader import frame_of
from ragcaliper.samples.sample import Sample, iter_samples
from ragcaliper.settings import Settings
from ragcaliper.stats.intervals import Floats

MOST_SAMPLES = 5_000


def some_of(samples: pl.DataFrame, size: int) -> list[Sample]:
    """The same random samples each time."""
    within("--size", size, 1, MOST_SAMPLES)
    rows = np.random.default_rng(0).permutation(samples.height)[:size]
    return list(iter_samples(samples[np.sort(rows)]))


@dataclass
class Bench:
    """It notes the judge's ruler, and its failures, on the check."""

    check: Check
    settings: Settings
    progress: bool = True

    async def score(self, samples: Sequence[Sample], metric: Metric | None = None) -> Floats:
        """From 0 to 1, where 1 is good; NaN where skipped or failed."""
        if not samples:
            return np.empty(0)
        metric = metric or catalog.resolve([self.check.metric], self.settings)[0]
        frame = frame_of(samples)
        if lacking := ", ".join(map(in_words, metric.lacks(set(frame.columns)))):
            source = self.check.source
            raise InputError(
                tr(
                    f"{metric.name} needs {lacking}, which {source} lacks.",
                    f"{metric.name} 需要 {lacking}，但 {source} 中没有。",
                )
            )
        panel, shown = open_panel(self.settings, Cache()), progress_if(self.progress)
        try:
            with shown.of(RunInfo()):
                scorer = Scorer([metric], panel, shown.stage(tr("Judging", "正在评判"), len(samples)))
                scores = (await scorer.score(frame))["scores"][metric.name]
        finally:
            await panel.close()
        if metric.name == self.check.metric:
            self.check.ruler = scorer.describe()[metric.name].ruler
        causes = scores.filter(scores.struct.field("status") == "failed").struct.field("reason")
        if len(causes) and not self.check.failed:
            self.check.note(f"A judgment failed: {causes[0]}", f"评判失败：{causes[0]}")
        self.check.failed += len(causes)
        return goodness(scores, metric.higher_is_better, metric.bounds)

    async def repeatedly(self, samples: Sequence[Sample], times: int) -> Floats:
        """A row for each sample, and a column for each time."""
        return (await self.score([*samples] * times)).reshape(times, len(samples)).T

    def passes(self, values: Floats) -> Floats:
        """1 or 0, and NaN where there is no value."""
        return np.where(np.isnan(values), np.nan, values >= pass_mark(self.check.metric))
