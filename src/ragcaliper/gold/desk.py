"""The judge, the cache and the progress bar that the gold commands work with."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from ragcaliper.errors import JudgeUnavailableError, JudgmentError
from ragcaliper.judges.cache import Cache
from ragcaliper.judges.panel import Panel, open_panel
from ragcaliper.report.progress import Progress, progress_if
from ragcaliper.results.info import RunInfo
from ragcaliper.runs.scoring import for_each
from ragcaliper.samples.reader import Dataset
from ragcaliper.settings import Settings
from ragcaliper.store import Store

if TYPE_CHECKING:
    from ragcaliper.llm.batch import Batch

T = TypeVar("T")


@dataclass
class Desk:
    settings: Settings
    cache: Cache
    panel: Panel
    progress: Progress
    halted: JudgeUnavailableError | None = None
    failed: dict[int, JudgmentError] = field(default_factory=dict)
    """By the position of the case that a judgment was for."""

    async def each(
        self, label: str, positions: Sequence[int], work: Callable[[int], Awaitable[T]], width: int = 0
    ) -> dict[int, T]:
        """What `work` gives for each position, in their order. Where it fails, `failed` has the cause."""
        done: dict[int, T] = {}
        advance = self.progress.stage(label, len(positions))

        async def attempt(at: int) -> None:
            try:
                if self.halted:
                    raise self.halted
                done[at] = await work(at)
            except JudgmentError as error:
                self.failed[at] = error.with_traceback(None)
                self.halted = error if isinstance(error, JudgeUnavailableError) else self.halted
            advance(1)

        await for_each(positions, attempt, width or self.panel.judge.width)
        return {at: done[at] for at in positions if at in done}


@asynccontextmanager
async def open_desk(
    settings: Settings, progress: bool, read: Iterable[Dataset] = (), batch: "Batch | None" = None
) -> AsyncIterator[Desk]:
    """The warnings of what was `read` are shown with the progress."""
    info = RunInfo(warnings=[warning for dataset in read for warning in dataset.warnings])
    shown = progress_if(progress)
    with Store(settings) as store:
        shelf = store.shelf("gold")
        panel = open_panel(settings, cache := Cache(shelf), batch)
        try:
            with shown.of(info):
                yield Desk(settings, cache, panel, shown)
        finally:
            shelf.flush()
            await panel.close()
