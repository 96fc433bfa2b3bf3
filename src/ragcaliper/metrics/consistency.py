"""Whether the application says the same thing when it is asked again."""

import asyncio
import statistics
from dataclasses import dataclass, field

from ragcaliper.language import tr
from ragcaliper.metrics.base import metric
from ragcaliper.metrics.citations import joined, quoted
from ragcaliper.metrics.inquiry import Inquiry
from ragcaliper.samples.score import Score
from ragcaliper.text import declines

_CREDIT = {"supported": 1.0, "unsupported": 0.5, "contradicted": 0.0}


@dataclass(frozen=True)
class Agreement:
    """The answer beside one other."""

    similarity: float
    claims: float
    contradicted: list[str] = field(default_factory=list)


@metric("answer", "other_answers", instruments=("judge", "embedder"), reading=(0.6, 0.8))
async def self_consistency(inquiry: Inquiry) -> Score:
    """The mean over the other answers of similarity × the credit that each gives the answer's claims.

    A claim gets 1 if it is repeated, 0.5 if it is left out, and 0 if it is contradicted.
    """
    if not (others := inquiry.sample.other_answers):
        return Score.skipped(tr("there is no other answer", "没有其他回答"))
    found = await inquiry.once(
        "consistency", lambda: asyncio.gather(*(_agreement(inquiry, other) for other in others))
    )
    similarity, count = statistics.fmean(each.similarity for each in found), len(found)
    said = [
        tr(
            f"similarity {similarity:.2f} with {count} other answers",
            f"与另外 {count} 个回答的相似度为 {similarity:.2f}",
        )
    ]
    if against := sum(bool(each.contradicted) for each in found):
        claims = quoted(list(dict.fromkeys(claim for each in found for claim in each.contradicted)))
        said.append(tr(f"{against} of them contradict {claims}", f"其中 {against} 个与{claims}矛盾"))
    return Score(statistics.fmean(each.similarity * each.claims for each in found), joined(said))


async def _agreement(inquiry: Inquiry, other: str) -> Agreement:
    answer = inquiry.sample.answer or ""
    refusals = declines(answer) + declines(other)
    if refusals or answer.strip() == other.strip():
        same = float(refusals != 1)
        return Agreement(same, same)
    claims = (await inquiry.ground(answer, [other])).claims
    return Agreement(
        (await inquiry.embedder.similarities(answer, [other]))[0],
        statistics.fmean([_CREDIT[claim.verdict] for claim in claims] or [1]),
        [claim.text for claim in claims if claim.verdict == "contradicted"],
    )
