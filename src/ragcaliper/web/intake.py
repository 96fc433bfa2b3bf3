"""The routes that applications and Prometheus call, and the background work that lives as long as they do."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from types import SimpleNamespace
from typing import Annotated, Any

from fastapi import APIRouter, Body, FastAPI, HTTPException, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Histogram, generate_latest

from ragcaliper.errors import InputError
from ragcaliper.guard import Check, Guard
from ragcaliper.judges.cache import Cache
from ragcaliper.judges.local import LocalJudge
from ragcaliper.language import tr
from ragcaliper.monitor import otlp
from ragcaliper.monitor.intake import QueueFullError, Receipt
from ragcaliper.monitor.service import Monitor
from ragcaliper.store.queue import Queue
from ragcaliper.web.visit import Anyone, Reader, Sender, Visit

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
                local, answer = LocalJudge(settings.local, Cache()), "The depot opens early."
                await local.ground(answer, ["The depot opens at 7."])
                await local.relevance("When does it open?", answer)
            await asyncio.to_thread(self.guard.warm_up)
            self.ready = True


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    monitor, checks = app.state.monitor, app.state.checks
    async with monitor.running(score=app.state.settings.monitor.score):
        monitor.repeat("models", checks.warm_up, 5)
        yield
    await asyncio.to_thread(checks.guard.close)


def prepare(app: FastAPI) -> None:
    """Before the server listens, so that a bad setting is a plain message."""
    app.state.monitor = Monitor(app.state.settings, app.state.store)
    app.state.checks = Checks(Guard(app.state.settings, warm=False))


router = APIRouter(lifespan=_lifespan)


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
        rejected = (await asyncio.to_thread(_monitor(visit).intake.spans, spans)).rejected
    except InputError as error:
        return Response(otlp.failure(kind, str(error)), 400, media_type=kind)
    except QueueFullError as error:
        return Response(otlp.failure(kind, str(error)), 429, _LATER, kind)
    return Response(otlp.reply(kind, len(rejected), next(iter(rejected.values()), "")), media_type=kind)


@router.post("/v1/samples")
def samples(visit: Sender, given: Annotated[dict[str, Any] | list[Any], Body(examples=[_SAMPLE])]) -> Receipt:
    """Take one sample or a list, with the fields of a file's row, and perhaps `time`, `tags` and `feedback`.

    A sample whose `id` is already known is taken for a repeat.
    """
    try:
        receipt = _monitor(visit).intake.samples(given if isinstance(given, list) else [given])
    except QueueFullError as error:
        raise HTTPException(429, str(error), _LATER) from None
    return _unless_all_rejected(receipt)


@router.post("/v1/feedback")
def feedback(
    visit: Sender,
    given: Annotated[dict[str, Any] | list[Any], Body(examples=[{"trace_id": "a1", "thumbs": "up"}])],
) -> Receipt:
    """Attach feedback to a trace, before or after it arrives. It takes one object or a list.

    Beside `trace_id`, any of `thumbs` (up or down), `rating` (1 to 5), `comment`, `user`, and `values`,
    which are named numbers.
    """
    return _unless_all_rejected(
        _monitor(visit).intake.feedback(given if isinstance(given, list) else [given])
    )


@router.post("/v1/check")
async def check(visit: Sender, sample: Annotated[dict[str, Any], Body(examples=[_SAMPLE])]) -> Check:
    """Check one answer against its contexts, ahead of background work. Nothing is stored."""
    checks: Checks = visit.request.app.state.checks
    found = await checks.guard.acheck(sample)
    checks.seconds.labels(found.verdict).observe(found.seconds)
    return found


@router.get("/metrics", response_class=Response)
def metrics(visit: Reader) -> Response:
    """Counts, scores and health, in Prometheus's text format."""
    monitor = _monitor(visit)
    monitor.intake.flush()
    families = [family for source in monitor.sources for family in source(visit.store)]
    families += visit.request.app.state.checks.seconds.collect()
    return Response(
        generate_latest(SimpleNamespace(collect=lambda: families)), media_type=CONTENT_TYPE_PLAIN_0_0_4
    )


@router.get("/healthz")
def health(visit: Anyone) -> dict[str, str]:
    """200 once the judge's models are loaded, for as long as the database answers. Otherwise 503."""
    if not visit.request.app.state.checks.ready:
        raise HTTPException(503, tr("The judge is not ready yet.", "评审尚未就绪。"))
    Queue(visit.store).overdue()
    return {"status": "ok"}


def _monitor(visit: Visit) -> Monitor:
    monitor: Monitor = visit.request.app.state.monitor
    return monitor


def _unless_all_rejected(receipt: Receipt) -> Receipt:
    if receipt.rejected and not receipt.ids:
        raise InputError(receipt.rejected[0])
    return receipt
