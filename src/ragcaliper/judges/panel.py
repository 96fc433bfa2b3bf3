"""The judge and the embedder that the settings name."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ragcaliper.judges.cache import Cache
from ragcaliper.judges.protocol import Embedder, Judge
from ragcaliper.settings import Settings

if TYPE_CHECKING:
    from ragcaliper.judges.llm.session import Session
    from ragcaliper.judges.local.hosts import Host
    from ragcaliper.llm.batch import Batch
    from ragcaliper.llm.endpoint import Connect
    from ragcaliper.llm.usage import Ledger


@dataclass(frozen=True)
class Panel:
    judge: Judge
    embedder: Embedder
    session: "Session | None" = None
    """Present where an endpoint is used."""
    cluster: "Host | None" = None

    def usage(self) -> dict[str, float]:
        """Calls, tokens and cost so far, to be kept with the run."""
        return self.session.ledger.report() if self.session else {}

    def warnings(self) -> list[str]:
        return self.session.warnings() if self.session else []

    async def close(self) -> None:
        await self.judge.close()
        await self.embedder.close()
        if self.cluster:
            await self.cluster.close()


def open_panel(
    settings: Settings,
    cache: Cache,
    batch: "Batch | None" = None,
    embedder: Embedder | None = None,
    connect: "Connect | None" = None,
    ledger: "Ledger | None" = None,
) -> Panel:
    """With a `batch`, the chat models are not called. An `embedder` replaces the one in the settings.

    `connect` reaches a model in another way than by its address. Panels with one `ledger` share a budget.
    """
    from ragcaliper.judges.local import LocalJudge

    cluster = None
    if settings.cluster:
        from ragcaliper.judges.local.cluster import Cluster

        cluster = Cluster(settings.cluster, settings.local)
    local = LocalJudge(settings.local, cache, cluster)
    if settings.judge == "local" and settings.llm.embeddings is None:
        return Panel(local, embedder or local.embedder, cluster=cluster)

    from ragcaliper.judges.cascade import Cascade
    from ragcaliper.judges.llm.session import Session

    session = Session(settings.llm, cache, batch, connect)
    session.ledger = ledger or session.ledger
    embedder = embedder or session.embedder() or local.embedder
    judge: Judge = local if settings.judge == "local" else session.judge(embedder)
    if settings.judge == "cascade":
        judge = Cascade(
            local, judge, settings.llm.unsure, lambda name: session.ledger.note(f"cascade.{name}")
        )
    return Panel(judge, embedder, session, cluster)
