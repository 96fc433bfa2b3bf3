"""A list of messages or of scripted turns, as one sample for each reply."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.samples.aliases import plan_columns
from ragcaliper.samples.reader import sample_from
from ragcaliper.samples.sample import OUTPUT_FIELDS, Message, Sample
from ragcaliper.samples.table import as_text, name_key
from ragcaliper.samples.tools import read_calls

MOST_MESSAGES = 1_000

_ROLES = {
    "user": "user human 用户",
    "assistant": "assistant ai bot gpt model agent 助手",
    "system": "system developer 系统",
    "tool": "tool function 工具",
}
_ROLE_OF = {name: role for role, names in _ROLES.items() for name in names.split()}
_EXPECTATIONS = ("expected_refs", "must_mention", "must_not_contradict", "refers_to", "expected_tool_calls")
_NOT_A_REPLY_FIELD = ("id", "question", "answer", "history", "session", "user", "tool_calls")
_CALLS = ("tool_calls", "tools_called", "function_call")
_TURN = re.compile(r"(?:turn[-_ ]?|第)?([0-9]{1,6})轮?", re.IGNORECASE)


@dataclass
class _Entry:
    number: int
    role: str
    text: str | None
    given: Mapping[str, Any]


@dataclass
class _Reply:
    """All that stands between one message of the user's and the next."""

    texts: list[str] = field(default_factory=list)
    calls: list[dict[str, Any]] = field(default_factory=list)
    fields: dict[str, Any] = field(default_factory=dict)
    entries: list[int] = field(default_factory=list)


def turns_of(messages: Sequence[Any], *, played: bool) -> list[Sample]:
    """With `played`, a target answers every message of the user's, and no recorded output is read."""
    if len(messages) > MOST_MESSAGES:
        raise InputError(too_long())
    entries = [entry for number, each in enumerate(messages, 1) for entry in _entries(number, each)]
    starts = [at for at, entry in enumerate(entries) if entry.role == "user"]
    if not starts:
        raise InputError(tr("it has no turn of the user's.", "没有用户的发言。"))
    history: list[Message] = []
    places: dict[int, int] = {}

    def add(role: str, text: str, numbers: Sequence[int]) -> None:
        history.append({"role": role, "content": text})
        places.update(dict.fromkeys(numbers, len(history)))

    for entry in entries[: starts[0]]:
        if not entry.text or _fields(entry).keys() & {*_EXPECTATIONS, "relevant_ids"}:
            raise _broken(entry.number, tr("a reply comes before any question.", "回复出现在所有提问之前。"))
        add(entry.role, entry.text, [entry.number])
    turns = []
    for start, end in zip(starts, [*starts[1:], len(entries)], strict=True):
        asked, before = entries[start], list(history)
        reply = _reply(asked, entries[start + 1 : end])
        add("user", asked.text or "", [asked.number])
        if played or reply.entries:
            turns.append(replace(_turn(asked, reply, places, played), history=before))
            add("assistant", turns[-1].answer or "", reply.entries)
    return turns


def too_long() -> str:
    return tr(f"it has over {MOST_MESSAGES:,} turns, the limit.", f"超过了 {MOST_MESSAGES:,} 轮的上限。")


def _entries(number: int, message: Any) -> Iterator[_Entry]:
    """One entry, unless a message holds tools' results as blocks."""
    if not isinstance(message, dict):
        raise _broken(number, tr("a turn must be an object with a role.", "每一轮都应是带有 role 的对象。"))
    given = {str(key).strip().lower(): value for key, value in message.items() if value is not None}
    named = _first(given, "role", "from", "type", "角色")
    if not (role := _ROLE_OF.get(str(named).strip().lower())):
        known = ", ".join(_ROLES)
        problem = tr(
            f"the role is {named!r}, and not one of {known}.", f"role 为 {named!r}，应为 {known} 之一。"
        )
        raise _broken(number, problem)
    content = _first(given, "content", "value", "text", "内容")
    blocks = [each for each in content if isinstance(each, dict)] if isinstance(content, list) else []
    results = [each for each in blocks if each.get("type") == "tool_result"]
    for each in results:
        about = each | {"tool_call_id": each.get("tool_use_id")}
        yield _Entry(number, "tool", _text(each.get("content")), about)
    if uses := [each for each in blocks if each.get("type") == "tool_use"]:
        given["tool_calls"] = uses
    text = _text(content)
    if role == "user" and not (text and text.strip()) and not results:
        raise _broken(number, tr("a turn of the user's needs content.", "用户的发言缺少 content。"))
    if text or not results:
        yield _Entry(number, role, text, given)


