"""The models behind conversations: the judge, a cheaper one for the checks across turns, and a user."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, cast

from ragcaliper.judges.cache import Cache
from ragcaliper.judges.panel import Panel, open_panel
from ragcaliper.judges.protocol import Judge
from ragcaliper.language import tr
from ragcaliper.metrics.base import Instrument, Metric, SampleMetric
from ragcaliper.metrics.dialogue import ACROSS_TURNS
from ragcaliper.metrics.dialogue.exchange import SAMPLED
from ragcaliper.metrics.inquiry import Inquiry
from ragcaliper.samples.score import Score
from ragcaliper.settings import Settings

if TYPE_CHECKING:
    from ragcaliper.llm.client import Client
    from ragcaliper.llm.usage import Ledger


@dataclass(frozen=True, kw_only=True)
class _Panels(Panel):
    main: Panel
    second: Panel
    user: "Client | None"
    ledger: "Ledger | None"

    @property
    def across_turns(self) -> Judge:
        return self.second.judge

    def usage(self) -> dict[str, float]:
        return self.ledger.report() if self.ledger else {}

    def warnings(self) -> list[str]:
        return list(dict.fromkeys(self.main.warnings() + self.second.warnings()))

    async def close(self) -> None:
        await self.main.close()
        if self.second is not self.main:
            await self.second.close()
        if self.user:
            await self.user.close()


class Crew:
    """Opens the run's panel. All its models spend from one budget."""

    def __init__(self, *, simulates: bool) -> None:
        self._simulates = simulates
        self.user: Client | None = None

    def __call__(self, settings: Settings, cache: Cache, /) -> Panel:
        main = second = open_panel(settings, cache)
        ledger, own = main.session.ledger if main.session else None, settings.conversations
        if own.judge or own.model:
            llm = settings.llm.model_copy(update={"model": own.model, "jury": ()} if own.model else {})
            cheaper = settings.model_copy(update={"judge": own.judge or "llm", "llm": llm})
            second = open_panel(cheaper, cache, embedder=main.embedder, ledger=ledger)
            ledger = second.session.ledger if second.session else ledger
        if self._simulates:
            from ragcaliper.llm.client import Client
            from ragcaliper.llm.usage import Ledger

            ledger = ledger or Ledger(settings.llm)
            self.user = Client(settings.llm, cache, ledger)
        self.panel = _Panels(
            main.judge, main.embedder, main=main, second=second, user=self.user, ledger=ledger
        )
        return self.panel

    def assign(self, metric: Metric) -> Metric:
        """A check across turns goes to its own judge, and only for the sampled conversations."""
        if not isinstance(metric, SampleMetric) or metric not in ACROSS_TURNS:
            return metric

        async def measure(inquiry: Inquiry) -> Score:
            if inquiry.sample.tags.get(SAMPLED) is False:
                return Score.skipped(tr("the conversation is not in the sampled share", "此对话未被抽中"))
            second = Inquiry(inquiry.sample, self.panel.across_turns, inquiry.embedder)
            second.findings = inquiry.findings
            return await metric.measure(second)

        # The scorer reads each instrument's ruler from the panel's attribute of that name.
        instruments = tuple(
            cast(Instrument, "across_turns") if each == "judge" else each for each in metric.instruments
        )
        return replace(metric, measure=measure, instruments=instruments)
