"""What is asked of a model, and the shape that its reply must have."""

import functools
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from ragcaliper.llm.tokens import estimate_tokens

Shape = TypeVar("Shape", bound=BaseModel)


@dataclass(frozen=True)
class Request(Generic[Shape]):
    purpose: str
    """The name that usage is counted under, in letters and underscores."""
    instructions: str
    """They must say "JSON" and show the shape, since not every endpoint reads a schema."""
    data: Mapping[str, Any]
    """Sent as JSON, so that no text in it can pass for the end of the data or for an instruction."""
    shape: type[Shape]
    reply_tokens: int = 100
    """How long the reply is likely to be, for estimates."""

    @functools.cached_property
    def text(self) -> str:
        return json.dumps(self.data, ensure_ascii=False, separators=(",", ":"))

    @property
    def schema(self) -> dict[str, Any]:
        shape: type = self.shape
        return _strict_schema(shape)

    @functools.cached_property
    def tokens(self) -> int:
        return _instruction_tokens(self.instructions) + estimate_tokens(self.text)


_instruction_tokens = functools.lru_cache(maxsize=64)(estimate_tokens)


@functools.cache
def _strict_schema(shape: type[BaseModel]) -> dict[str, Any]:
    """In the subset that strict mode takes, and without titles, which cost tokens."""
    schema = shape.model_json_schema()

    def strict(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            return strict(schema["$defs"][node["$ref"].rpartition("/")[2]])
        if "anyOf" in node:
            return {"anyOf": [strict(option) for option in node["anyOf"]]}
        kept: dict[str, Any] = {key: node[key] for key in ("type", "enum") if key in node}
        if "items" in node:
            kept["items"] = strict(node["items"])
        if "properties" in node:
            fields = {name: strict(field) for name, field in node["properties"].items()}
            kept |= {"properties": fields, "required": list(fields), "additionalProperties": False}
        return kept

    return strict(schema)
