"""One sample from the parts of a trace, in whatever order and however often they came."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ragcaliper.monitor.conventions import Part
from ragcaliper.samples.tools import read_calls
from ragcaliper.store.tallies import DAY

_WORK = ("retriever", "llm")
_WAIT_FOR_ROOT = 60
_WAIT_FOR_CHILDREN = 6  # an exporter sends every five seconds


def assemble(parts: Mapping[str, Part]) -> dict[str, Any]:
    """The fields of a sample that are known, and its `time` if it has one. `parts` are by span id."""
    if whole := parts.get("sample"):
        return dict(whole["sample"])
    ordered = [parts[key] for key in sorted(parts)]
    ordered.sort(key=lambda part: (not part["root"], part["start"], -part["end"]))
    top = ordered[0]
    answer = _answer(ordered)
    fields = {
        "time": top["start"] / 1e9,
        "question": _question(ordered),
        "answer": answer,
        "target_error": None if answer else top["error"],
        "latency": (top["end"] - top["start"]) / 1e9 if top["root"] and top["end"] >= top["start"] else None,
        "tool_calls": read_calls([part["tool"] for part in ordered if "tool" in part]) or None,
        "tags": {name: value for part in reversed(ordered) for name, value in part.get("tags", {}).items()},
        **{name: _first(ordered, name) for name in ("session", "user")},
        **_retrieval(parts),
    }
    return {name: value for name, value in fields.items() if value is not None}


def ready_at(parts: Mapping[str, Part], fields: Mapping[str, Any]) -> float:
    """When to stop waiting for spans that seem to be missing."""
    if "sample" in parts:
        return 0
    seen: float = max(part["seen"] for part in parts.values())
    if not any(part["root"] for part in parts.values()):
        return seen + _WAIT_FOR_ROOT
    return 0 if {"question", "answer", "contexts"} <= fields.keys() else seen + _WAIT_FOR_CHILDREN


def believed(fields: Mapping[str, Any], seen: float, retention_days: float) -> float:
    """A trace's own time or, where that is ahead or would expire it at once, the time when it came."""
    own: float = fields.get("time", 0)
    return own if seen - retention_days * DAY < own <= seen else seen


def _question(ordered: Sequence[Part]) -> str | None:
    """What the outermost chain was asked, or else the retriever. A model's prompt is the last resort."""
    work = min((part["start"] for part in ordered if part["kind"] in _WORK), default=float("inf"))
    outer = [part for part in ordered if part["kind"] == "chain" and (part["root"] or part["start"] <= work)]
    retrievers = [part for part in ordered if part["kind"] == "retriever"]
    return _first([*outer, *retrievers], "question") or _first(ordered, "prompt")


def _answer(ordered: Sequence[Part]) -> str | None:
    """What the root returned, or else the last model, or a chain that ended after it."""
    top = ordered[0]
    if top["root"] and ("answer" in top or top["error"]):
        return top.get("answer")
    last = max((part["end"] for part in ordered if part["kind"] in _WORK), default=0)
    later = [part for part in ordered if part["end"] >= last]
    return _first(sorted(later, key=lambda part: -part["end"]), "answer")


def _retrieval(parts: Mapping[str, Part]) -> dict[str, Any]:
    """The contexts are the documents that were retrieved and reranked, and what other tools returned."""
    retrieved, reranked = (_documents(parts, kind) for kind in ("retriever", "reranker"))
    searches = (part for part in parts.values() if "documents" in part)
    searching = {id(each) for part in searches for each in _ancestors(parts, part)}
    tools = (part["tool"] for part in _in_order(parts, "tool") if id(part) not in searching)
    answered = (tool for tool in tools if tool["result"] and not tool["error"])
    shown = retrieved if reranked is None else reranked
    if results := [{"id": tool["name"], "text": tool["result"]} for tool in answered]:
        shown = [*(shown or ()), *results]
    contexts = _column(shown, "text")
    return {
        "retrieved_ids": _column(retrieved, "id") or None,
        "reranked_ids": _column(reranked, "id") or None,
        "contexts": contexts,
        "context_ids": _column(shown, "id") if contexts else None,
    }


def _documents(parts: Mapping[str, Part], kind: str) -> list[Part] | None:
    """Each once, from the outermost spans of this kind: one that wraps another has the last word."""
    outermost = [
        part
        for part in _in_order(parts, kind)
        if "documents" in part
        and not any(each["kind"] == kind and "documents" in each for each in _ancestors(parts, part))
    ]
    found = {(each["id"], each["text"]): each for part in outermost for each in part["documents"]}
    return list(found.values()) if outermost else None


def _in_order(parts: Mapping[str, Part], kind: str) -> list[Part]:
    found = [parts[key] for key in sorted(parts) if parts[key]["kind"] == kind]
    return sorted(found, key=lambda part: part["start"])


def _ancestors(parts: Mapping[str, Part], part: Part) -> Iterator[Part]:
    for _ in range(min(len(parts), 100)):  # parents may form a loop
        if part["parent"] not in parts:
            return
        yield (part := parts[part["parent"]])


def _column(documents: Sequence[Part] | None, key: str) -> list[str] | None:
    values = [each[key] for each in documents or ()]
    return None if documents is None or None in values else values


def _first(parts: Sequence[Part], name: str) -> str | None:
    return next((part[name] for part in parts if name in part), None)
