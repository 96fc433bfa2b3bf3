"""Threads for blocking code that may never return."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
_Inbox = SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]


class Workers:
    """Unlike the standard pool, this one neither waits for a hung call at exit nor queues others behind it.

    Idle threads are reused, so calls made one at a time stay on one thread, as SQLite connections demand.
    """

    def __init__(self) -> None:
        self._inboxes: list[_Inbox] = []
        self._idle: list[_Inbox] = []

    def submit(self, work: Callable[[], T]) -> Future[T]:
        if self._idle:
            inbox = self._idle.pop()
        else:
            inbox = SimpleQueue()
            self._inboxes.append(inbox)
            threading.Thread(target=self._serve, args=(inbox,), daemon=True).start()
        context = contextvars.copy_context()
        outcome: Future[T] = Future()
        outcome.set_running_or_notify_cancel()
        inbox.put((lambda: context.run(work), outcome))
        return outcome

    async def run(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self.submit(work))

    def close(self) -> None:
        for inbox in self._inboxes:
            inbox.put(None)

    def _serve(self, inbox: _Inbox) -> None:
        # Code written for the main thread expects `asyncio.get_event_loop()` to find a loop.
        loop = asyncio.new_event_loop()
        asyncio.set_event_loop(loop)
        for work, outcome in iter(inbox.get, None):
            try:
                result = work()
            except BaseException as error:
                self._idle.append(inbox)
                # An asyncio future cannot hold StopIteration, and its waiter would never wake.
                outcome.set_exception(
                    RuntimeError(repr(error)) if isinstance(error, StopIteration) else error
                )
            else:
                self._idle.append(inbox)
                outcome.set_result(result)
        loop.close()
