"""LangChain runnables and LlamaIndex engines as plain functions. Neither library is imported until met."""

import re
import uuid
from collections.abc import Callable
from typing import Any

from ragcaliper.errors import InputError, TargetError
from ragcaliper.language import tr
from ragcaliper.samples.sample import Message

_QUESTION_KEYS = ("input", "question", "query", "messages")
_HISTORY_KEYS = ("chat_history", "history")


def as_function(target: Any, input_key: str | None) -> Callable[..., Any]:
    if hasattr(target, "invoke") and hasattr(target, "get_input_jsonschema"):
        return _Runnable(target, input_key)
    if hasattr(target, "query") and hasattr(target, "aquery"):
        return lambda question: target.query(question)
    if hasattr(target, "retrieve") and hasattr(target, "aretrieve"):
        return lambda question: target.retrieve(question)
    function: Callable[..., Any] = target
    return function


class _Runnable:
    def __init__(self, runnable: Any, input_key: str | None) -> None:
        self._runnable = runnable
        self._keys = _input_keys(runnable)
        self._key = input_key or _question_key(self._keys)
        self._async_only = False

    def __call__(self, question: str, history: list[Message], session: str | None) -> Any:
        given = self._input(question, history)
        # A runnable with a memory needs a thread, and a fresh one if it is handed the history anyway.
        handed = self._key == "messages" or any(key in self._keys for key in _HISTORY_KEYS)
        thread = session if session and not handed else uuid.uuid4().hex
        config = {"configurable": {"session_id": thread, "thread_id": thread}}
        # `ainvoke` would put blocking steps in the loop's own small pool, where a hung one starves the rest.
        if not self._async_only:
            try:
                return self._runnable.invoke(given, config)
            except TypeError as error:
                if self._key is None and re.search("string indices|mapping|dict", str(error)):
                    raise TargetError(f"{error}. {_ask_for_key()}") from error
                if "synchronous" not in str(error):
                    raise
                self._async_only = True
        return self._runnable.ainvoke(given, config)

    def _input(self, question: str, history: list[Message]) -> Any:
        if self._key is None:
            return question
        if self._key == "messages":
            return {"messages": [*history, {"role": "user", "content": question}]}
        earlier = [(said["role"], said["content"]) for said in history]
        return {self._key: question} | {key: earlier for key in _HISTORY_KEYS if key in self._keys}


def _input_keys(runnable: Any) -> list[str]:
    schema = runnable.get_input_jsonschema()
    return [key for key in schema.get("properties", ()) if key != "root"]


def _question_key(keys: list[str]) -> str | None:
    """None where the runnable takes the bare text."""
    candidates = [key for key in _QUESTION_KEYS if key in keys] or [k for k in keys if k not in _HISTORY_KEYS]
    if len(candidates) > 1 and candidates[0] not in _QUESTION_KEYS:
        names = ", ".join(candidates)
        takes = tr(f"The runnable takes {names}. ", f"该 Runnable 的输入有 {names}。")
        raise InputError(takes + _ask_for_key())
    return candidates[0] if candidates else None


def _ask_for_key() -> str:
    return tr(
        "Set `input_key` under [target] to the key that holds the question.",
        "请在 [target] 中用 input_key 指明问题所在的键。",
    )
