"""The monitor's background work, in a server or in a worker process."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial

from ragcaliper.errors import InputError, JudgeUnavailableError, RagcaliperError
from ragcaliper.judges import panel
from ragcaliper.language import tr
from ragcaliper.monitor.intake import Intake
from ragcaliper.monitor.jobs import JOBS, Job
from ragcaliper.monitor.rules import check_rules
from ragcaliper.monitor.worker import Worker
from ragcaliper.runs.job import PanelOpener
from ragcaliper.settings import Settings
from ragcaliper.store import Store
from ragcaliper.store.alerts import Alerts
from ragcaliper.store.notes import Notes

_IDLE_SECONDS = 0.25
_LONGEST_PAUSE = 30

_log = logging.getLogger(__name__)


class Monitor:
    """`jobs` may be added to until it runs."""

    def __init__(self, settings: Settings, store: Store, open_panel: PanelOpener | None = None) -> None:
        self._settings, self._store = settings, store
        self.intake = Intake(settings, store)
        self.worker = Worker(settings, store, open_panel or panel.open_panel)
        self.jobs = list(JOBS)
        self._tasks: list[asyncio.Task[None]] = []
        self._judge_is_up = False

    @asynccontextmanager
    async def running(self, *, score: bool = True) -> AsyncIterator[None]:
        self.repeat("counts", partial(asyncio.to_thread, self.intake.flush), 1)
        for job in self.jobs:
            self.repeat(job.name, partial(self._take_turn, job), min(job.seconds / 4, 60))
        if score:
            self.repeat("scoring", self._score, _IDLE_SECONDS)
        try:
            yield
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
            await self.worker.close()
            await _logged("counts", partial(asyncio.to_thread, self.intake.flush))

    async def work(self) -> None:
        """Score the traces that servers have queued, and take turns at the periodic jobs, until cancelled."""
        async with self.running():
            await asyncio.Event().wait()

    def repeat(self, name: str, work: Callable[[], Awaitable[object]], seconds: float) -> None:
        """Do `work` in this process, again and again, and less often for as long as it fails."""

        async def loop() -> None:
            pause = seconds
            while True:
                pause = seconds if await _logged(name, work) else max(min(2 * pause, _LONGEST_PAUSE), seconds)
                await asyncio.sleep(pause)

        self._tasks.append(asyncio.create_task(loop()))

    async def _take_turn(self, job: Job) -> None:
        if await asyncio.to_thread(Notes(self._store, "job").take_turn, job.name, job.seconds):
            await job.work(self._store, self._settings)

    async def _score(self) -> None:
        alerts = Alerts(self._store)
        try:
            while await self.worker.step():
                if self.worker.judged and not self._judge_is_up:
                    await asyncio.to_thread(alerts.close, "judge")
                    self._judge_is_up = True
        except JudgeUnavailableError as error:
            self._judge_is_up = False
            words = f"Traces wait, as the judge is down: {error}", f"评审不可用，链路正在排队：{error}"
            await asyncio.to_thread(alerts.open, "judge", "judge", lambda: tr(*words))
            raise


async def _logged(name: str, work: Callable[[], Awaitable[object]]) -> bool:
    try:
        await work()
    except RagcaliperError as error:
        _log.warning("%s: %s", name, error)
    except Exception:  # the next turn may go better, and the other work must go on
        _log.exception(name)
    else:
        return True
    return False


async def replay(rows: Sequence[object], settings: Settings, open_panel: PanelOpener | None = None) -> None:
    """Put samples through the monitor with no server: pick them all, score them, and check for alerts."""
    settings = settings.model_copy(update={"monitor": settings.monitor.model_copy(update={"sample_rate": 1})})
    with Store(settings) as store:
        monitor = Monitor(settings, store, open_panel)
        rejected = monitor.intake.samples(rows).rejected
        monitor.intake.flush()
        try:
            while await monitor.worker.step():
                pass
        finally:
            await monitor.worker.close()
        await asyncio.to_thread(check_rules, settings, store)
    for position, why in rejected.items():
        raise InputError(tr(f"Sample {position + 1}: {why}", f"第 {position + 1} 个样本：{why}"))
