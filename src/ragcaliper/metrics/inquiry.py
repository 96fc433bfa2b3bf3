"""What metrics ask a judge about one sample. Each question is put once, and shows only what it needs."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict
from typing import Any, TypeVar

from ragcaliper.judges.findings import Claim, Grounding, Match, Relevance, Span
from ragcaliper.judges.protocol import Embedder, Judge
from ragcaliper.language import speaking, tr
from ragcaliper.samples.sample import Sample

T = TypeVar("T")


class Inquiry:
    def __init__(self, sample: Sample, judge: Judge, embedder: Embedder) -> None:
        self.sample = sample
        self.judge = judge
        self.embedder = embedder
        self.findings: dict[str, Any] = {}
        """What has been found so far, by name. It is stored with the run."""
        self._asked: dict[str, asyncio.Future[Any]] = {}

    async def once(self, name: str, find: Callable[[], Awaitable[T]]) -> T:
        """The finding of this name, made on first need. It must be JSON, or dataclasses of such."""
        if name not in self._asked:
            self._asked[name] = asyncio.ensure_future(find())
        finding: T = await self._asked[name]
        self.findings[name] = finding
        return finding

    async def answer_grounding(self) -> Grounding:
        """The answer's claims, checked against the contexts."""
        return await self.once("answer", lambda: self.ground(self._answer, self.sample.contexts or ()))

    async def reference_grounding(self) -> Grounding:
        """The claims of the reference that the contexts support best."""

        async def best() -> Grounding:
            found = [await self.ground(text, self.sample.contexts or ()) for text in self._references]
            return max(found, key=_support, default=Grounding((), 1.0))

        return await self.once("reference", best)

    async def match(self) -> Match:
        """The answer and the references, checked against each other."""

        async def compare() -> Match:
            if not self._answer.strip():
                return Match((), (), declines=True)
            return await self.judge.match(self._answer, self._references, self._question)

        return await self.once("match", compare)

    async def relevance(self) -> Relevance:
        async def rate() -> Relevance:
            if not self._answer.strip():
                return Relevance(0.0, declines=True)
            return await self.judge.relevance(self._question, self._answer)

        return await self.once("relevance", rate)

    async def declines(self) -> bool:
        found = await (self.relevance() if self.sample.contexts is None else self.answer_grounding())
        return found.declines

    async def ground(self, text: str, passages: Sequence[str]) -> Grounding:
        """Check a text against passages. Where there are none, no judge gets the chance to approve it."""
        if text.strip() and any(passage.strip() for passage in passages):
            return await self.judge.ground(text, passages, self._question)
        return _without_evidence(text)

    @property
    def declined(self) -> bool | None:
        """Whether the answer declines, by the findings made so far; None if none says."""
        known = (self.findings[name] for name in ("answer", "relevance", "match") if name in self.findings)
        return next((finding.declines for finding in known), None)

    def details(self) -> str:
        return json.dumps(self.findings, ensure_ascii=False, sort_keys=True, default=asdict)

    @property
    def _question(self) -> str:
        """In a conversation, a follow-up comes after the questions that it leans on."""
        sample = self.sample
        if not (sample.session and sample.history):
            return sample.question or ""
        from ragcaliper.text.follow_ups import in_context

        earlier = [said["content"] for said in sample.history if said["role"] == "user"]
        return in_context(sample.question or "", earlier)

    @property
    def _answer(self) -> str:
        return self.sample.answer or ""

    @property
    def _references(self) -> Sequence[str]:
        return self.sample.reference or ()


def _support(found: Grounding) -> tuple[float, float]:
    share = sum(claim.supported for claim in found.claims) / len(found.claims) if found.claims else -1
    return share, found.probability


def _without_evidence(text: str) -> Grounding:
    from ragcaliper.text import claims_of, declines, language_of

    if declines(text):
        return Grounding((), 1.0, declines=True)
    with speaking(language_of(text)):
        reason = tr("There is no context to support it.", "没有任何上下文可以支持这条陈述。")
    claims = tuple(
        Claim(each.text, each.start, each.end, "unsupported", 0.0, (), reason, (Span(each.start, each.end),))
        for each in claims_of(text)
    )
    return Grounding(claims, 0.0 if claims else 1.0)
