"""The routes that applications and Prometheus call."""

import asyncio
from collections.abc import Callable
from types import SimpleNamespace
from typing import Annotated, Any

from fastapi import APIRouter, Body, HTTPException, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Histogram, generate_latest

from ragcaliper.errors import InputError
from ragcaliper.guard import WARM_UP, Check, Guard
from ragcaliper.judges.cache import Cache
from ragcaliper.judges.local import LocalJudge
from ragcaliper.language import tr
from ragcaliper.monitor import exposition, otlp
from ragcaliper.monitor.intake import QueueFullError, Receipt
from ragcaliper.store.queue import Queue
from ragcaliper.web.visit import Anyone, Reader, Sender

OneOrMany = dict[str, Any] | list[Any]

_FEEDBACK = {"trace_id": "a1", "thumbs": "up"}
_LATER = {"Retry-After": "5"}
_SAMPLE = {"question": "When does it open?", "answer": "At 7.", "contexts": ["The depot opens at 7."]}


class Checks:
    """This server's guard, and its record."""

    def __init__(self, guard: Guard) -> None:
        self.guard, self.ready = guard, False
        self.seconds = Histogram(
            "ragcaliper_check_seconds", "Live checks by this server.", ["verdict"], registry=None
        )

    async def warm_up(self) -> None:
        if not self.ready:
            if (settings := self.guard.settings).judge != "llm":  # unlike a thread, this can be cancelled
                local = LocalJudge(settings.local, Cache())
                for text in WARM_UP:
                    await local.ground(text, ["The depot opens at 7."])
                await local.relevance("When does it open?", "The depot opens early.")
            await asyncio.to_thread(self.guard.warm_up)
            self.ready = True


router = APIRouter()


@router.post("/v1/traces", response_class=Response)
async def traces(visit: Sender) -> Response:
    """Take spans over OTLP/HTTP, as protobuf or JSON. After a 429 or 503, send them again."""
    kind = visit.request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind not in (otlp.PROTOBUF, otlp.JSON):
        raise HTTPException(
            415, tr(f"Send {otlp.PROTOBUF} or {otlp.JSON}.", f"请使用 {otlp.PROTOBUF} 或 {otlp.JSON}。")
        )
    try:
        spans = otlp.decode(await visit.request.body(), kind)
        rejected = (await asyncio.to_thread(visit.state.monitor.intake.spans, spans)).rejected
    except InputError as error:
        return Response(otlp.failure(kind, str(error)), 400, media_type=kind)
    except QueueFullError as error:
        return Response(otlp.failure(kind, str(error)), 429, _LATER, kind)
    return Response(otlp.reply(kind, len(rejected), next(iter(rejected.values()), "")), media_type=kind)


@router.post("/v1/samples")
def samples(visit: Sender, given: Annotated[OneOrMany, Body(examples=[_SAMPLE])]) -> Receipt:
    """Take one sample or a list, with the fields of a file's row, and perhaps `time`, `tags` and `feedback`.

    A sample whose `id` is already known is taken for a repeat.
    """
    try:
        return _take(visit.state.monitor.intake.samples, given)
    except QueueFullError as error:
        raise HTTPException(429, str(error), _LATER) from None


@router.post("/v1/feedback")
def feedback(visit: Sender, given: Annotated[OneOrMany, Body(examples=[_FEEDBACK])]) -> Receipt:
    """Attach feedback to a trace, before or after it arrives. It takes one object or a list.

    Beside `trace_id`, any of `thumbs` (up or down), `rating` (1 to 5), `comment`, `user`, and `values`,
    which are named numbers.
    """
    return _take(visit.state.monitor.intake.feedback, given)


@router.post("/v1/check")
async def check(visit: Sender, sample: Annotated[dict[str, Any], Body(examples=[_SAMPLE])]) -> Check:
    """Check one answer against its contexts, ahead of background work. Nothing is stored."""
    checks: Checks = visit.state.checks
    found = await checks.guard.acheck(sample)
    checks.seconds.labels(found.verdict).observe(found.seconds)
    return found


@router.get("/metrics", response_class=Response)
def metrics(visit: Reader) -> Response:
    """Counts, scores and health, in Prometheus's text format."""
    visit.state.monitor.intake.flush()
    families = [*exposition.collect(visit.settings, visit.store), *visit.state.checks.seconds.collect()]
    text = generate_latest(SimpleNamespace(collect=lambda: families))
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/healthz")
def health(visit: Anyone) -> dict[str, str]:
    """200 once the judge's models are loaded, for as long as the database answers. Otherwise 503."""
    if not visit.state.checks.ready:
        raise HTTPException(503, tr("The judge is not ready yet.", "评审尚未就绪。"))
    Queue(visit.store).overdue()
    return {"status": "ok"}


def _take(intake: Callable[[list[Any]], Receipt], given: OneOrMany) -> Receipt:
    """It is an error only if everything is rejected."""
    receipt = intake(given if isinstance(given, list) else [given])
    if receipt.rejected and not receipt.ids:
        raise InputError(receipt.rejected[0])
    return receipt
