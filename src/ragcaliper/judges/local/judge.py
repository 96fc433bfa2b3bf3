"""The judge and the embedder that run on this machine. Nothing is loaded until the cache has no answer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ragcaliper.judges.cache import Cache, fingerprint
from ragcaliper.judges.findings import Grounding, Match, Relevance
from ragcaliper.judges.local import fitted, grounding, matching, relevance
from ragcaliper.judges.local.hosts import Host, ThisMachine
from ragcaliper.judges.local.sources import Source
from ragcaliper.judges.protocol import Embedder, Ruler
from ragcaliper.settings.local import LocalSettings

if TYPE_CHECKING:
    from ragcaliper.judges.local.models import Models
    from ragcaliper.judges.local.runtime.weights import Floats

_METHOD = 2
"""Raised with any change to the graphs, to relevance or to matching that can move a score."""


def instruments(settings: LocalSettings) -> Ruler:
    """The judge's ruler without the threshold, which applies after the cache."""
    return {
        "judge": "local",
        "nli_model": Source(settings.nli_model, settings).identity,
        "english_model": Source(settings.english_model, settings).identity,
        **LocalEmbedder(settings, Cache()).ruler,
        "grounding": grounding.version(),
        "method": f"{_METHOD}-{fingerprint(fitted.weights())[:8]}",
    }


class LocalEmbedder(Embedder):
    def __init__(self, settings: LocalSettings, cache: Cache, host: Host | None = None) -> None:
        super().__init__(cache)
        self._settings = settings
        self._host = host or ThisMachine(settings)
        self._source = Source(settings.embedding_model, settings)

    @property
    def ruler(self) -> Ruler:
        return {"embedding_model": self._source.identity, "precision": self._settings.precision}

    async def embed(self, texts: Sequence[str]) -> "Floats":
        return await self._host.run(_embed, texts)

    async def close(self) -> None:
        """The model stays loaded for the next run in this process."""


class LocalJudge:
    def __init__(self, settings: LocalSettings, cache: Cache, host: Host | None = None) -> None:
        self._settings = settings
        self._cache = cache
        self._host = host or ThisMachine(settings)
        self.embedder = LocalEmbedder(settings, cache, self._host)

    @cached_property
    def _instruments(self) -> Ruler:
        return instruments(self._settings)

    @property
    def ruler(self) -> Ruler:
        return {**self._instruments, "threshold": str(self._settings.threshold)}

    @property
    def width(self) -> int:
        return 2 * self._host.cores

    async def ground(self, text: str, passages: Sequence[str], question: str = "") -> Grounding:
        raw = await self._remember("ground", grounding.examine, text, list(passages), question)
        return grounding.conclude(raw, self._settings.threshold)

    async def match(self, answer: str, references: Sequence[str], question: str = "") -> Match:
        raw = await self._remember("match", matching.examine, answer, list(references), question)
        return matching.conclude(raw, answer, references, self._settings.threshold)

    async def relevance(self, question: str, answer: str) -> Relevance:
        return Relevance(**await self._remember("relevance", _relevance, question, answer))

    async def rate(self, rubric: str, material: Mapping[str, str]) -> None:
        """Reading a rubric takes a language model."""

    async def close(self) -> None:
        """The models stay loaded for the next run in this process."""

    async def _remember(self, operation: str, work: Callable[..., Any], *inputs: object) -> Any:
        key = fingerprint(operation, self._instruments, *inputs)
        return await self._cache.remember(key, lambda: self._host.run(work, *inputs))


def _relevance(models: "Models", question: str, answer: str) -> dict[str, Any]:
    return asdict(relevance.assess(models, question, answer))


def _embed(models: "Models", texts: Sequence[str]) -> "Floats":
    return models.encoder.embed(texts)
