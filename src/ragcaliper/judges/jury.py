"""Several judges that vote. If one fails, the judgment fails: a smaller jury would be another ruler."""

import asyncio
import bisect
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ragcaliper.judges.findings import Claim, Grounding, Match, Rating, Relevance
from ragcaliper.judges.protocol import Judge, Ruler
from ragcaliper.text import sentences


class Jury:
    def __init__(self, jurors: Sequence[Judge]) -> None:
        self._jurors = jurors

    @property
    def ruler(self) -> Ruler:
        rulers = [juror.ruler for juror in self._jurors]
        merged = {name: " + ".join(dict.fromkeys(ruler[name] for ruler in rulers)) for name in rulers[0]}
        return merged | {"judge": "jury"}

    @property
    def width(self) -> int:
        return max(juror.width for juror in self._jurors)

    async def ground(self, text: str, passages: Sequence[str], question: str = "") -> Grounding:
        found = await asyncio.gather(*(juror.ground(text, passages, question) for juror in self._jurors))
        if _most([one.declines for one in found]):
            return Grounding((), 1.0, declines=True)
        claims = _vote(text, [one.claims for one in found if not one.declines])
        return Grounding(claims, min((claim.probability for claim in claims), default=1.0))

    async def match(self, answer: str, references: Sequence[str], question: str = "") -> Match:
        found = await asyncio.gather(*(juror.match(answer, references, question) for juror in self._jurors))
        if _most([one.declines for one in found]):
            return Match((), (), declines=True)
        found = [one for one in found if not one.declines]
        index = statistics.mode(one.reference for one in found)
        return Match(
            _vote(answer, [one.answer_claims for one in found]),
            _vote(references[index], [one.reference_claims for one in found if one.reference == index]),
            index,
        )

    async def relevance(self, question: str, answer: str) -> Relevance:
        found = await asyncio.gather(*(juror.relevance(question, answer) for juror in self._jurors))
        if _most([one.declines for one in found]):
            return Relevance(0.0, declines=True)
        found = [one for one in found if not one.declines]
        return Relevance(statistics.fmean(one.score for one in found), found[0].reason)

    async def rate(self, rubric: str, material: Mapping[str, str]) -> Rating | None:
        ratings = await asyncio.gather(*(juror.rate(rubric, material) for juror in self._jurors))
        if not (found := [one for one in ratings if one]):
            return None
        mean = statistics.fmean(one.score for one in found)
        return Rating(mean, min(found, key=lambda one: abs(one.score - mean)).reason)

    async def close(self) -> None:
        for juror in self._jurors:
            await juror.close()


def _most(votes: Sequence[bool]) -> bool:
    return 2 * sum(votes) > len(votes)


def _vote(text: str, opinions: Sequence[Sequence[Claim]]) -> tuple[Claim, ...]:
    """Jurors split a sentence in different ways, so they vote on whole sentences.

    A sentence is sound if most find no fault in it. It keeps the claims of the first of the winning side.
    """
    starts = [sentence.start for sentence in sentences(text)]
    ballots: dict[int, list[list[Claim]]] = defaultdict(lambda: [[] for _ in opinions])
    for juror, claims in enumerate(opinions):
        for claim in claims:
            ballots[bisect.bisect(starts, claim.start)][juror].append(claim)
    decided: list[Claim] = []
    for _, ballot in sorted(ballots.items()):
        votes = [all(claim.supported for claim in claims) for claims in ballot]
        sound, share = _most(votes), statistics.fmean(votes)
        winners = (claims for claims, vote in zip(ballot, votes, strict=True) if claims and vote == sound)
        # A tie goes against the sentence, so its probability must stay under a half.
        decided += (
            replace(claim, probability=share if sound else min(share, 0.49))
            if claim.supported == sound
            else claim
            for claim in next(winners, [])
        )
    return tuple(decided)
