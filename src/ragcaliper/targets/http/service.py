"""How to talk to one kind of HTTP service, and the plain kind that needs no preset."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ragcaliper.language import tr
from ragcaliper.targets.application import TransientError, Turn
from ragcaliper.targets.http.template import RequestTemplate, as_text
from ragcaliper.targets.replies import join_chunks, reported

Fields = dict[str, Any]
Send = Callable[[Fields], Awaitable[Fields]]
DONE = "[DONE]"
_TEXT_EVENTS = ("message", "answer", "token", "delta", "chunk", "data", "text", "content")
_ENVELOPES = ("data", "result", "output", "response")


@dataclass(frozen=True, slots=True)
class Event:
    """One event of a stream; `data` is parsed where it is a JSON object or list."""

    name: str
    data: Any


class Service:
    """POSTs `{"question": …}` and takes a text, or sample fields under any of their usual names."""

    state: tuple[str, ...] = ()
    """What `read` gives for the service's own use, beside sample fields."""

    def __init__(self, request: Mapping[str, Any]) -> None:
        self.template = RequestTemplate(request)

    async def converse(self, turn: Turn, send: Send) -> Fields:
        return await send(self.request(turn))

    def request(self, turn: Turn) -> Fields:
        return self.body(turn) | self.template.fill(turn)

    def body(self, turn: Turn) -> Fields:
        if self.template.asks:
            return {}
        extras = {"history": turn.history, "session": turn.session, "user": turn.user}
        return {"question": turn.question} | {name: value for name, value in extras.items() if value}

    def read(self, reply: Any) -> Fields:
        if not isinstance(reply, dict):
            return {"answer": reply} if isinstance(reply, str) else {}
        check_code(reply)
        for key in _ENVELOPES:
            if isinstance(inner := reply.get(key), dict):
                return {name: value for name, value in reply.items() if name != key} | inner
        return reply

    def read_stream(self, events: Sequence[Event]) -> Fields:
        return join_chunks(self.read(event.data) for event in events if _is_content(event))


class RememberingService(Service):
    """A service that takes no history, only the `handle` of a conversation that it keeps itself."""

    handle: str

    def __init__(self, request: Mapping[str, Any]) -> None:
        super().__init__(request)
        self._open: dict[tuple[str | None, ...], str] = {}

    async def converse(self, turn: Turn, send: Send) -> Fields:
        """Continue the conversation that ended with this very history, or else ask its questions again."""
        said = (turn.session, turn.user, *(message["content"] for message in turn.history))
        handle = self._open.pop(said, None)
        earlier = [] if handle else [message for message in turn.history if message["role"] == "user"]
        for question in [*(message["content"] for message in earlier), turn.question]:
            fields = await self.exchange(replace(turn, question=question, history=[]), handle, send)
            handle = fields.get(self.handle)
        if turn.session and handle:
            self._open[*said, turn.question, as_text(fields.get("answer"))] = handle
        return fields

    async def exchange(self, turn: Turn, handle: str | None, send: Send) -> Fields:
        return await send(self.request(turn) | ({self.handle: handle} if handle else {}))


def _is_content(event: Event) -> bool:
    """Bare text under another name, as in `event: status`, is no part of the answer."""
    if isinstance(event.data, str):
        return event.data != DONE and event.name in _TEXT_EVENTS
    return event.name not in ("ping", "status", "thinking", "reasoning")


def check_code(reply: Mapping[str, Any], fine: Sequence[int] = (0, 200)) -> None:
    """Raise for the `{"code": 500, "message": …}` that many services send with HTTP 200."""
    code = reply.get("code")
    failed = str(code).lstrip("-").isdigit() and int(str(code)) not in fine
    if reply.get("success", not failed) is False or reply.get("status") in ("error", "failed"):
        cause = reply.get("message") or reply.get("msg") or reply.get("error") or reply
        raise reported(cause if code is None else f"{as_text(cause)} ({code})")


def cut_short() -> TransientError:
    return TransientError(
        tr("The stream ended before the answer was complete.", "回答尚未完整，数据流就中断了。")
    )
