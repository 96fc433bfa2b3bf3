"""Embeddings from an OpenAI-compatible endpoint."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ragcaliper.errors import JudgmentError
from ragcaliper.judges.cache import Cache
from ragcaliper.judges.protocol import Embedder, Ruler
from ragcaliper.language import tr
from ragcaliper.llm.access import model_name
from ragcaliper.llm.endpoint import Connect, Endpoint
from ragcaliper.llm.reply import token_count
from ragcaliper.llm.tokens import estimate_tokens
from ragcaliper.llm.usage import Ledger
from ragcaliper.settings.llm import ModelSettings
from ragcaliper.text import Piece
from ragcaliper.text.splitting import bounded

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_MOST_INPUTS = 10
"""DashScope takes no more."""
_WIDEST_INPUT = 1400
"""About 500 tokens: the window of the common open models, past which servers cut without a word."""


class EndpointEmbedder(Embedder):
    def __init__(
        self, settings: ModelSettings, cache: Cache, ledger: Ledger, connect: Connect = Endpoint
    ) -> None:
        super().__init__(cache)
        self._model = model_name(settings)
        self._settings = settings
        self._ledger = ledger
        self._endpoint = connect(settings)

    @property
    def ruler(self) -> Ruler:
        return {"embedding_model": self._model}

    async def embed(self, texts: Sequence[str]) -> "NDArray[np.float32]":
        import numpy as np

        parts = [
            [part.text for part in bounded(Piece(text, 0, len(text)), _WIDEST_INPUT)] or [text or " "]
            for text in texts
        ]
        inputs = [part for of_text in parts for part in of_text]
        calls = (self._call(inputs[at : at + _MOST_INPUTS]) for at in range(0, len(inputs), _MOST_INPUTS))
        vectors = np.concatenate(await asyncio.gather(*calls))
        weighted = vectors * np.array([[len(part)] for part in inputs], np.float32)
        return _unit(np.add.reduceat(weighted, np.cumsum([0, *map(len, parts[:-1])])))

    async def close(self) -> None:
        await self._endpoint.close()

    async def _call(self, inputs: list[str]) -> "NDArray[np.float32]":
        tokens = sum(map(estimate_tokens, inputs))
        async with self._ledger.reserve(self._settings, tokens, 0):
            reply = await self._endpoint.post("/embeddings", {"model": self._model, "input": inputs}, tokens)
            self._ledger.count_embedding(self._settings, token_count(reply, "prompt_tokens") or tokens)
        return _vectors(reply, len(inputs))


def _vectors(reply: dict[str, Any], count: int) -> "NDArray[np.float32]":
    import numpy as np

    try:
        rows = sorted(reply["data"], key=lambda row: row.get("index") or 0)
        vectors = np.array([row["embedding"] for row in rows], np.float32)
    except (LookupError, TypeError, ValueError, AttributeError):
        vectors = np.empty(0, np.float32)
    if (
        vectors.ndim != 2
        or len(vectors) != count
        or not (np.isfinite(vectors).all() and vectors.any(1).all())
    ):
        raise JudgmentError(
            tr(
                f"The endpoint did not return one embedding for each of {count} texts: {reply!s:.200}",
                f"服务端没有为 {count} 段文本各返回一个向量：{reply!s:.200}",
            )
        )
    return _unit(vectors)


def _unit(vectors: "NDArray[np.float32]") -> "NDArray[np.float32]":
    unit: NDArray[np.float32] = vectors / (vectors**2).sum(axis=1, keepdims=True) ** 0.5
    return unit
