"""Runs whose LLM requests are counted, written to a file or sent as a batch, instead of made one by one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from ragcaliper.blocking import blocking
from ragcaliper.errors import InputError
from ragcaliper.judges.cache import Cache, Shelf
from ragcaliper.judges.panel import Panel, open_panel
from ragcaliper.judges.protocol import Embedder, Ruler
from ragcaliper.language import tr
from ragcaliper.llm.batch import RATE, Batch, UnansweredError
from ragcaliper.llm.submit import Courier
from ragcaliper.llm.usage import Ledger
from ragcaliper.metrics.base import SampleMetric
from ragcaliper.results.files import replacing
from ragcaliper.runs.evaluate import Metrics, plan
from ragcaliper.runs.gathering import dataset_of, stretches
from ragcaliper.runs.job import Job, known_fields, run_job
from ragcaliper.runs.result import Result
from ragcaliper.runs.scoring import Scorer
from ragcaliper.settings import Settings, load_settings
from ragcaliper.store import Store

_ROUNDS = 3
_ROWS_AT_ONCE = 1_000
_HOLDER = "batch jobs"


async def aestimate(
    data: Any, metrics: Metrics = None, *, batch_out: str | Path | None = None, **settings: Any
) -> dict[str, float]:
    """The calls, tokens and cost that the LLM judge would need, for samples that have their answers.

    `batch_out` is a file to write the requests to. `metrics` and `settings` are those of `evaluate`.
    """
    batch = Batch()
    await rehearse(with_llm(plan(data, load_settings(**settings), metrics), dry=True), batch)
    if batch_out:
        write_requests(batch, Path(batch_out))
    return batch.estimate(RATE if batch_out else 1)


async def aevaluate_batch(
    data: Any,
    metrics: Metrics = None,
    *,
    batch_in: str | Path | None = None,
    name: str | None = None,
    **settings: Any,
) -> Result:
    """`evaluate` on the replies in the file `batch_in` or, without one, through the endpoint's Batch API."""
    job = with_llm(plan(data, load_settings(**settings), metrics, name=name))
    return await (
        run_on_replies(job, Batch().read(Path(batch_in))) if batch_in else run_in_batches(job, Batch())
    )


estimate = blocking(aestimate)
evaluate_batch = blocking(aevaluate_batch)


def with_llm(job: Job, dry: bool = False) -> Job:
    """The job with the LLM in the local judge's place. A `dry` one may call nothing, not even a target."""
    if dry and job.target:
        raise InputError(
            tr(
                "An estimate needs the answers, and calls no target. Evaluate once with the local judge "
                "and --out rows.jsonl, then pass that file.",
                "估算需要现成的回答，不会调用被测应用。"
                "请先用本地评审加 --out rows.jsonl 评测一次，再传入该文件。",
            )
        )
    judge = "llm" if job.settings.judge == "local" else job.settings.judge
    return replace(job, settings=job.settings.model_copy(update={"judge": judge}))


async def rehearse(job: Job, batch: Batch) -> Job:
    """Record in `batch` each request that neither it nor the cache answers. Returns the job to go on with.

    Nothing is stored, unless a target must be asked: its answers are kept as a run, which is then `origin`.
    """

    def open_recording(settings: Settings, cache: Cache) -> Panel:
        return open_panel(settings, cache, batch, _NoEmbedder(cache))

    if job.target:
        asked = await run_job(replace(job, open_panel=open_recording))
        dataset = replace(dataset_of(asked), warnings=job.dataset.warnings)
        return replace(job, dataset=dataset, target=None, resume=None, origin=asked.info)
    metrics = job.choose(job.dataset, known_fields(job.dataset))
    with Store(job.settings) as store:
        panel = open_recording(job.settings, Cache(_ReadOnly(store.shelf(_HOLDER)) if job.cache else None))
        scorer = Scorer([each for each in metrics if isinstance(each, SampleMetric)], panel)
        try:
            for _, rows in stretches(job.dataset, _ROWS_AT_ONCE) if scorer.metrics else ():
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
