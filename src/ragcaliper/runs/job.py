"""One run from start to end: ask the application, score, summarise, and store each step."""

import subprocess
import time
from collections.abc import Sequence, Set
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

import polars as pl

from ragcaliper.judges.cache import Cache
from ragcaliper.language import tr
from ragcaliper.metrics import catalog
from ragcaliper.metrics.base import ColumnMetric, Metric, SampleMetric, in_words
from ragcaliper.report.progress import Progress
from ragcaliper.results.info import RunInfo
from ragcaliper.results.run import Part, Run, slicing_column
from ragcaliper.results.summary import summarize
from ragcaliper.runs.asking import Answers, ask_all, check_resumable
from ragcaliper.runs.gathering import stretches
from ragcaliper.runs.result import Result
from ragcaliper.runs.scoring import Scorer
from ragcaliper.samples.reader import Dataset
from ragcaliper.samples.sample import OUTPUT_FIELDS
from ragcaliper.settings import Settings
from ragcaliper.store import Store
from ragcaliper.store.parts import StoredParts

if TYPE_CHECKING:
    from ragcaliper.judges.panel import Panel
    from ragcaliper.targets import Target

_JUDGED_BATCH = 1_000
_COLUMN_BATCH = 200_000


class PanelOpener(Protocol):
    def __call__(self, settings: Settings, cache: Cache, /) -> "Panel": ...


@dataclass(frozen=True)
class Job:
    dataset: Dataset
    settings: Settings
    metrics: Sequence[Metric] = ()
    """Empty means all that the samples allow."""
    target: "Target | None" = None
    name: str | None = None
    kind: str = "eval"
    resume: str | None = None
    origin: RunInfo | None = None
    """The run that gave these answers, when they are judged again."""
    answered_by: str | None = None
    """The application that gave these answers, when the workflow has asked it already."""
    cache: bool = True
    open_panel: PanelOpener | None = None
    """Makes the judge and the embedder, where those that the settings name will not do."""
    progress: Progress = field(default_factory=Progress)

    def choose(self, dataset: Dataset, fields: Set[str]) -> list[Metric]:
        return catalog.choose(self.metrics, fields, self.settings, dataset.batches())

    async def ask(self, kept: Answers) -> Dataset:
        """The samples with the target's output."""
        assert self.target
        advance = self.progress.stage(tr("Asking", "正在提问"), self.dataset.samples.height)
        return await ask_all(self.target, self.dataset, kept, advance)

    async def examine(self, run: Run, scorer: Scorer) -> pl.DataFrame | None:
        """New findings for the scored run, from a workflow that needs the target or the judge once more."""
        return None


async def run_job(job: Job) -> Result:
    """Carry out a job. A judge or an application that fails gives failed scores, not an exception."""
    started, dataset = time.monotonic(), job.dataset
    async with AsyncExitStack() as stack:
        if job.target:
            stack.push_async_callback(job.target.close)
        metrics = job.choose(dataset, known_fields(dataset).union(OUTPUT_FIELDS if job.target else ()))
        info = _describe(job)
        store = stack.enter_context(Store(job.settings))
        earlier = _resumed(job, store, info)
        shelf = store.shelf(info.id)
        panel = _open_panel(job, metrics, Cache(shelf if job.cache else None))
        if panel:
            stack.push_async_callback(panel.close)

        store.add(info, {"samples": dataset.batches()})
        stack.callback(shelf.flush)
        stack.enter_context(job.progress.of(info))
        if job.target:
            answers = Answers(store, info)
            if earlier:
                answers.take_over(earlier)
            dataset = await job.ask(answers)
            info.samples = dataset.samples.height
            store.write(info, 0, {"samples": dataset.batches()})
            if not job.metrics:
                metrics = job.choose(dataset, known_fields(dataset))

        scorer = Scorer(metrics, panel, job.progress.stage(tr("Scoring", "正在打分"), info.samples))
        parts = await _score(scorer, dataset, store, info)
        if (findings := await job.examine(Run(info, parts.get), scorer)) is not None:
            parts["findings"], info.usage = findings, panel.usage() if panel else {}
            store.write(info, 0, {"findings": findings})
        info.warnings += _warnings(scorer, dataset)
        info.status, info.seconds = "finished", time.monotonic() - started
        summary = summarize(info.metrics, dataset.samples, parts["scores"], parts["findings"]["declined"])
        store.finish(info, summary)
    return Result(info, StoredParts(store.database, info.id) if dataset.spool else parts.get, summary)


