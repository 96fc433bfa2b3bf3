"""What every judge and embedder provides.

Creating one is cheap and loads nothing, so a run that the cache can answer never starts a model. An operation
raises `JudgmentError` when it cannot give a sound finding, and `JudgeUnavailableError` if no later one will.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

from ragcaliper.judges.cache import Cache, fingerprint
from ragcaliper.judges.findings import Grounding, Match, Rating, Relevance

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Ruler = Mapping[str, str]
"""All that decides how scores are judged: models, prompts, calibration. Never a key, a path or an address."""


class Judge(Protocol):
    @property
    def ruler(self) -> Ruler:
        """Read after the run, so it can name a model as it was served."""

    @property
    def width(self) -> int:
        """How many samples must be under way at once to keep this judge busy."""

    async def ground(self, text: str, passages: Sequence[str], question: str = "") -> Grounding:
        """Split `text` into claims and check each against all of `passages`, however long."""

    async def match(self, answer: str, references: Sequence[str], question: str = "") -> Match:
        """Check the answer against the acceptable references, and the best of those against the answer."""

    async def relevance(self, question: str, answer: str) -> Relevance: ...

    async def rate(self, rubric: str, material: Mapping[str, str]) -> Rating | None:
        """Rate named texts by a rubric in plain words; None if this judge cannot read rubrics."""

    async def close(self) -> None: ...


class Embedder(ABC):
    def __init__(self, cache: Cache) -> None:
        self._cache = cache

    @property
    @abstractmethod
    def ruler(self) -> Ruler: ...

    @abstractmethod
    async def embed(self, texts: Sequence[str]) -> "NDArray[np.float32]":
        """A unit vector for each text, which stands for all of it however long it is."""

    @abstractmethod
    async def close(self) -> None: ...

    async def similarities(self, text: str, others: Sequence[str]) -> list[float]:
        """The cosine between `text` and each of `others`, clipped to [0, 1]."""

        async def measure() -> list[float]:
            vectors = await self.embed([text, *others])
            # Rounding lets identical texts reach exactly 1 in single precision.
            return [round(float(cosine), 5) for cosine in (vectors[1:] @ vectors[0]).clip(0, 1)]

        key = fingerprint("similarities", dict(self.ruler), text, list(others))
        cosines: list[float] = await self._cache.remember(key, measure)
        return cosines
