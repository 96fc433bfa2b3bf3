"""Request templates and response paths, as written under `[target]`."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from ragcaliper.errors import InputError, TargetError
from ragcaliper.language import tr
from ragcaliper.targets.application import Turn
from ragcaliper.targets.replies import REPLY_FIELDS, join_pieces

_NAMES = ("question", "history", "messages", "session", "user")
_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_MISTYPED = re.compile(r"\{(?:question|messages)\}|\$\{?question")


class RequestTemplate:
    """A JSON body with placeholders. They are filled in the parsed value, once, so text stays text."""

    def __init__(self, body: Mapping[str, Any]) -> None:
        self._body = body
        text = json.dumps(body, default=str)
        used = {match[1]: match[0] for match in _PLACEHOLDER.finditer(text)}
        wrong = [used[name] for name in used if name not in _NAMES]
        if wrong := wrong + _MISTYPED.findall(_PLACEHOLDER.sub("", text)):
            known = ", ".join("{{" + name + "}}" for name in _NAMES)
            raise InputError(
                tr(
                    f"[target.request] has {wrong[0]}, which is not one of the placeholders: {known}.",
                    f"[target.request] 中的 {wrong[0]} 不是有效的占位符。可用的有：{known}。",
                )
            )
        self.asks = "question" in used or "messages" in used

    def fill(self, turn: Turn) -> dict[str, Any]:
        return {name: _fill(value, turn) for name, value in self._body.items()}


def _fill(value: Any, turn: Turn) -> Any:
    if isinstance(value, Mapping):
        return {name: _fill(item, turn) for name, item in value.items()}
    if isinstance(value, list):
        return [_fill(item, turn) for item in value]
    if not isinstance(value, str):
        return value if isinstance(value, int | float | None) else str(value)  # TOML has dates; JSON has not
    if whole := _PLACEHOLDER.fullmatch(value):
        return getattr(turn, whole[1])
    return _PLACEHOLDER.sub(lambda match: as_text(getattr(turn, match[1])), value)


def as_text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


class ResponsePaths:
    """Where in a JSON reply each sample field lies."""

    def __init__(self, paths: Mapping[str, str]) -> None:
        self._paths = {name: _compile(name, path) for name, path in paths.items()}

    def read(self, documents: Sequence[Any]) -> dict[str, Any]:
        """The fields of a reply, or of a stream's events: their answers are joined, and of the rest the
        last value counts. A field that is nowhere is None."""
        fields: dict[str, Any] = {}
        for name, path in self._paths.items():
            try:
                found = [value for document in documents if (value := path.search(document)) is not None]
            except JMESPathError as error:
                raise TargetError(f"[target.response] {name}: {error}") from error
            joined = name == "answer" and len(found) > 1
            fields[name] = (
                join_pieces([as_text(piece) for piece in found]) if joined else found[-1] if found else None
            )
        return fields


def _compile(name: str, path: str) -> jmespath.parser.ParsedResult:
    if name not in (names := (*REPLY_FIELDS, "error")):
        known = ", ".join(names)
        raise InputError(
            tr(
                f"[target.response] has {name!r}, which is not one of: {known}.",
                f"[target.response] 中的 {name!r} 无效。可用的有：{known}。",
            )
        )
    try:
        return jmespath.compile(path)
    except JMESPathError as error:
        examples = 'data.answer, choices[0].text, sources[].content, "数据"."回答"'
        raise InputError(
            tr(
                f"[target.response] {name} = {path!r} is not a JMESPath. Examples: {examples}",
                f"[target.response] 中的 {name} = {path!r} 不是有效的 JMESPath。示例：{examples}",
            )
        ) from error
