"""Asking an application: concurrency, time-outs, retries and latency, the same for every kind."""

import asyncio
import random
import time
from dataclasses import replace

from ragcaliper.errors import TargetError
from ragcaliper.language import tr
from ragcaliper.samples.sample import Message, Sample
from ragcaliper.settings.target import TargetSettings
from ragcaliper.targets.application import Application, TransientError, Turn
from ragcaliper.targets.replies import read_output
from ragcaliper.targets.secrets import explain, named

_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 60.0
_DEAD_AFTER = 10
"""After this many failed questions in a row, each gets one attempt until one is answered."""


class Target:
    """An open application. It belongs to one event loop."""

    def __init__(self, application: Application, settings: TargetSettings) -> None:
        self.description = application.description
        """Safe to store: no header, key, URL credentials or query."""
        self.width = settings.concurrency
        self._application = application
        self._settings = settings
        self._slots = asyncio.Semaphore(self.width)
        self._failed_in_a_row = 0
        self._owns = True

    async def ask(self, sample: Sample) -> Sample:
        """The application's output for the sample's question, or `target_error` alone. It never raises."""
        try:
            # Waiting for a slot counts towards neither the time-out nor the latency.
            async with self._slots:
                output = await self._answer(sample)
                if not self._settings.other_answers or output.answer is None:
                    return output
                return replace(output, other_answers=await self._other_answers(sample))
        except TargetError as error:
            return Sample(target_error=explain(error, self._application.secrets))

    async def close(self) -> None:
        if self._owns:
            await self._application.close()

    def borrowed(self) -> "Target":
        """The same application for one of several runs: closing the loan leaves it open."""
        loan = Target(self._application, self._settings)
        loan._owns = False
        return loan

    async def _other_answers(self, sample: Sample) -> list[str]:
        answers = []
        for draw in range(1, self._settings.other_answers + 1):
            # A session of its own keeps the draw out of the conversation that the application remembers.
            session = sample.session and f"{sample.session}-{draw}"
            answers.append((await self._answer(replace(sample, session=session))).answer)
        return [answer for answer in answers if answer is not None]

    async def _answer(self, sample: Sample) -> Sample:
        attempt = 0
        while True:
            try:
                output = await self._attempt(_turn(sample))
            except TransientError as error:
                dead = self._failed_in_a_row >= _DEAD_AFTER and error.wait is None
                if dead or attempt == self._settings.retries:
                    self._failed_in_a_row += 1
                    raise
                backoff = _FIRST_PAUSE * 2**attempt * random.uniform(0.75, 1)
                await asyncio.sleep(min(backoff if error.wait is None else error.wait, _LONGEST_PAUSE))
                attempt += 1
            else:
                self._failed_in_a_row = 0
                return output

    async def _attempt(self, turn: Turn) -> Sample:
        deadline = asyncio.timeout(self._settings.timeout)
        started = time.perf_counter()
        try:
            async with deadline:
                fields = await self._application.call(turn)
            latency = time.perf_counter() - started
            return replace(read_output(fields), latency=latency)
        except TargetError:
            raise
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError from error
            raise TransientError(self._late() if deadline.expired() else named(error)) from error

    def _late(self) -> str:
        seconds = f"{self._settings.timeout:g}"
        return tr(
            f"Timed out after {seconds} s. Raise `timeout` or lower `concurrency` under [target].",
            f"等待 {seconds} 秒后超时。可在 [target] 中调大 timeout 或调小 concurrency。",
        )


def _turn(sample: Sample) -> Turn:
    if not sample.question or sample.question.isspace():
        raise TargetError(tr("The sample has no question to ask.", "该样本没有问题，无法提问。"))
    # A copy for each attempt, since applications often append to the history they are given.
    history = [Message(role=said["role"], content=said["content"]) for said in sample.history or ()]
    return Turn(sample.question, history, sample.session, sample.user)
