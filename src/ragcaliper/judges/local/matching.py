"""An answer against its references. Sentences are grounded in each other; a phrase is looked for."""

from collections.abc import Sequence
from statistics import fmean
from typing import TYPE_CHECKING, Any

from ragcaliper.judges.findings import Claim, Evidence, Match, Span, Verdict
from ragcaliper.judges.local import asking, grounding
from ragcaliper.judges.local.phrases import Sighting, look_for
from ragcaliper.language import speaking, tr
from ragcaliper.text import declines, language_of, statements

if TYPE_CHECKING:
    from ragcaliper.judges.local.models import Models

Raw = dict[str, Any]


def examine(models: "Models", answer: str, references: Sequence[str], question: str) -> Raw:
    """All that the models have to say, as JSON. No threshold has been applied."""
    if declines(answer):
        return {"reference": 0, "declines": True}
    short = [at for at, text in enumerate(references) if text.strip() and asking.is_phrase(text, question)]
    seen = look_for(models, [references[at] for at in short], answer, question)
    candidates: list[Raw] = [{"reference": short[seen.phrase], "seen": seen}] if seen else []
    candidates += (
        {"reference": at, "covered": grounding.examine(models, text, [answer], question)}
        for at, text in enumerate(references)
        if not (seen and at in short)
    )
    best = max(candidates, key=_coverage)
    if "covered" in best:
        # A reference that states nothing, such as a refusal, supports nothing.
        passages = [references[best["reference"]]] if best["covered"]["claims"] else []
        best["stated"] = grounding.examine(models, answer, passages, question)
    return best


def _coverage(candidate: Raw) -> float:
    if "seen" in candidate:
        return float(candidate["seen"].probability)
    return fmean([claim.probability for claim in grounding.conclude(candidate["covered"]).claims] or [-1])


def conclude(raw: Raw, answer: str, references: Sequence[str], threshold: float) -> Match:
    at: int = raw["reference"]
    if "declines" in raw:
        return Match((), (), at, declines=True)
    if "covered" in raw:
        stated, covered = (grounding.conclude(raw[side], threshold).claims for side in ("stated", "covered"))
        if stated and len(statements(references[at])) == 1:
            stated = _to_the_point(stated)
        return Match(stated, covered, at, coarse=True)
    # A phrase says nothing about the rest of a long answer, so only the statement that answers counts.
    phrase, statement = _claims(Sighting(*raw["seen"]), references[at], answer, threshold)
    return Match((statement,), (phrase,), at)


def _to_the_point(stated: Sequence[Claim]) -> tuple[Claim, ...]:
    """A reference of one sentence is silent on most of a long answer, and that part does not count."""
    best = max(stated, key=lambda claim: claim.probability)
    return tuple(claim for claim in stated if claim is best or claim.verdict != "unsupported")


def _claims(seen: Sighting, phrase: str, text: str, threshold: float) -> tuple[Claim, Claim]:
    """The phrase and the statement nearest to it, each as the other's evidence."""
    supported = seen.probability >= threshold
    verdict: Verdict = "supported" if supported else "contradicted" if seen.contradicts else "unsupported"

    def claim(source: str, own: Span, other: Span) -> Claim:
        with speaking(language_of(source)):
            reason = (
                tr("the same answer", "答案一致") if supported else tr("not the same answer", "答案不一致")
            )
        evidence, faults = (Evidence(0, other.start, other.end),), () if supported else (own,)
        said = source[own.start : own.end]
        return Claim(said, own.start, own.end, verdict, seen.probability, evidence, reason, faults)

    whole, statement = (
        Span(len(phrase) - len(phrase.lstrip()), len(phrase.rstrip())),
        Span(seen.start, seen.end),
    )
    return claim(phrase, whole, statement), claim(text, statement, whole)