def _first(given: Mapping[str, Any], *keys: str) -> Any:
    return next((given[key] for key in keys if key in given), None)


def _text(content: Any) -> str | None:
    if not isinstance(content, list) or not all(isinstance(c, dict) and "type" in c for c in content):
        return as_text(content)
    return "\n".join(str(each["text"]) for each in content if "text" in each)


def _reply(asked: _Entry, entries: Sequence[_Entry]) -> _Reply:
    reply = _Reply(fields={key: value for key, value in _fields(asked).items() if key not in OUTPUT_FIELDS})
    answered = any(entry.role == "assistant" for entry in entries)
    for entry in entries:
        if entry.role == "tool":
            _attach(reply.calls, entry)
        elif entry.role == "assistant" or not (answered and entry.text):  # else an instruction in passing
            reply.entries.append(entry.number)
            reply.texts += [] if entry.text is None else [entry.text]
            reply.fields |= _fields(entry)
            reply.calls += _calls(entry)
    return reply


def _calls(entry: _Entry) -> list[dict[str, Any]]:
    """As they were given, so that their ids are still there when the results come."""
    calls: Any = next(filter(None, map(entry.given.get, _CALLS)), [])
    if isinstance(calls, list):
        return [dict(call) if isinstance(call, dict) else {"name": call} for call in calls]
    try:
        return [{key: value for key, value in call.items() if value} for call in read_calls(calls) or ()]
    except ValueError as error:
        raise _broken(entry.number, str(error)) from None


def _attach(calls: list[dict[str, Any]], entry: _Entry) -> None:
    """A result goes to the call with its id, or else to the first that has none."""
    waiting = [call for call in calls if "result" not in call]
    wanted = entry.given.get("tool_call_id")
    call = next((each for each in waiting if each.get("id") == wanted), waiting[0] if waiting else None)
    if call is None:
        raise _broken(entry.number, tr("a tool's result follows no call.", "工具结果之前没有对应的调用。"))
    call["result"] = entry.text or ""
    if entry.given.get("is_error") or entry.given.get("status") == "error":
        call["failed"] = True


def _fields(entry: _Entry) -> dict[str, Any]:
    """Under their own names. A misspelt expectation would be a check that cannot fail, so it is refused."""
    named = plan_columns(list(entry.given), {}, "")
    fields = {
        name: entry.given[keys[0]] for name, keys in named.fields.items() if name not in _NOT_A_REPLY_FIELD
    }
    for key in named.tags:
        if name_key(key) == "expectedrefs":
            fields["relevant_ids"] = entry.given[key]
        elif meant := difflib.get_close_matches(key, _EXPECTATIONS, 1, 0.8):
            problem = tr(f"{key!r} is unknown. Is it {meant[0]}?", f"无法识别 {key!r}，是否应为 {meant[0]}？")
            raise _broken(entry.number, problem)
    return fields


def _turn(asked: _Entry, reply: _Reply, places: Mapping[int, int], played: bool) -> Sample:
    number, fields = reply.entries[-1] if reply.entries else asked.number, dict(reply.fields)
    if not (played or reply.texts or reply.calls):
        problem = tr(
            "the reply has no content. To play a script, give --target.",
            "回复没有 content。要运行脚本，请指定 --target。",
        )
        raise _broken(number, problem)
    if (named := fields.get("must_not_contradict")) is not None:
        listed = named if isinstance(named, list) else [named]
        fields["must_not_contradict"] = [_place(number, each, places) for each in listed]
    if isinstance(fields.get("refers_to"), dict):
        fields["refers_to"] = list(fields["refers_to"].values())
    if played:
        fields = {name: value for name, value in fields.items() if name not in OUTPUT_FIELDS}
    else:
        fields |= {"answer": "\n\n".join(filter(None, reply.texts)), "tool_calls": reply.calls or None}
    try:
        return replace(sample_from(fields), question=asked.text)
    except InputError as error:
        raise _broken(number, str(error)) from None


def _place(number: int, named: Any, places: Mapping[int, int]) -> int:
    found = _TURN.fullmatch(str(named).strip())
    if found and int(found[1]) in places:
        return places[int(found[1])]
    problem = tr(
        f'must_not_contradict names {named!r}, which is no earlier turn. "turn-2" is the second entry.',
        f'must_not_contradict 中的 {named!r} 不是之前的某一轮。"turn-2" 指 turns 的第 2 项。',
    )
    raise _broken(number, problem)


def _broken(number: int, problem: str) -> InputError:
    return InputError(tr(f"turn {number}: {problem}", f"第 {number} 轮：{problem}"))
