"""The one bridge from blocking callers to the async implementation."""

import asyncio
import contextvars
import functools
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine to its end, also where a loop is already running, as in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _wait_in_thread(work)
    return asyncio.run(_then_leave_threads(work))


def blocking(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """The blocking form of the async function `aNAME`, to be kept beside it as `NAME`."""

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return wait_for(function(*args, **kwargs))

    # Help and tracebacks show the name, and another process finds the function by it.
    call.__name__ = call.__qualname__ = function.__name__.removeprefix("a")
    return call


async def _then_leave_threads(work: Coroutine[Any, Any, T]) -> T:
    try:
        return await work
    finally:  # a closing loop waits for its executor, where a call that timed out may hang for ever
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))


def _wait_in_thread(work: Coroutine[Any, Any, T]) -> T:
    started: Future[asyncio.Task[T]] = Future()

    async def main() -> T:
        task = asyncio.create_task(_then_leave_threads(work))
        started.set_result(task)
        return await task

    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(contextvars.copy_context().run, asyncio.run, main())
        try:
            return outcome.result()
        except KeyboardInterrupt:  # it reaches only this thread, so pass it on
            task = started.result()
            if not task.done():
                task.get_loop().call_soon_threadsafe(task.cancel)
            raise
