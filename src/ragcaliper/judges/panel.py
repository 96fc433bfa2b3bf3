"""The judge and the embedder that the settings name."""

from dataclasses import dataclass

from ragcaliper.judges.cache import Cache
from ragcaliper.judges.protocol import Embedder, Judge
from ragcaliper.settings import Settings


@dataclass(frozen=True)
class Panel:
    judge: Judge
    embedder: Embedder

    def usage(self) -> dict[str, float]:
        """Calls, tokens and cost so far, to be kept with the run."""
        return {}

    def warnings(self) -> list[str]:
        return []

    async def close(self) -> None:
        await self.judge.close()
        await self.embedder.close()


def open_panel(settings: Settings, cache: Cache) -> Panel:
    from ragcaliper.judges.local import LocalJudge

    judge = LocalJudge(settings.local, cache)
    return Panel(judge, judge.embedder)
