"""Where the models' work is done."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from ragcaliper.judges.local.workers import available_cores, on_worker
from ragcaliper.settings.local import LocalSettings

T = TypeVar("T")


class Host(Protocol):
    @property
    def cores(self) -> int: ...

    async def run(self, work: Callable[..., T], *inputs: object) -> T:
        """The result of `work(models, *inputs)`."""

    async def close(self) -> None: ...


class ThisMachine:
    def __init__(self, settings: LocalSettings) -> None:
        self._settings = settings
        self.cores = settings.workers or available_cores()

    async def run(self, work: Callable[..., T], *inputs: object) -> T:
        from ragcaliper.judges.local.models import shared_models

        return await on_worker(self.cores, lambda: work(shared_models(self._settings), *inputs))

    async def close(self) -> None:
        """The models stay loaded for the next run in this process."""
