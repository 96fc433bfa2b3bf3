"""OpenAI-style chat, Dify, RAGFlow and FastGPT.

Where a reply shows no sources, the contexts stay unknown: these services leave sources out when so
configured, and calling that an empty retrieval would score every claim as unsupported.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.settings.target import PresetName
from ragcaliper.targets.application import Turn
from ragcaliper.targets.http.service import (
    DONE,
    Event,
    Fields,
    RememberingService,
    Send,
    Service,
    check_code,
    cut_short,
)
from ragcaliper.targets.replies import check_error, reported

_OLD_RAGFLOW_PATH = re.compile(r"/api/v1/chats/[^/]+/completions$")
_RAGFLOW_CITATION = re.compile(r"\[ID: ?(\d+)\]|##(\d+)\$\$")


def choose_service(preset: PresetName | None, path: str, request: Mapping[str, Any]) -> Service:
    path = path.rstrip("/")
    if preset in (None, "ragflow") and _OLD_RAGFLOW_PATH.search(path):
        return OldRagflow(request)
    if preset is None and path.endswith("/chat-messages"):
        preset = "dify"
    if preset is None and path.endswith("/chat/completions"):
        preset = "openai"
    services = {"plain": Service, "openai": OpenAi, "dify": Dify, "ragflow": Ragflow, "fastgpt": FastGpt}
    return services[preset or "plain"](request)


class OpenAi(Service):
    def body(self, turn: Turn) -> Fields:
        return {"messages": turn.messages} | ({"user": turn.user} if turn.user else {})

    def read(self, reply: Any) -> Fields:
        check_error(reply)
        check_code(reply)
        choice = reply["choices"][0]
        return _chat_answer(_said(choice["message"]), choice.get("finish_reason"))

    def read_stream(self, events: Sequence[Event]) -> Fields:
        choices = [choice for chunk in _objects(events) for choice in (chunk.get("choices") or [])[:1]]
        finish = next(filter(None, (choice.get("finish_reason") for choice in choices)), None)
        if not finish and all(event.data != DONE for event in events):
            raise cut_short()
        pieces = [piece for choice in choices if (piece := _said(choice.get("delta") or {})) is not None]
        return _chat_answer("".join(pieces) if pieces else None, finish)


class FastGpt(OpenAi):
    def body(self, turn: Turn) -> Fields:
        return {"messages": turn.messages, "stream": False, "detail": True}

    def read(self, reply: Any) -> Fields:
        return super().read(reply) | _fastgpt_sources(reply.get("responseData"))

    def read_stream(self, events: Sequence[Event]) -> Fields:
        answer = [event for event in events if event.name in ("answer", "fastAnswer", "message")]
        nodes = [event.data for event in events if event.name == "flowResponses"]
        return super().read_stream(answer) | _fastgpt_sources(nodes)


class Dify(RememberingService):
    handle = "conversation_id"
    state = (handle,)

    def body(self, turn: Turn) -> Fields:
        # Streaming is the one mode that every kind of Dify app accepts.
        user = turn.user or "ragcaliper"
        return {"query": turn.question, "inputs": {}, "user": user, "response_mode": "streaming"}

    def read(self, reply: Any) -> Fields:
        resources = (reply.get("metadata") or {}).get("retriever_resources") or []
        resources.sort(key=lambda resource: resource.get("position") or 0)
        contexts = [{"id": resource.get("segment_id"), "text": resource["content"]} for resource in resources]
        answer = _without_reasoning(reply["answer"])
        return {"answer": answer, "contexts": contexts or None, self.handle: reply.get(self.handle)}

    def read_stream(self, events: Sequence[Event]) -> Fields:
        pieces: dict[str, list[str]] = {"message": [], "agent_message": []}
        end = None
        for data in _objects(events):
            match data.get("event"):
                case "message" | "agent_message" as kind:
                    pieces[kind].append(data["answer"])
                case "message_replace":
                    pieces["message"] = [data["answer"]]
                case "message_end":
                    end = data
                case "error":
                    raise reported(data.get("message") or data)
                case "workflow_finished" if data["data"].get("status") == "failed":
                    raise reported(data["data"].get("error") or "failed")
        if end is None:
            raise cut_short()
        # An agent may repeat its whole answer in a last `message`, so the two kinds are never added up.
        answer = pieces["message"] or pieces["agent_message"]
        return self.read(end | {"answer": "".join(answer) if answer else None})


class Ragflow(Service):
    def __init__(self, request: Mapping[str, Any]) -> None:
        super().__init__(request)
        self._cumulative = bool(request.get("legacy"))
        if not request.get("chat_id"):
            raise InputError(
                tr(
                    "RAGFlow needs `chat_id` under [target.request]; without it the bare model answers.",
                    "RAGFlow 需要在 [target.request] 中设置 chat_id，否则回答来自未接知识库的模型。",
                )
            )

    def body(self, turn: Turn) -> Fields:
        if turn.history:
            return {"messages": turn.messages, "pass_all_history_messages": True, "stream": False}
        return {"question": turn.question, "stream": False}

    def read(self, reply: Any) -> Fields:
        return _ragflow_fields(_ragflow_data(reply))

    def read_stream(self, events: Sequence[Event]) -> Fields:
        return _ragflow_fields(_ragflow_whole(events, self._cumulative))


class OldRagflow(RememberingService):
    """`/api/v1/chats/ID/completions`, which may answer a new session's first question with its greeting."""

    handle = "session_id"
    state = (handle, "greeting")

    def body(self, turn: Turn) -> Fields:
        return {"question": turn.question, "stream": False}

    async def exchange(self, turn: Turn, handle: str | None, send: Send) -> Fields:
        fields = await super().exchange(turn, handle, send)
        if handle is None and fields["greeting"]:
            return await super().exchange(turn, fields[self.handle], send)
        return fields

    def read(self, reply: Any) -> Fields:
        return self._fields(_ragflow_data(reply))

    def read_stream(self, events: Sequence[Event]) -> Fields:
        frames = [frame["data"] for frame in _objects(events) if isinstance(frame.get("data"), dict)]
        return self._fields(_ragflow_whole(events, cumulative=all("final" not in frame for frame in frames)))

    def _fields(self, data: Fields) -> Fields:
        greeting = data.get("id", "") is None and not data.get("reference")
        return _ragflow_fields(data) | {self.handle: data.get(self.handle), "greeting": greeting}


