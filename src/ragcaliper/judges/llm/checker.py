"""Sentences checked against passages: in one call, or in as many as the model's window needs."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ragcaliper.judges.cache import Cache, fingerprint
from ragcaliper.judges.llm.replies import Entry, GroundReply, check_entries, check_evidence, check_not_empty
from ragcaliper.llm.client import Client
from ragcaliper.llm.faults import PromptTooLongError
from ragcaliper.llm.request import Request
from ragcaliper.llm.tokens import estimate_tokens

_MOST_SENTENCES = 60
"""More would crowd the reply's cap."""
_SHORTEST_SPLIT = 400
_STRENGTH = ("none", "refusal", "unsupported", "contradicted", "supported")

Source = tuple[int, str]
"""A passage's number, and all or part of its text."""


def numbered(texts: Sequence[str]) -> dict[int, str]:
    return dict(enumerate(texts, 1))


def reply_tokens(texts: Mapping[int, str]) -> int:
    """A sentence comes back as claims and as quotes, with reasons and keys."""
    return sum(2 * estimate_tokens(text) + 60 for text in texts.values())


@dataclass(frozen=True)
class Checker:
    client: Client
    cache: Cache
    instructions: str
    question: str

    async def check(self, lines: Sequence[str], sources: Sequence[Source], whole: str = "") -> list[Entry]:
        """Entries whose `sentence` counts from 1 in `lines`, and whose evidence is the sources' numbers.

        `whole` is the text, where `lines` are all of it.
        """
        if len(lines) > _MOST_SENTENCES:
            return await self._by_halves_of_text(lines, sources)
        passages, sentences = numbered([text for _, text in sources]), numbered(lines)
        data = {"question": self.question, "passages": passages, "sentences": sentences}
        request = Request("ground", self.instructions, data, GroundReply, reply_tokens(sentences))
        # Remembering a split spares a repeat run the call that showed it to be needed.
        split = fingerprint("split", self.client.key(request), self.client.settings.context_window)
        if not self.cache.get(split):
            try:
                return await self._at_once(request, sources, whole)
            except PromptTooLongError:
                if len(lines) == 1 and not _can_halve(sources):
                    raise
            self.cache.put(split, True)
        return await self._in_parts(lines, sources)

    async def _at_once(
        self, request: Request[GroundReply], sources: Sequence[Source], whole: str
    ) -> list[Entry]:
        def check(reply: GroundReply) -> None:
            check_entries(reply.claims, request.data["sentences"], request.data["sentences"])
            check_evidence(reply.claims, len(sources))
            check_not_empty(reply.claims, whole)

        entries = (await self.client.ask(request, check)).claims
        for entry in entries:
            cited = entry.evidence or ([1] if entry.verdict == "supported" else [])
            entry.evidence = [sources[number - 1][0] for number in cited]
        return entries

    async def _in_parts(self, lines: Sequence[str], sources: Sequence[Source]) -> list[Entry]:
        passages_are_longer = sum(len(text) for _, text in sources) > sum(map(len, lines))
        if len(lines) == 1 or (passages_are_longer and _can_halve(sources)):
            return await self._by_halves_of_passages(lines, sources)
        return await self._by_halves_of_text(lines, sources)

    async def _by_halves_of_text(self, lines: Sequence[str], sources: Sequence[Source]) -> list[Entry]:
        middle = len(lines) // 2
        first, second = await asyncio.gather(
            self.check(lines[:middle], sources), self.check(lines[middle:], sources)
        )
        for entry in second:
            entry.sentence += middle
        return first + second

    async def _by_halves_of_passages(self, lines: Sequence[str], sources: Sequence[Source]) -> list[Entry]:
        """The first half fixes the claims, so that the second is asked about the very same ones."""
        first, second = _halves(sources)
        entries = await self.check(lines, first)
        claims = [entry for entry in entries if entry.is_claim]
        wordings = [claim.claim or lines[claim.sentence - 1] for claim in claims]
        again = await self.check(wordings, second) if claims else []
        for number, claim in enumerate(claims, 1):
            # A claim that was split further is as good as its weakest part.
            parts = [entry for entry in again if entry.sentence == number]
            _absorb(
                claim,
                min(parts, key=lambda part: (part.verdict != "contradicted", _STRENGTH.index(part.verdict))),
            )
        return entries


def _absorb(claim: Entry, other: Entry) -> None:
    if other.verdict == claim.verdict:
        claim.evidence += other.evidence
    elif _STRENGTH.index(other.verdict) > _STRENGTH.index(claim.verdict):
        claim.verdict, claim.reason, claim.evidence = other.verdict, other.reason, other.evidence


def _can_halve(sources: Sequence[Source]) -> bool:
    return len(sources) > 1 or len(sources[0][1]) > _SHORTEST_SPLIT


def _halves(sources: Sequence[Source]) -> tuple[Sequence[Source], Sequence[Source]]:
    """A lone passage is cut with an overlap, so that a fact at the cut is whole in one half."""
    if len(sources) > 1:
        return sources[: len(sources) // 2], sources[len(sources) // 2 :]
    number, text = sources[0]
    middle, overlap = len(text) // 2, min(len(text) // 8, 300)
    return [(number, text[: middle + overlap])], [(number, text[middle - overlap :])]
