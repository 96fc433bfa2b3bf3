"""What one span says about a question and its answer, by OpenInference's or OpenTelemetry GenAI's names.

The result is a part: JSON with a `kind` and only what is known, so most attributes are never stored.
"""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ragcaliper.samples.table import as_text

Part = dict[str, Any]
Attributes = Mapping[str, Any]

_HIDDEN = "__REDACTED__"
_KINDS = {
    **dict.fromkeys(("chain", "agent", "invoke_agent", "invoke_workflow"), "chain"),
    **dict.fromkeys(("llm", "chat", "text_completion", "generate_content"), "llm"),
    **dict.fromkeys(("retriever", "retrieval"), "retriever"),
    **dict.fromkeys(("tool", "execute_tool"), "tool"),
    "reranker": "reranker",
}
_QUESTION_KEYS = ("question", "input", "query", "user_input", "query_str", "str_or_query_bundle", "message")
_ANSWER_KEYS = ("answer", "response", "result", "output", "output_text", "text", "content", "data")
_USER, _ASSISTANT = ("user", "human"), ("assistant", "ai")
_RESOURCE_TAGS = {
    "service.name": "service",
    "service.version": "version",
    "deployment.environment": "environment",
    "deployment.environment.name": "environment",
}
_OF_EXPERIMENTS = re.compile(r"experiment\..+|team|release|corpus_version")
_FRAMEWORKS_OWN = ("ls_", "lc_", "langgraph_", "checkpoint_")


def part_of(span: Mapping[str, Any], root: bool, tag_names: Sequence[str]) -> Part | None:
    """None for a span that tells nothing. Attributes in `tag_names`, and experiments', become tags."""
    given = {key: value for key, value in span["attributes"].items() if value != _HIDDEN}
    named = _first(given, "openinference.span.kind", "gen_ai.operation.name")
    kind = _KINDS.get(str(named).lower(), "chain" if root else "other")
    part: Part = {
        "session": as_text(_first(given, "session.id", "gen_ai.conversation.id")),
        "user": as_text(_first(given, "user.id", "enduser.id")),
        "tags": _tags(given, span["resource"] if root else {}, tag_names) or None,
    }
    if kind in ("chain", "llm"):
        part |= _exchange(given, whole_prompt=kind == "llm")
    elif kind in ("retriever", "reranker"):
        part["question"] = _text(_first(given, "gen_ai.retrieval.query.text", "input.value"), _QUESTION_KEYS)
        # No documents mean that nothing was found, unless they were hidden or never recorded.
        recorded = "openinference.span.kind" in given and span["attributes"].get("output.value") != _HIDDEN
        part["documents"] = _documents(given) or ([] if recorded and not span["error"] else None)
    elif kind == "tool":
        part["tool"] = _tool(given, span)
    part = {name: value for name, value in part.items() if value is not None}
    if not part and not root:
        return None
    return part | {"kind": kind, "root": root} | {name: span[name] for name in ("start", "end", "error")}


def _tool(given: Attributes, span: Mapping[str, Any]) -> Part:
    result = _first(given, "gen_ai.tool.call.result", "output.value")
    return {
        "name": as_text(_first(given, "tool.name", "gen_ai.tool.name")) or span["name"].strip() or "tool",
        # As one text, so that all of it is redacted, whatever its keys are called.
        "arguments": as_text(_first(given, "gen_ai.tool.call.arguments", "input.value")),
        "result": _text(result, ("data", "content")) or as_text(result),
        "error": span["error"],
    }


def _exchange(given: Attributes, *, whole_prompt: bool) -> Part:
    asked = _messages(given, "llm.input_messages", "gen_ai.input.messages", "gen_ai.prompt")
    said = _messages(given, "llm.output_messages", "gen_ai.output.messages", "gen_ai.completion")
    taken = _first(given, "input.value", "gen_ai.prompt")
    made = _first(given, "output.value", "gen_ai.completion")
    question = _last(asked, _USER) or _text(taken, _QUESTION_KEYS, _USER)
    answer = _last(said[:1], _ASSISTANT) if said else _text(made, _ANSWER_KEYS, _ASSISTANT)
    return {"prompt" if whole_prompt else "question": question, "answer": answer}


