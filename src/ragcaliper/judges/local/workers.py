"""Threads for the models' work, which stop soon after the task that waits for them is cancelled."""

import asyncio
import contextvars
import os
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

T = TypeVar("T")

urgent = contextvars.ContextVar("urgent", default=False)
"""Set on the request path, whose work has threads of its own and so never queues behind an evaluation."""
_abandoned: contextvars.ContextVar[threading.Event] = contextvars.ContextVar("abandoned")
_urgent_work: set[threading.Event] = set()
"""An event for each piece of urgent work under way, which is set when it ends."""


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(size: int, process: int, urgent: bool) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(size, "ragcaliper-model")


async def on_worker(workers: int, work: Callable[[], T]) -> T:
    """Run `work` on one of `workers` threads that every judge in the process shares."""
    abandoned = threading.Event()
    context = contextvars.copy_context()
    context.run(_abandoned.set, abandoned)
    pool = _pool(workers, os.getpid(), urgent.get())
    if urgent.get():
        _urgent_work.add(abandoned)
    try:
        return await asyncio.wrap_future(pool.submit(context.run, work))
    finally:
        _urgent_work.discard(abandoned)
        abandoned.set()


def stop_if_abandoned() -> None:
    """Called between short steps of work, because a thread cannot be interrupted from outside.

    Other work also leaves the cores to urgent work here, for at most a second, so that it never starves.
    """
    if not urgent.get() and (ahead := next(iter(_urgent_work.copy()), None)):
        ahead.wait(1)
    if (abandoned := _abandoned.get(None)) and abandoned.is_set():
        raise CancelledError


def abandonable(work: Callable[[], T]) -> T:
    """Wait for one long step, such as a download, in a way that neither Ctrl-C nor exit waits for."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    while not wait([outcome], timeout=0.1).done:
        stop_if_abandoned()
    return outcome.result()