def _objects(events: Sequence[Event]) -> list[Fields]:
    objects = [event.data for event in events if isinstance(event.data, dict)]
    for data in objects:
        check_error(data)
    return objects


def _without_reasoning(answer: str | None) -> str | None:
    """Some servers leave out the opening tag."""
    return answer.partition("</think>")[2].lstrip() if answer and "</think>" in answer else answer


def _said(message: Fields) -> str | None:
    content: str | list[Fields] | None = message.get("refusal") or message.get("content")
    if not isinstance(content, list):
        return content
    texts = [part["text"] for part in content if part.get("type") == "text"]
    return "".join(text["content"] if isinstance(text, dict) else text for text in texts)


def _chat_answer(text: str | None, finish_reason: str | None) -> Fields:
    answer = _without_reasoning(text)
    if finish_reason not in (None, "", "stop") and (not answer or answer.startswith("<think>")):
        raise reported(f"finish_reason: {finish_reason}")
    return {"answer": answer}


def _fastgpt_sources(nodes: Any) -> Fields:
    quote_lists = list(_quote_lists(nodes))
    quotes = {quote["id"]: quote for quote_list in quote_lists for quote in quote_list}
    if not quote_lists:
        return {}
    texts = {key: "\n".join(filter(None, (quote.get("q"), quote.get("a")))) for key, quote in quotes.items()}
    if not all(texts.values()):
        return {"retrieved_ids": list(texts)}
    return {"contexts": [{"id": key, "text": text} for key, text in texts.items()]}


def _quote_lists(node: Any) -> Iterator[list[Fields]]:
    """Which node holds them, and how deep, depends on the version and the workflow."""
    if isinstance(node, dict) and isinstance(node.get("quoteList"), list):
        yield node["quoteList"]
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _quote_lists(child)


def _ragflow_data(reply: Fields) -> Any:
    check_code(reply, fine=(0,))
    return reply["data"]


def _ragflow_whole(events: Sequence[Event], cumulative: bool) -> Fields:
    """A stream's frames as the one reply that they add up to."""
    frames = [_ragflow_data(reply) for reply in _objects(events)]
    if not frames or frames.pop() is not True:
        raise cut_short()
    whole: Fields = {"answer": None}
    thinking = False
    for frame in frames:
        thinking = (thinking or bool(frame.get("start_to_think"))) and not frame.get("end_to_think")
        piece = "" if thinking else frame.get("answer") or ""
        replaces = piece and (cumulative or frame.get("final") or piece.startswith("**ERROR**"))
        answer = piece if replaces else (whole["answer"] or "") + piece
        whole |= frame | {"answer": answer, "reference": frame.get("reference") or whole.get("reference")}
    return whole


def _ragflow_fields(data: Fields) -> Fields:
    answer = _without_reasoning(data["answer"])
    if answer and "**ERROR**" in answer:
        raise reported(answer[answer.index("**ERROR**") :])
    chunks = (data.get("reference") or {}).get("chunks")
    if chunks is None:
        return {"answer": answer}
    cited = dict.fromkeys(int(new or old) for new, old in _RAGFLOW_CITATION.findall(answer or ""))
    return {
        "answer": answer,
        "contexts": [{"id": chunk["id"], "text": chunk["content"]} for chunk in chunks],
        "citations": [chunks[at]["id"] if at < len(chunks) else f"ID:{at}" for at in cited] or None,
    }
