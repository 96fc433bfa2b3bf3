"""What Python applications return, as plain sample fields."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from ragcaliper.errors import TargetError
from ragcaliper.language import tr
from ragcaliper.samples.documents import as_document


def fields_of(reply: Any) -> Mapping[str, Any]:
    if hasattr(reply, "source_nodes"):
        return {"answer": reply.response, "contexts": _plain(reply.source_nodes)}
    if isinstance(reply, str) or _is_message(reply):
        return {"answer": _plain(reply)}
    if isinstance(reply, list) and all(map(_is_passage, reply)):
        return {"contexts": _plain(reply)}
    if (fields := _as_mapping(reply)) is None:
        kind = "None" if reply is None else type(reply).__name__
        raise TargetError(
            tr(
                f"The application returned {kind}. Return a text, or a dict with `answer` and `contexts`.",
                f"应用返回了 {kind}。请返回回答文本，或含有 answer 和 contexts 的字典。",
            )
        )
    plain = {str(name): _plain(value) for name, value in fields.items()}
    messages = fields.get("messages")
    if isinstance(messages, list) and messages and getattr(messages[-1], "type", None) == "ai":
        plain.setdefault("answer", _plain(messages[-1]))
    return plain


def _as_mapping(reply: Any) -> Mapping[Any, Any] | None:
    if isinstance(reply, Mapping):
        return reply
    if isinstance(reply, BaseModel):
        return dict(reply)
    if dataclasses.is_dataclass(reply):
        return {field.name: getattr(reply, field.name) for field in dataclasses.fields(reply)}
    return dict(reply._asdict()) if hasattr(reply, "_asdict") else None


def _plain(value: Any) -> Any:
    """Messages become their text and documents `{id, text}`, in a field or in a list that it holds."""
    return [_plain_item(item) for item in value] if isinstance(value, list | tuple) else _plain_item(value)


def _plain_item(item: Any) -> Any:
    if _is_message(item):
        return str(item.text)
    if _is_passage(item):
        return as_document(item)
    return item if (fields := _as_mapping(item)) is None else dict(fields)


def _is_message(item: Any) -> bool:
    return hasattr(item, "response_metadata") and hasattr(item, "text")


def _is_passage(item: Any) -> bool:
    return hasattr(item, "page_content") or hasattr(item, "get_content")
