"""How many calls an endpoint gets at once, and how long each may take."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from ragcaliper.settings.llm import ModelSettings


class Pace:
    """Halves the calls in flight when the server pushes back or slows, and regains one a round."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._limit = float(settings.concurrency)
        self._renewals: dict[asyncio.Timeout, int] = {}
        self._queue = asyncio.Lock()
        self._changed = asyncio.Event()
        self._not_before = 0.0
        self._slowed_at = 0.0
        self._open = False

    @asynccontextmanager
    async def slot(self, tokens: int) -> AsyncIterator[float]:
        """Wait for a turn, then run the block under the timeout. Yields the time at which it began."""
        await self._wait_for_turn(tokens)
        started = time.monotonic()
        async with asyncio.timeout(self._settings.timeout) as clock:
            self._renewals[clock] = self._settings.concurrency
            try:
                yield started
            finally:
                del self._renewals[clock]
                self._changed.set()

    def answered(self, started: float) -> None:
        if time.monotonic() - started > self._settings.timeout / 2:
            self.slow_down(started)
        else:
            self._limit = min(self._limit + 1 / self._limit, self._settings.concurrency)
        # The other calls may have been queued behind this one on the server, so their clocks start again.
        deadline = asyncio.get_running_loop().time() + self._settings.timeout
        for clock, left in self._renewals.items():
            if left and not clock.expired():
                clock.reschedule(deadline)
                self._renewals[clock] = left - 1

    def slow_down(self, started: float, pause: float = 0) -> None:
        now = time.monotonic()
        self._not_before = max(self._not_before, now + pause)
        if started > self._slowed_at:  # calls that were already under way tell nothing new
            self._limit, self._slowed_at = max(self._limit / 2, 1), now

    def open_up(self) -> None:
        """Let all who wait go at once, to learn that the run has stopped."""
        self._open = True
        self._changed.set()

    async def _wait_for_turn(self, tokens: int) -> None:
        async with self._queue:
            while not self._open:
                delay = self._not_before - time.monotonic()
                if delay <= 0 and len(self._renewals) < int(self._limit):
                    break
                self._changed.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(delay if delay > 0 else None):
                        await self._changed.wait()
            rates = ((1, self._settings.requests_per_minute), (tokens, self._settings.tokens_per_minute))
            gap = max((60 * amount / rate for amount, rate in rates if rate), default=0)
            self._not_before = time.monotonic() + gap
