"""Tool calls, in the shapes that OpenAI, Anthropic, LangChain and DeepEval give them."""

import json
import re
from collections.abc import Mapping
from typing import Any, TypedDict

import polars as pl

from ragcaliper.language import tr
from ragcaliper.samples.literals import parse_literal
from ragcaliper.samples.table import as_text, name_key, plain

TOOL_CALLS = pl.List(
    pl.Struct(
        {
            "name": pl.String,
            "arguments": pl.String,
            "result": pl.String,
            "failed": pl.Boolean,
            "read_only": pl.Boolean,
            "turn": pl.Int64,
        }
    )
)

_FAILURE = re.compile(
    r"\W*(?:\w*error|\w*exception|traceback|failed|timed? ?out|错误|(?:调用)?失败|超时)(?![a-z])", re.I
)


class ToolCall(TypedDict):
    name: str
    arguments: str | None
    """JSON. In an expected call, None accepts any."""
    result: str | None
    failed: bool
    read_only: bool | None
    """Whether the tool changes nothing; None leaves that to its name."""
    turn: int | None
    """The reply that it was made for."""


def read_calls(value: Any) -> list[ToolCall] | None:
    """A list of calls or of tools' names. Raises ValueError for anything else."""
    if isinstance(value, str):
        if not value.strip():
            return None
        parsed = parse_literal(value)
        value = re.split("[,，]", value) if parsed is None and value.lstrip()[0] not in "[{" else parsed
    return [_call(plain(item)) for item in (value if isinstance(value, list) else [value])]


def is_failure(result: str | None) -> bool:
    """Whether a tool's result opens with the word for an error, or is an object that reports one."""
    if isinstance(found := parse_literal(result or ""), dict):
        status = str(found.get("status")).lower()
        refused = found.get("success", found.get("ok")) is False
        return bool(found.get("error")) or refused or status in ("error", "failed")
    return bool(_FAILURE.match(result or ""))


def _call(item: Any) -> ToolCall:
    call: dict[str, Any] = {"name": item} if isinstance(item, str) else item if isinstance(item, dict) else {}
    call = call | (call["function"] if isinstance(call.get("function"), dict) else {})
    name = _first(call, "name", "tool", "tool_name")
    if not isinstance(name, str) or not name.strip():
        shown = str(as_text(item))[:60]
        raise ValueError(
            tr(f"a tool call needs a name, and found {shown}.", f"工具调用须有 name，实际是 {shown}。")
        )
    arguments = _first(call, "arguments", "args", "input", "input_parameters", "parameters", "kwargs")
    if isinstance(arguments, str) and (parsed := parse_literal(arguments.strip() or "{}")) is not None:
        arguments = parsed
    if not isinstance(arguments, str | None):
        arguments = json.dumps(arguments, ensure_ascii=False, default=plain)
    result = as_text(_first(call, "result", "output", "response", "observation"))
    error, failed = call.get("error"), _first(call, "failed", "is_error")
    return ToolCall(
        name=name.strip(),
        arguments=arguments,
        result=as_text(error) if error and result is None else result,
        failed=failed if isinstance(failed, bool) else bool(error) or is_failure(result),
        read_only=call["read_only"] if isinstance(call.get("read_only"), bool) else None,
        turn=call["turn"] if type(call.get("turn")) is int and abs(call["turn"]) < 2**63 else None,
    )


def _first(call: Mapping[str, Any], *keys: str) -> Any:
    given = {name_key(str(key)): value for key, value in call.items() if value is not None}
    return next((given[key] for key in map(name_key, keys) if key in given), None)
