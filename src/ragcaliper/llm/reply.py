"""From a chat completion to a checked value. Wrapping is forgiven; missing or doubtful content is not."""

import json
import re
from dataclasses import dataclass
from typing import Any, Self

from pydantic import ValidationError

from ragcaliper.language import tr
from ragcaliper.llm.request import Shape

_LANDMARK = re.compile(r'(?P<open><think(?:ing)?>)|(?P<close></think(?:ing)?>)|\{(?=\s*")')
_STRING = r'"(?:[^"\\]|\\.)*+"'
_SLIP = re.compile(rf"{_STRING}|“(?P<quoted>[^“”\"]*+)”|(?P<trailing>[,，](?=\s*[\]}}]))|[，：]")
_DECODER = json.JSONDecoder(strict=False)
_CUT = ("length", "max_tokens", "model_context_window_exceeded")
_ABORTED = ("content_filter", "sensitive", "network_error", "insufficient_system_resource", "error", "abort")


class BadReplyError(ValueError):
    """The reply is not what was asked for. The message tells the model what to mend."""


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    finish: str
    model: str
    prompt_tokens: int | None
    completion_tokens: int | None

    @classmethod
    def read(cls, body: dict[str, Any]) -> Self:
        """Whatever is absent or malformed counts as empty."""
        choice = _get(body, "choices", 0)
        content = _get(choice, "message", "content") or _get(choice, "message", "refusal")
        if isinstance(content, list):
            content = "".join(str(_get(part, "text") or "") for part in content)
        return cls(
            str(content or "").encode(errors="replace").decode(),
            str(_get(choice, "finish_reason")).lower(),
            str(body.get("model") or ""),
            token_count(body, "prompt_tokens"),
            token_count(body, "completion_tokens"),
        )

    @property
    def cut_short(self) -> bool:
        return self.finish in _CUT

    def parse(self, shape: type[Shape]) -> Shape:
        if self.cut_short or self.finish in _ABORTED:
            raise BadReplyError(tr(f"it was cut short ({self.finish})", f"回复被截断（{self.finish}）"))
        found = _objects(self.text, shape) or _objects(_SLIP.sub(_mend, self.text), shape)
        if len(found) != 1:
            keys = ", ".join(shape.model_fields)
            raise BadReplyError(
                tr(
                    f"it must hold exactly one JSON object with: {keys}",
                    f"须恰好包含一个 JSON 对象，字段为 {keys}",
                )
            )
        try:
            return shape.model_validate_json(json.dumps(found[0]))
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors()[:3])
            raise BadReplyError("; ".join(problems)) from None


def token_count(body: dict[str, Any], name: str) -> int | None:
    count = _get(body, "usage", name)
    return count if isinstance(count, int) and count > 0 else None


def _get(value: Any, *path: str | int) -> Any:
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def _objects(text: str, shape: type[Shape]) -> list[dict[str, Any]]:
    """The distinct JSON objects outside the model's reasoning that have a field of `shape`.

    Tags are sought between objects only, since a reply may quote one.
    """
    found: list[dict[str, Any]] = []
    position, thinking = 0, False
    while mark := _LANDMARK.search(text, position):
        position = mark.end()
        if mark["open"]:
            thinking = True
        elif mark["close"]:  # some servers leave out the opening tag
            found, thinking = [], False
        elif not thinking:
            try:
                value, position = _DECODER.raw_decode(text, mark.start())
            except ValueError:
                continue
            except RecursionError:
                return []
            if value.keys() & shape.model_fields.keys() and value not in found:
                found.append(value)
    return found


def _mend(slip: re.Match[str]) -> str:
    """Trailing commas and full-width punctuation outside strings. Nothing missing is ever filled in."""
    if slip["quoted"] is not None:
        return f'"{slip["quoted"]}"'
    return "" if slip["trailing"] else {"，": ",", "：": ":"}.get(slip[0], slip[0])
