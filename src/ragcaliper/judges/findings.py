"""What judges find. Metrics count these; a judge never returns a metric.

All offsets are code points in the user's original text, with the end excluded.
"""

from dataclasses import dataclass
from typing import Literal

Verdict = Literal["supported", "contradicted", "unsupported"]


@dataclass(frozen=True, slots=True)
class Span:
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Evidence:
    """A stretch of the passage at index `passage`."""

    passage: int
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Claim:
    """One checkable statement, and where it stands in the text that made it."""

    text: str
    start: int
    end: int
    verdict: Verdict
    probability: float
    """That the passages support it."""
    evidence: tuple[Evidence, ...] = ()
    """Every passage that supports it; otherwise what contradicts it or comes closest, if anything."""
    reason: str = ""
    """In the language of the claim."""
    faults: tuple[Span, ...] = ()
    """The words at fault; empty for a supported claim."""

    @property
    def supported(self) -> bool:
        return self.verdict == "supported"


@dataclass(frozen=True, slots=True)
class Grounding:
    """A text's claims, checked against passages."""

    claims: tuple[Claim, ...]
    probability: float
    """That the whole text is supported: under 0.5 exactly when some claim is not. 1 with no claims."""
    declines: bool = False
    """The text declines to answer, and so has no claims. One that declines only in part does not count."""


@dataclass(frozen=True, slots=True)
class Match:
    """An answer and the reference that suits it best, each checked against the other."""

    answer_claims: tuple[Claim, ...]
    reference_claims: tuple[Claim, ...]
    reference: int = 0
    """The index of that reference."""
    declines: bool = False
    coarse: bool = False
    """The claims are clauses as written, so one that is unsupported as a whole may hold a supported fact."""


@dataclass(frozen=True, slots=True)
class Relevance:
    """How well a text addresses a question, from 0 to 1, whether or not it is true."""

    score: float
    reason: str = ""
    declines: bool = False


@dataclass(frozen=True, slots=True)
class Rating:
    """How well some material meets a rubric, from 0 to 1."""

    score: float
    reason: str = ""
