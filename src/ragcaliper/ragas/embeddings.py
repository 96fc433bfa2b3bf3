"""ragas's ways to hand over an embedding model."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class OpenAIEmbeddings:
    client: Any
    model: str = "text-embedding-3-small"


@dataclass(frozen=True)
class LangchainEmbeddingsWrapper:
    embeddings: Any
