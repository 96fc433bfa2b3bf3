"""An answer against its references. A sentence is grounded as any other; a phrase is looked for."""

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
    phrases = {
        at: text for at, text in enumerate(references) if text.strip() and asking.is_phrase(text, question)
    }
    candidates: list[tuple[float, Raw]] = []
    seen = look_for(models, list(phrases.values()), answer, question)
    if seen:
        candidates.append((seen.probability, {"reference": list(phrases)[seen.phrase], "in answer": seen}))
    for at, reference in enumerate(references):
        if not (seen and at in phrases):
            candidates.append(_against_sentences(models, answer, reference, question, at))
    best = max(candidates, key=lambda candidate: candidate[0])[1]
    if "covered" in best:
        best["stated"] = grounding.examine(models, answer, [references[best["reference"]]], question)
    return best


def _against_sentences(
    models: "Models", answer: str, reference: str, question: str, at: int
) -> tuple[float, Raw]:
    if asking.is_phrase(answer, question) and (seen := look_for(models, [answer], reference, question)):
        return seen.probability, {"reference": at, "in reference": seen}
    covered = grounding.examine(models, reference, [answer], question)
    probabilities = [claim.probability for claim in grounding.conclude(covered).claims]
    return fmean(probabilities or [-1]), {"reference": at, "covered": covered}


def conclude(raw: Raw, answer: str, references: Sequence[str], threshold: float) -> Match:
    at: int = raw["reference"]
    if "declines" in raw:
        return Match((), (), at, declines=True)
    if "covered" in raw:
        stated, covered = (grounding.conclude(raw[side], threshold).claims for side in ("stated", "covered"))
        return Match(stated, covered, at)
    if "in answer" in raw:
        # A phrase says nothing about the rest of a long answer, so only the statement that answers counts.
        phrase, statement = _claims(Sighting(*raw["in answer"]), references[at], answer, threshold)
        return Match((statement,), (phrase,), at)
    phrase, statement = _claims(Sighting(*raw["in reference"]), answer, references[at], threshold)
    return Match((phrase,), _with_the_rest(statement, references[at]), at)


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


def _with_the_rest(answered: Claim, reference: str) -> tuple[Claim, ...]:
    """A phrase can give one statement of a reference at most."""
    with speaking(language_of(reference)):
        reason = tr("not in the answer", "回答中没有这一点")
    return tuple(
        answered
        if each.start == answered.start
        else Claim(reference[each.start : each.end], each.start, each.end, "unsupported", 0.0, reason=reason)
        for each in statements(reference)
    )
