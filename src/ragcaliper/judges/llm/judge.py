"""A chat model as the judge: one call for each operation."""

import asyncio
import itertools
import statistics
from collections.abc import Mapping, Sequence

from ragcaliper.judges.cache import Cache, fingerprint
from ragcaliper.judges.findings import Grounding, Match, Rating, Relevance
from ragcaliper.judges.llm import replies
from ragcaliper.judges.llm.checker import Checker, numbered, reply_tokens
from ragcaliper.judges.llm.replies import Entry, MatchReply, RateReply, RelevanceReply
from ragcaliper.judges.llm.spans import claims_from
from ragcaliper.judges.llm.wording import Prompts
from ragcaliper.judges.protocol import Embedder, Ruler
from ragcaliper.language import Language
from ragcaliper.llm.client import Client
from ragcaliper.llm.request import Request
from ragcaliper.text import Piece, declines, language_of, sentences

Numbered = Mapping[int, Piece]


class LlmJudge:
    def __init__(self, client: Client, prompts: Prompts, embedder: Embedder, cache: Cache) -> None:
        self._client = client
        self._prompts = prompts
        self._embedder = embedder
        self._cache = cache
        self._door = asyncio.Lock()

    @property
    def ruler(self) -> Ruler:
        client = self._client
        sampling = {"temperature": client.settings.temperature, **client.settings.extra_body}
        return {
            "judge": "llm",
            "llm": ", ".join(sorted(client.served)) or client.model,
            "prompts": self._prompts.version,
            "sampling": fingerprint(sampling)[:8],
        }

    @property
    def width(self) -> int:
        return 2 * self._client.settings.concurrency

    async def ground(self, text: str, passages: Sequence[str], question: str = "") -> Grounding:
        if await self._declines(text):
            return Grounding((), 1.0, declines=True)
        if not (pieces := sentences(text)):
            return Grounding((), 1.0)
        instructions = self._prompts.text("ground", _language(text, question))
        checker = Checker(self._client, self._cache, instructions, question)
        entries = await checker.check(
            [piece.text for piece in pieces], list(numbered(passages).items()), text
        )
        claims = claims_from(entries, dict(enumerate(pieces, 1)), passages)
        return Grounding(claims, float(all(claim.supported for claim in claims)), _refuses(entries))

    async def match(self, answer: str, references: Sequence[str], question: str = "") -> Match:
        if await self._declines(answer):
            return Match((), (), declines=True)
        numbers = itertools.count(1)
        own, *others = ({next(numbers): piece for piece in _pieces(text)} for text in (answer, *references))
        data = {
            "question": question,
            "answer": _texts(own),
            "references": [_texts(other) for other in others],
        }
        instructions = self._prompts.text("match", _language(answer, question))

        def check(reply: MatchReply) -> None:
            closest = others[_closest(reply.claims, others)]
            replies.check_entries(reply.claims, [*own, *closest], [*own, *itertools.chain(*others)])
            replies.check_not_empty(_about(reply.claims, own), answer)
            replies.check_not_empty(_about(reply.claims, closest), " ".join(_texts(closest).values()))

        request = Request("match", instructions, data, MatchReply, reply_tokens(_texts(own | others[0])))
        entries = (await self._client.ask(request, check)).claims
        index = _closest(entries, others)
        return Match(
            claims_from(entries, own),
            claims_from(entries, others[index]),
            index,
            _refuses(_about(entries, own)),
        )

    async def relevance(self, question: str, answer: str) -> Relevance:
        if await self._declines(answer):
            return Relevance(0.0, declines=True)
        # The model never sees the question, but must write in its language for the cosine to be fair.
        instructions = self._prompts.text("relevance", _language(question, answer))
        request = Request("relevance", instructions, {"answer": answer}, RelevanceReply, reply_tokens=60)
        reply = await self._client.ask(request, replies.check_questions)
        if reply.evasive:
            return Relevance(0.0, declines=True)
        questions = [text for text in reply.questions if text.strip()][: replies.QUESTIONS]
        cosines = await self._embedder.similarities(question, questions)
        return Relevance(statistics.fmean(cosines), " | ".join(questions))

    async def rate(self, rubric: str, material: Mapping[str, str]) -> Rating:
        instructions = f"{self._prompts.text('rate', language_of(rubric))}\n{rubric}"
        reply = await self._client.ask(Request("rate", instructions, dict(material), RateReply))
        return Rating(reply.score / replies.TOP_SCORE, reply.reason)

    async def close(self) -> None:
        await self._client.close()

    async def _declines(self, text: str) -> bool:
        """The first step of each operation. They enter one to a turn of the event loop, so that the first
        calls are on their way while the rest are still being prepared."""
        async with self._door:
            await asyncio.sleep(0)
        return declines(text)


def _language(text: str, fallback: str) -> Language:
    """A bare number or code has no language of its own."""
    return language_of(text if len(text) > 20 else f"{text} {fallback}")


def _pieces(text: str) -> list[Piece]:
    return sentences(text) or [Piece(text, 0, len(text))]


def _texts(pieces: Numbered) -> dict[int, str]:
    return {number: piece.text for number, piece in pieces.items()}


def _about(entries: Sequence[Entry], pieces: Numbered) -> list[Entry]:
    return [entry for entry in entries if entry.sentence in pieces]


def _refuses(entries: Sequence[Entry]) -> bool:
    return {entry.verdict for entry in entries} - {"none"} == {"refusal"}


def _closest(entries: Sequence[Entry], references: Sequence[Numbered]) -> int:
    """The reference that the model went through; the best covered, if it went through several."""

    def fit(index: int) -> tuple[bool, float]:
        found = _about(entries, references[index])
        complete = {entry.sentence for entry in found} == references[index].keys()
        verdicts = [entry.verdict == "supported" for entry in found if entry.is_claim]
        return complete, sum(verdicts) / len(verdicts) if verdicts else -1

    return max(range(len(references)), key=fit)
