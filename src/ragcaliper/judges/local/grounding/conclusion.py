"""From what was examined to verdicts. Pure and cheap, so a new threshold needs no new examination."""

from typing import TypedDict

from ragcaliper.judges.findings import Claim, Evidence, Grounding, Span, Verdict
from ragcaliper.language import speaking, tr
from ragcaliper.text import language_of

_QUOTED_FAULTS = 3


class Source(TypedDict):
    passage: int
    spans: list[tuple[int, int]]
    probability: float | None
    """That this passage alone supports the claim; None if it was not read alone."""
    used: bool
    """Whether it gave a needed part of the evidence that the claim was judged by."""


class Finding(TypedDict):
    text: str
    start: int
    end: int
    probability: float
    contradiction: float
    """That the passages contradict the claim, if they do not support it."""
    faults: list[tuple[int, int]]
    """The words most likely at fault, if any are."""
    sources: list[Source]
    """The closest first."""


class Examination(TypedDict):
    claims: list[Finding]
    declines: bool


def conclude(raw: Examination, threshold: float = 0.5) -> Grounding:
    """A claim is supported from `threshold` up, and a text is as sound as its weakest claim."""
    claims = tuple(_claim(finding, threshold) for finding in raw["claims"])
    weakest = min((claim.probability for claim in claims), default=1.0)
    return Grounding(claims, _centred(weakest, threshold), raw["declines"])


def _centred(probability: float, threshold: float) -> float:
    """Shifts the odds so that `threshold` lands on 0.5, where a whole text is flagged."""
    for_, against = probability * (1 - threshold), (1 - probability) * threshold
    return for_ / (for_ + against) if threshold != 0.5 and for_ + against else probability


def _claim(finding: Finding, threshold: float) -> Claim:
    verdict: Verdict
    sources, faults = finding["sources"], finding["faults"]
    if sources and finding["probability"] >= threshold:
        verdict, sources, faults = "supported", _supporters(sources, threshold), []
    else:
        verdict, sources = "contradicted" if finding["contradiction"] >= 0.5 else "unsupported", sources[:1]
    text, start = finding["text"], finding["start"]
    with speaking(language_of(text)):
        quotes = [text[first - start : last - start] for first, last in faults]
        reason = _reason(verdict, [source["passage"] + 1 for source in sources], quotes)
    evidence = tuple(Evidence(source["passage"], *span) for source in sources for span in source["spans"])
    spans = tuple(Span(*span) for span in faults)
    return Claim(text, start, finding["end"], verdict, finding["probability"], evidence, reason, spans)


def _supporters(sources: list[Source], threshold: float) -> list[Source]:
    """The passages that each suffice; if none does, those that did together."""
    alone = [source for source in sources if (source["probability"] or 0) >= threshold]
    used = [source for source in sources if source["used"] and (not alone or source["probability"] is None)]
    return sorted(alone + used, key=lambda source: source["passage"])


def _reason(verdict: Verdict, passages: list[int], faults: list[str]) -> str:
    numbers = tr(", ", "、").join(map(str, passages))
    quoted = tr(", ", "、").join(f"“{fault}”" for fault in faults[:_QUOTED_FAULTS])
    if not passages:
        return tr("There is no passage to support it.", "没有可供核对的段落。")
    if verdict == "supported":
        noun = "passages" if len(passages) > 1 else "passage"
        return tr(f"Supported by {noun} {numbers}.", f"第 {numbers} 段支持这一说法。")
    if verdict == "contradicted":
        return tr(f"Passage {numbers} contradicts {quoted}.", f"{quoted}与第 {numbers} 段矛盾。")
    return tr(f"No passage supports {quoted}.", f"各段落中都找不到{quoted}的依据。")
