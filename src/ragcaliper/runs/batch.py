"""Runs whose LLM requests are counted, written to a file or sent as a batch, instead of made one by one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NoReturn

from ragcaliper.judges.cache import Cache, Shelf
from ragcaliper.judges.panel import Panel, open_panel
from ragcaliper.judges.protocol import Embedder, Ruler
from ragcaliper.language import tr
from ragcaliper.llm.batch import Batch, UnansweredError
from ragcaliper.llm.submit import Courier
from ragcaliper.llm.usage import Ledger
from ragcaliper.metrics import catalog
from ragcaliper.metrics.base import SampleMetric
from ragcaliper.results.files import replacing
from ragcaliper.runs.job import Job, run_job
from ragcaliper.runs.result import Result
from ragcaliper.runs.scoring import Scorer
from ragcaliper.settings import Settings
from ragcaliper.store import Store

_ROUNDS = 3
_ROWS_AT_ONCE = 1_000
_HOLDER = "batch jobs"


async def rehearse(job: Job, batch: Batch) -> Job:
    """Record in `batch` each request that neither it nor the cache answers. Returns the job to go on with.

    Nothing is stored, unless a target must be asked: its answers are kept as a run, which is then `origin`.
    """

    def open_recording(settings: Settings, cache: Cache) -> Panel:
        return open_panel(settings, cache, batch, _NoEmbedder(cache))

    if job.target:
        asked = await run_job(replace(job, open_panel=open_recording))
        dataset = replace(job.dataset, samples=asked.samples)
        return replace(job, dataset=dataset, target=None, resume=None, origin=asked.info)
    samples = job.dataset.samples
    metrics = catalog.choose(job.metrics, set(samples.columns), job.settings)
    with Store(job.settings) as store:
        panel = open_recording(job.settings, Cache(_ReadOnly(store.shelf(_HOLDER)) if job.cache else None))
        scorer = Scorer([each for each in metrics if isinstance(each, SampleMetric)], panel)
        try:
            for rows in samples.iter_slices(_ROWS_AT_ONCE) if scorer.metrics else ():
                await scorer.score(rows)
        finally:
            await panel.close()
    if scorer.halted:
        raise scorer.halted
    return job


def write_requests(batch: Batch, path: Path) -> None:
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.writelines(one.line() for one in batch.pending.values())


async def run_on_replies(job: Job, batch: Batch) -> Result:
    """Run without calling a chat model. What neither `batch` nor the cache answers fails, and is pending."""
    batch.pending.clear()
    return await run_job(replace(job, open_panel=partial(open_panel, batch=batch)))


async def run_in_batches(
    job: Job, batch: Batch, watch: Callable[[str], None] = lambda _state: None
) -> Result:
    """Submit, poll and collect; again for unusable replies, and for requests that had to be split."""
    with Store(job.settings) as store:
        courier = Courier(Cache(store.shelf(_HOLDER)), Ledger(job.settings.llm), watch)
        for _ in range(_ROUNDS):
            job = await rehearse(job, batch)
            if not batch.pending:
                break
            await courier.deliver(batch)
        result = await run_on_replies(job, batch)
        courier.retire()
    return result


class _ReadOnly:
    def __init__(self, shelf: Shelf) -> None:
        self.get = shelf.get

    def __setitem__(self, key: str, value: str, /) -> None:
        """A rehearsal leaves no trace, so the run that follows it counts each reply's tokens."""


class _NoEmbedder(Embedder):
    """No request depends on an embedding, so a rehearsal need not pay for any."""

    @property
    def ruler(self) -> Ruler:
        return {}

    async def embed(self, texts: Sequence[str]) -> NoReturn:
        raise UnansweredError(tr("Not measured yet.", "尚未计算。"))

    async def close(self) -> None:
        """It holds nothing."""
