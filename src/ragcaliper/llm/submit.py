"""Pending requests through an endpoint's Batch API: upload, poll, collect."""

import asyncio
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from ragcaliper.errors import JudgeUnavailableError
from ragcaliper.language import tr
from ragcaliper.llm.batch import RATE, Batch, Pending
from ragcaliper.llm.endpoint import Endpoint
from ragcaliper.llm.memory import Memory, key_of
from ragcaliper.llm.usage import Ledger

if TYPE_CHECKING:
    from openai import AsyncOpenAI
    from openai.types import Batch as Job

_MOST_LINES, _MOST_BYTES = 50_000, 190_000_000
_ENDED = ("completed", "failed", "expired", "cancelled")
_LONGEST_POLL = 60


class Courier:
    """Jobs are remembered by their content, so a command that is stopped and repeated pays for none twice."""

    def __init__(self, memory: Memory, ledger: Ledger, watch: Callable[[str], None]) -> None:
        self._memory = memory
        self._ledger = ledger
        self._watch = watch
        self._collected: set[str] = set()

    async def deliver(self, batch: Batch) -> None:
        """Turn the batch's pending requests into replies."""
        groups: dict[tuple[str | None, str], list[Pending]] = {}
        for one in sorted(batch.pending.values(), key=lambda one: one.key):
            groups.setdefault((one.model.base_url, one.body["model"]), []).append(one)
            self._ledger.count_call("batch", one.model, one.prompt_tokens, one.reply_tokens, RATE)
        self._ledger.check_budget()
        await asyncio.gather(*(self._run(part, batch) for group in groups.values() for part in _files(group)))
        batch.pending.clear()

    def retire(self) -> None:
        """Call it once the replies are cached. A request that is still open then gets a new job."""
        for key in self._collected:
            self._memory.put(key_of(key, "retired"), True)

    async def _run(self, requests: Sequence[Pending], batch: Batch) -> None:
        endpoint = Endpoint(requests[0].model)
        try:
            key = self._job_key(endpoint, requests)
            job = await self._wait(
                endpoint, await self._memory.remember(key, lambda: _start(endpoint, requests))
            )
            for file in filter(None, (job.output_file_id, job.error_file_id)):
                batch.add(await _download(endpoint, file), file)
        finally:
            await endpoint.close()
        if not (job.output_file_id or job.error_file_id):
            self._memory.put(key_of(key, "retired"), True)
            errors = " ".join(str(error.message) for error in (job.errors and job.errors.data) or [])
            raise JudgeUnavailableError(
                tr(
                    f"Batch {job.id} ended with no replies ({job.status}). {errors}",
                    f"批量任务 {job.id} 已结束，但没有任何结果（{job.status}）。{errors}",
                )
            )
        self._collected.add(key)

    def _job_key(self, endpoint: Endpoint, requests: Sequence[Pending]) -> str:
        content = key_of(endpoint.access.url, [one.key for one in requests])
        keys = (key_of("job", content, number) for number in itertools.count())
        return next(
            k for k in keys if k not in self._collected and not self._memory.get(key_of(k, "retired"))
        )

    async def _wait(self, endpoint: Endpoint, job_id: str) -> "Job":
        delay = 0.5
        while (job := await endpoint.call(lambda sdk: sdk.batches.retrieve(job_id))).status not in _ENDED:
            counts = job.request_counts
            self._watch(
                f"{job.id}: {job.status}" + (f", {counts.completed}/{counts.total}" if counts else "")
            )
            await asyncio.sleep(delay)
            delay = min(delay * 2, _LONGEST_POLL)
        return job


def _files(requests: Sequence[Pending]) -> Iterator[list[Pending]]:
    part: list[Pending] = []
    size = 0
    for one in requests:
        length = len(one.line())
        if part and (len(part) == _MOST_LINES or size + length > _MOST_BYTES):
            yield part
            part, size = [], 0
        part.append(one)
        size += length
    yield part


async def _start(endpoint: Endpoint, requests: Sequence[Pending]) -> str:
    content = b"".join(one.line() for one in requests)
    file = await endpoint.call(
        lambda sdk: sdk.files.create(file=("requests.jsonl", content), purpose="batch")
    )
    job = await endpoint.call(
        lambda sdk: sdk.batches.create(
            input_file_id=file.id, endpoint="/v1/chat/completions", completion_window="24h"
        )
    )
    return job.id


async def _download(endpoint: Endpoint, file_id: str) -> str:
    async def download(sdk: "AsyncOpenAI") -> str:
        return (await sdk.files.content(file_id)).text

    return await endpoint.call(download)