def _messages(given: Attributes, flat: str, structured: str, older: str) -> list[Any]:
    found = _parsed(given.get(structured))
    return found if isinstance(found, list) else _items(given, flat, "message.") or _items(given, older, "")


def _last(messages: Sequence[Any], roles: Sequence[str]) -> str | None:
    """The text of the last message in one of these roles."""
    for message in reversed(messages):
        if isinstance(message, list) and len(message) == 2:
            message = {"role": message[0], "content": message[1]}
        if not isinstance(message, dict):
            continue
        wrapped = (message[key] for key in ("data", "kwargs") if isinstance(message.get(key), dict))
        message = next(wrapped, message)
        if (_first(message, "role", "type") or roles[0]) in roles:
            content = _first(message, "content", "parts") or _items(message, "contents", "message_content.")
            return "".join(map(_spoken, content if isinstance(content, list) else [content])) or None
    return None


def _spoken(piece: Any) -> str:
    """A piece of a message, unless it is reasoning, a picture or the like."""
    if isinstance(piece, dict) and piece.get("type", "text") != "text":
        return ""
    return _text(piece, ("text", "content"), parse=False) or ""


def _text(value: Any, keys: Sequence[str], roles: Sequence[str] = (), *, parse: bool = True) -> str | None:
    """A plain text, or the one that an object holds under the first of `keys` or in its `messages`."""
    found = _parsed(value) if parse else value
    if isinstance(found, dict):
        inner = (_text(found[key], keys, roles, parse=False) for key in keys if key in found)
        text = next((each for each in inner if each is not None), None)
        return _text(found["messages"], keys, roles) if text is None and "messages" in found else text
    if isinstance(found, list):
        return _last(found, roles) if roles else None
    return found if isinstance(found, str) else None


def _documents(given: Attributes) -> list[dict[str, str | None]]:
    listed = _parsed(given.get("gen_ai.retrieval.documents"))
    if not isinstance(listed, list):
        listed = _items(given, "retrieval.documents", "document.")
        listed += _items(given, "reranker.output_documents", "document.")
    return [
        {"id": as_text(each.get("id")), "text": as_text(_first(each, "content", "text", "page_content"))}
        for each in (each if isinstance(each, dict) else {"text": each} for each in listed)
    ]


def _tags(given: Attributes, resource: Attributes, names: Sequence[str]) -> dict[str, Any]:
    tags = {name: resource[key] for key, name in _RESOURCE_TAGS.items() if key in resource}
    for source in (resource, given):
        tags |= {key: source[key] for key in source if key in names or _OF_EXPERIMENTS.fullmatch(key)}
    if model := _first(given, "llm.model_name", "gen_ai.request.model"):
        tags["model"] = model
    if isinstance(labels := given.get("tag.tags"), list):
        tags["tags"] = ",".join(map(str, labels))
    if isinstance(metadata := _parsed(given.get("metadata")), dict):
        tags |= {key: value for key, value in metadata.items() if not key.startswith(_FRAMEWORKS_OWN)}
    return tags


def _items(given: Attributes, name: str, inner: str) -> list[dict[str, Any]]:
    """The list that was flattened into `name.0.key`, `name.1.key` and so on."""
    items: dict[int, dict[str, Any]] = {}
    for key, value in given.items():
        index, _, rest = key.removeprefix(name + ".").partition(".")
        if key.startswith(name + ".") and index.isdecimal():
            items.setdefault(int(index), {})[rest.removeprefix(inner)] = value
    return [items[index] for index in sorted(items)]


def _parsed(value: Any) -> Any:
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError):
            return json.loads(value)
    return value


def _first(given: Attributes, *keys: str) -> Any:
    return next((given[key] for key in keys if given.get(key) is not None), None)