async def _score(scorer: Scorer, dataset: Dataset, store: Store, info: RunInfo) -> dict[Part, pl.DataFrame]:
    def note_state() -> None:
        info.metrics, info.usage = scorer.describe(), scorer.panel.usage() if scorer.panel else {}

    note_state()
    store.write(info, 0, {})
    size = _JUDGED_BATCH if _needs_judge(scorer.metrics) else _COLUMN_BATCH
    scores, findings = [], []
    for positions, samples in stretches(dataset, size):
        scored: dict[Part, pl.DataFrame] = {}
        try:
            scored = await scorer.score(samples)
        finally:  # what was spent is recorded on Ctrl-C too
            note_state()
            store.write(info, positions.start, scored)
        scores.append(scored["scores"])
        findings.append(scored["findings"][["declined"]] if dataset.spool else scored["findings"])
    return {"samples": dataset.samples, "scores": pl.concat(scores), "findings": pl.concat(findings)}


def _describe(job: Job) -> RunInfo:
    dataset, settings, origin = job.dataset, job.settings, job.origin
    return RunInfo(
        name=job.name,
        project=settings.project,
        kind=job.kind,
        samples=dataset.samples.height,
        source=dataset.source,
        data_version=dataset.version,
        mapping=dict(dataset.mapping),
        target=origin.target if origin else job.target.description if job.target else job.answered_by,
        origin=origin.id if origin else None,
        commit=origin.commit if origin else _git_commit(),
        labels=origin.labels if origin else settings.labels,
        by=[slicing_column(dataset.samples, tag).name for tag in settings.by],
        warnings=list(dataset.warnings),
    )


def _resumed(job: Job, store: Store, info: RunInfo) -> RunInfo | None:
    """The run that this one goes on from, and takes its name from."""
    if job.resume is None:
        return None
    earlier = store.run(job.resume)
    check_resumable(earlier, info)
    info.name, info.origin = info.name or earlier.info.name, earlier.info.id
    return earlier.info


def _open_panel(job: Job, metrics: Sequence[Metric], cache: Cache) -> "Panel | None":
    if not _needs_judge(metrics):
        return None
    from ragcaliper.judges.panel import open_panel

    return (job.open_panel or open_panel)(job.settings, cache)


def _needs_judge(metrics: Sequence[Metric]) -> bool:
    return any(isinstance(each, SampleMetric) for each in metrics)


def known_fields(dataset: Dataset) -> set[str]:
    """The fields that some sample has. An application that never answered is taken to owe the usual ones."""
    samples = dataset.samples
    fields = {column.name for column in samples if column.null_count() < len(column)}
    fields |= dataset.spool.names if dataset.spool else set()
    if "target_error" in fields and not samples["target_error"].has_nulls():
        fields |= {"answer", "contexts", "context_ids", "latency"}
    return fields


def _warnings(scorer: Scorer, dataset: Dataset) -> list[str]:
    fields = known_fields(dataset)
    warnings = [
        tr(
            f"{each.name} was skipped: no sample has {missing}.",
            f"已跳过 {each.name}：样本都缺少 {missing}。",
        )
        for each in scorer.metrics
        if (missing := ", ".join(map(in_words, each.lacks(fields))))
    ]
    usable = (each for each in scorer.metrics if isinstance(each, ColumnMetric) and not each.lacks(fields))
    first = next(dataset.batches())
    scope = tr(f"In the first {first.height:,} samples: ", f"在前 {first.height:,} 个样本中：")
    for warn in dict.fromkeys(each.warn for each in usable if each.warn):
        warnings += [scope + words if dataset.spool else words for words in warn(first)]
    return warnings + (scorer.panel.warnings() if scorer.panel else [])


def _git_commit() -> str | None:
    command = ["git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
    try:
        return subprocess.run(command, capture_output=True, timeout=5).stdout.decode().strip() or None
    except (OSError, subprocess.TimeoutExpired):
        return None
