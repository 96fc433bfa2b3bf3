"""The check of one live answer, on the request path."""

import asyncio
import os
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, Self

from ragcaliper.blocking import wait_for
from ragcaliper.errors import InputError, JudgeUnavailableError, JudgmentError
from ragcaliper.judges.cache import Cache
from ragcaliper.judges.findings import Claim, Grounding, Span
from ragcaliper.judges.local import LocalJudge
from ragcaliper.judges.local.workers import urgent
from ragcaliper.judges.panel import Panel, open_panel
from ragcaliper.language import tr
from ragcaliper.metrics.citations import invented_in_words, joined, quoted, structure_problems
from ragcaliper.metrics.citing import read_citations
from ragcaliper.metrics.generation import faithfulness
from ragcaliper.metrics.inquiry import Inquiry
from ragcaliper.metrics.rubrics import FIDELITY, Fidelity, review
from ragcaliper.resident import on_resident_loop
from ragcaliper.samples.reader import sample_from
from ragcaliper.samples.sample import Sample
from ragcaliper.settings import Settings, load_settings
from ragcaliper.settings.guard import Action

WARM_UP = ("The depot opens at 7.", "仓库七点开门。It is free.")
"""One for each NLI model."""


@dataclass(frozen=True)
class Check:
    verdict: Fidelity | Literal["unchecked"]
    """Unchecked where the judge failed or ran out of time."""
    reason: str
    action: Action = "refuse"
    confidence: float = 0.0
    """The probability that the answer is supported, or the application's own confidence if that is lower."""
    claims: tuple[Claim, ...] = ()
    spans: tuple[Span, ...] = ()
    """The words at fault."""
    problems: tuple[str, ...] = ()
    """Invented citations, and what a structured answer wrongly says of itself."""
    seconds: float = 0.0

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class Guard:
    """Make one and share it among threads and event loops. It stores nothing.

    Args:
        settings: Settings that are already loaded. Otherwise they are read, with the arguments below on top.
        warm: Load the local models now. If False, call `warm_up` before the first check.
        timeout: Seconds for one check.
        actions: The action for a verdict, such as `{"partial": "refuse"}`.
        review: Also have the LLM review the whole answer.
        **overrides: Any key of `ragcaliper.toml`, such as `judge="cascade"`.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        warm: bool = True,
        timeout: float | None = None,
        actions: dict[str, Action] | None = None,
        review: bool | None = None,
        **overrides: Any,
    ) -> None:
        own = {"timeout": timeout, "actions": actions, "review": review}
        settings = settings or load_settings(**{"guard": own} | overrides)
        self.settings = settings.model_copy(update={"cluster": None})  # a live check cannot queue behind runs
        if self.settings.guard.review and self.settings.judge == "local":
            raise InputError(
                tr(
                    'A review needs an LLM. Set judge to "cascade" or "llm".',
                    '整体复核需要大模型，请把 judge 设为 "cascade" 或 "llm"。',
                )
            )
        self._panels = {os.getpid(): open_panel(self.settings, Cache())}
        if warm:
            self.warm_up()

    def warm_up(self) -> Self:
        """Load what the first check would wait for. It has no time limit, and calls no endpoint."""
        read_citations(sample_from({"answer": WARM_UP[-1]}))
        if self.settings.judge != "local":
            import openai  # noqa: F401
        if self.settings.judge != "llm":
            for text in WARM_UP:
                wait_for(LocalJudge(self.settings.local, Cache()).ground(text, ["We open at 9."]))
        return self

    def check(self, sample: Sample | Mapping[str, Any]) -> Check:
        """Check an answer against its contexts. Only a sample without either raises, with `InputError`."""
        return wait_for(self.acheck(sample))

    async def acheck(self, sample: Sample | Mapping[str, Any]) -> Check:
        """The same, without blocking the caller's loop."""
        started, limit = time.monotonic(), self.settings.guard.timeout
        sample = sample if isinstance(sample, Sample) else sample_from(sample)
        if sample.answer is None or sample.contexts is None:
            raise InputError(
                tr("A check needs answer and contexts.", "检查需要 answer 和 contexts 两个字段。")
            )
        try:
            async with asyncio.timeout(limit):
                found = await on_resident_loop(self._examine(sample))
        except TimeoutError:
            found = Check(
                "unchecked", tr(f"the check did not finish in {limit:g} s", f"检查未能在 {limit:g} 秒内完成")
            )
        except Exception as error:  # whatever went wrong, the request must get an action
            found = Check("unchecked", str(error) if isinstance(error, JudgmentError) else repr(error))
        action = getattr(self.settings.guard.actions, found.verdict)
        return replace(found, action=action, seconds=time.monotonic() - started)

    def close(self) -> None:
        """Close the connections to an LLM."""
        if panel := self._panels.pop(os.getpid(), None):
            wait_for(on_resident_loop(panel.close()))

    async def _examine(self, sample: Sample) -> Check:
        urgent.set(True)
        if os.getpid() not in self._panels:
            self._panels[os.getpid()] = open_panel(self.settings, Cache())
        panel = self._panels[os.getpid()]
        try:
            return await _check(Inquiry(sample, panel.judge, panel.embedder), self.settings.guard.review)
        except JudgeUnavailableError:
            await self._retire(panel)
            raise

    async def _retire(self, panel: Panel) -> None:
        """A judge that has given up stays so, and the next check gets a new one: but never a new budget."""
        llm = self.settings.llm
        if self._panels.get(os.getpid()) is panel and not (llm.budget or llm.token_budget):
            await self._panels.pop(os.getpid()).close()


async def _check(inquiry: Inquiry, with_review: bool) -> Check:
    sample, found = inquiry.sample, await inquiry.answer_grounding()
    citing, wrong = read_citations(sample), [claim for claim in found.claims if not claim.supported]
    invented = invented_in_words(citing.invented)
    verdicts: list[Fidelity] = [_verdict(found), "partial" if invented else "faithful"]
    said = [(await faithfulness.measure(inquiry)).reason or "", *_faults(wrong), *invented]
    if with_review and found.claims and (second := await review(inquiry)):
        verdicts.append(second.verdict)
        said.append(tr("review: ", "复核：") + second.reason)
    verdict = min(verdicts, key=FIDELITY.__getitem__)
    own = 1.0 if sample.confidence is None else sample.confidence
    return Check(
        verdict,
        joined(said),
        confidence=min(found.probability, FIDELITY[verdict], own),
        claims=found.claims,
        spans=tuple(span for claim in wrong for span in claim.faults or [Span(claim.start, claim.end)]),
        problems=(*invented, *structure_problems(sample, citing, found)),
    )


def _verdict(found: Grounding) -> Fidelity:
    verdicts = [claim.verdict for claim in found.claims]
    if "contradicted" in verdicts or 2 * verdicts.count("supported") < len(verdicts):
        return "hallucinated"
    return "partial" if "unsupported" in verdicts else "faithful"


def _faults(claims: list[Claim]) -> list[str]:
    labels = {
        "contradicted": tr("contradicted: ", "与上下文矛盾："),
        "unsupported": tr("unsupported: ", "没有依据："),
    }
    texts = {
        label: [claim.text for claim in claims if claim.verdict == kind] for kind, label in labels.items()
    }
    return [label + quoted(found) for label, found in texts.items() if found]
