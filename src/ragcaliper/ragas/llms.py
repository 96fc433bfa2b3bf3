"""ragas's ways to hand over a chat model."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ClientModel:
    """A model at the caller's OpenAI client or, without one, at the endpoint in the settings."""

    model: str
    client: Any = None


@dataclass(frozen=True)
class LangchainLLMWrapper:
    langchain_llm: Any


llm_factory = ClientModel
