"""Samples in, scores and findings out. Nothing here knows about files, the store or the screen."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import polars as pl

from ragcaliper.errors import JudgeUnavailableError, JudgmentError, RagcaliperError
from ragcaliper.language import tr
from ragcaliper.metrics.base import ColumnMetric, Metric, SampleMetric, in_words, is_met
from ragcaliper.metrics.inquiry import Inquiry
from ragcaliper.results.info import MetricInfo
from ragcaliper.results.run import FINDINGS, Part
from ragcaliper.samples.sample import OUTPUT_FIELDS, iter_samples
from ragcaliper.samples.score import SCORE, Score, Status, score_column, score_expr

if TYPE_CHECKING:
    from ragcaliper.judges.panel import Panel

T = TypeVar("T")


async def for_each(items: Iterable[T], work: Callable[[T], Awaitable[None]], width: int) -> None:
    """Do `work` on each item, `width` at a time. The first error stops the rest and is raised as it is."""
    queue = iter(items)

    async def worker() -> None:
        for item in queue:
            await work(item)
            await asyncio.sleep(0)  # work that the cache answers never waits, and would not hear Ctrl-C

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(width):
                group.create_task(worker())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


@dataclass
class Scorer:
    """Scores batches of samples. `panel` may be None where no metric needs a judge."""

    metrics: Sequence[Metric]
    panel: "Panel | None"
    advance: Callable[[int], None] = lambda _count: None
    """Told how many more samples are done."""
    halted: JudgeUnavailableError | None = None
    """Why no further judgment is tried. The scores that are left fail with this cause."""

    async def score(self, samples: pl.DataFrame) -> dict[Part, pl.DataFrame]:
        gaps = {metric.name: _gaps(metric, samples) for metric in self.metrics}
        columns = _measure_columns([each for each in self.metrics if isinstance(each, ColumnMetric)], samples)
        judged = [each for each in self.metrics if isinstance(each, SampleMetric)]
        if judged:
            findings = await self._judge(judged, samples, gaps, columns)
        else:
            findings = FINDINGS.to_frame().clear(samples.height)
            self.advance(samples.height)
        scores = [_with_gaps(columns.get(name), gap).alias(name) for name, gap in gaps.items()]
        return {"scores": pl.DataFrame(scores), "findings": findings}

    def describe(self) -> dict[str, MetricInfo]:
        return {
            each.name: MetricInfo(
                higher_is_better=each.higher_is_better,
                bounds=each.bounds,
                reading=each.reading,
                ruler=self._ruler(each),
            )
            for each in self.metrics
        }

    def _ruler(self, metric: Metric) -> dict[str, str]:
        ruler = dict(metric.ruler)
        for instrument in metric.instruments if isinstance(metric, SampleMetric) else ():
            ruler |= getattr(self.panel, instrument).ruler
        return ruler

    async def _judge(
        self,
        metrics: Sequence[SampleMetric],
        samples: pl.DataFrame,
        gaps: dict[str, pl.Series],
        columns: dict[str, pl.Series],
    ) -> pl.DataFrame:
        """Add each metric's scores to `columns`, and return the findings behind them."""
        assert self.panel is not None
        inquiries = [Inquiry(each, self.panel.judge, self.panel.embedder) for each in iter_samples(samples)]
        applies = {metric.name: gaps[metric.name].is_null().to_list() for metric in metrics}
        scores = {metric.name: [Score.skipped("")] * len(inquiries) for metric in metrics}

        async def judge_row(row: int) -> None:
            due = [metric for metric in metrics if applies[metric.name][row]]
            found = await asyncio.gather(*(self._measure(metric, inquiries[row]) for metric in due))
            for metric, score in zip(due, found, strict=True):
                scores[metric.name][row] = score
            self.advance(1)

        await for_each(range(len(inquiries)), judge_row, self.panel.judge.width)
        columns |= {name: score_column(name, column) for name, column in scores.items()}
        return pl.DataFrame([(each.declined, each.details()) for each in inquiries], FINDINGS, orient="row")

    async def _measure(self, metric: SampleMetric, inquiry: Inquiry) -> Score:
        if self.halted:
            return Score.failed(str(self.halted))
        try:
            return await metric.measure(inquiry)
        except JudgmentError as error:
            if isinstance(error, JudgeUnavailableError):
                self.halted = self.halted or error
            return Score.failed(str(error))
        except RagcaliperError:
            raise
        except Exception as error:  # one odd sample must not cost the whole run
            return Score.failed(f"{type(error).__name__}: {error}")


def _measure_columns(metrics: Sequence[ColumnMetric], samples: pl.DataFrame) -> dict[str, pl.Series]:
    prepared: dict[Any, pl.DataFrame] = {None: samples}
    columns = {}
    for metric in metrics:
        if not metric.lacks(set(samples.columns)):
            if metric.prepare and metric.prepare not in prepared:
                prepared[metric.prepare] = metric.prepare(samples)
            columns[metric.name] = metric.measure(prepared[metric.prepare])
    return columns


def _gaps(metric: Metric, samples: pl.DataFrame) -> pl.Series:
    """The score of each row that cannot be measured, and null for the others.

    A row whose application failed is a failure wherever an answer would have been scored.
    """
    error = pl.col("target_error") if "target_error" in samples.columns else pl.lit(None, pl.String)

    def has(name: str) -> pl.Expr:
        present = pl.col(name).is_not_null() if name in samples.columns else pl.lit(False)
        return present | error.is_not_null() if name in OUTPUT_FIELDS else present

    def lack(need: str) -> pl.Expr:
        return pl.when(~is_met(need, has)).then(pl.lit(tr(f"no {in_words(need)}", f"缺少 {in_words(need)}")))

    def gap(status: Status, reason: pl.Expr) -> pl.Expr:
        return pl.when(reason.is_not_null()).then(score_expr(pl.lit(None, pl.Float64), reason, status))

    lacking = pl.coalesce(*map(lack, metric.needs), pl.lit(None, pl.String))
    either = pl.coalesce(gap("skipped", lacking), gap("failed", error)).cast(SCORE)
    return samples.select("id", gap=either)["gap"]


def _with_gaps(measured: pl.Series | None, gaps: pl.Series) -> pl.Series:
    if measured is None:
        return gaps
    return measured if gaps.null_count() == len(gaps) else measured.zip_with(gaps.is_null(), gaps)
