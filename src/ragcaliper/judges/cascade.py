"""The local judge first, and the LLM only for a text that holds a claim it is unsure of."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from ragcaliper.judges.findings import Claim, Grounding, Match, Rating, Relevance
from ragcaliper.judges.protocol import Judge, Ruler


class Cascade:
    """`count` is told of each text that is "judged", and of each that is "passed_on"."""

    def __init__(
        self, first: Judge, second: Judge, unsure: tuple[float, float], count: Callable[[str], None]
    ) -> None:
        self._first = first
        self._second = second
        self._unsure = unsure
        self._count = count

    @property
    def ruler(self) -> Ruler:
        low, high = self._unsure
        return {**self._first.ruler, **self._second.ruler, "judge": "cascade", "unsure": f"{low:g}-{high:g}"}

    @property
    def width(self) -> int:
        return self._first.width + self._second.width

    async def ground(self, text: str, passages: Sequence[str], question: str = "") -> Grounding:
        found = await self._first.ground(text, passages, question)
        return found if self._settles(found.claims) else await self._second.ground(text, passages, question)

    async def match(self, answer: str, references: Sequence[str], question: str = "") -> Match:
        found = await self._first.match(answer, references, question)
        settled = self._settles(found.answer_claims + found.reference_claims)
        return found if settled else await self._second.match(answer, references, question)

    async def relevance(self, question: str, answer: str) -> Relevance:
        """Always the first judge's: the two measure on different scales, and a mean must not mix them."""
        return await self._first.relevance(question, answer)

    async def rate(self, rubric: str, material: Mapping[str, str]) -> Rating | None:
        return await self._second.rate(rubric, material)

    async def close(self) -> None:
        await self._first.close()
        await self._second.close()

    def _settles(self, claims: Iterable[Claim]) -> bool:
        low, high = self._unsure
        unsure = any(low <= claim.probability <= high for claim in claims)
        self._count("judged")
        if unsure:
            self._count("passed_on")
        return not unsure
