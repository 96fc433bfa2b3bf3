"""A retrieved passage in the shapes that frameworks give it."""

from collections.abc import Mapping
from typing import Any

_TEXT_KEYS = ("text", "page_content", "content", "pageContent", "chunk_text", "passage", "内容")
_ID_KEYS = (
    "id",
    "chunk_id",
    "node_id",
    "id_",
    "segment_id",
    "doc_id",
    "_id",
    "document_id",
    "chunkId",
    "docId",
)


def _first(item: Any, keys: tuple[str, ...]) -> Any:
    for key in keys:
        value = item.get(key) if isinstance(item, dict | Mapping) else getattr(item, key, None)
        if value is not None:
            return value
    return None


def document_id(item: Any) -> Any:
    """The passage's id. One in its metadata comes first, since frameworks make up their own."""
    node = _first(item, ("node",)) or item
    metadata = _first(node, ("metadata", "meta"))
    own = _first(metadata, ("chunk_id", "id")) if metadata else None
    return _first(node, _ID_KEYS) if own is None else own


def as_document(item: Any) -> dict[str, Any] | None:
    """`{id, text}` for a mapping or for a LangChain, LlamaIndex or Haystack document; else None."""
    if type(item) is dict and len(item) == 2 and "id" in item and isinstance(item.get("text"), str):
        return item
    node = _first(item, ("node",)) or item
    if _first(node, ("role",)) or _first(node, ("type",)) in ("human", "ai", "system"):
        return None  # a chat message has `content` too
    text = node.get_content() if hasattr(node, "get_content") else _first(node, _TEXT_KEYS)
    return {"id": document_id(item), "text": text} if isinstance(text, str) else None
