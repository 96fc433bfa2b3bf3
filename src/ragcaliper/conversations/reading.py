"""Conversations from a file or from rows: a row for each conversation, each message, or each reply."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import chain, count
from typing import Any

import polars as pl

from ragcaliper.conversations.conversation import Conversation
from ragcaliper.conversations.messages import MOST_MESSAGES, too_long, turns_of
from ragcaliper.errors import InputError
from ragcaliper.judges.cache import fingerprint
from ragcaliper.language import tr
from ragcaliper.metrics import catalog
from ragcaliper.metrics.dialogue.exchange import messages_of
from ragcaliper.samples.aliases import KNOWN_NAMES
from ragcaliper.samples.literals import parse_literal
from ragcaliper.samples.reader import read_samples, sample_from
from ragcaliper.samples.sample import Sample, iter_samples
from ragcaliper.samples.table import Table
from ragcaliper.samples.tables import read_table
from ragcaliper.samples.tags import read_tags
from ragcaliper.settings import Settings
from ragcaliper.store import Store
from ragcaliper.store.traffic import Filter, Traffic

_SESSION = ("session_id", "session", "conversation_id", "conversation_name", "会话ID")
_COLUMNS = {
    "turns": ("turns", "messages", "conversation", "conversations", "对话"),
    "session": (*_SESSION, "id", "name"),
    "user": ("user", "user_id"),
    "goal": ("goal", "task", "expected_outcome", "instruction", "目标"),
    "done_when": ("done_when", "expected_outputs"),
    "expected_tool_calls": ("expected_tool_calls", "expected_tools", "reference_tool_calls"),
    "scenario": ("scenario", "场景"),
    "persona": ("persona", "user_description"),
    "simulate": ("simulate",),
}
_MOST_TRACES = 50_000
_ROLE = ("role", "角色")
_TASK = ("user", "goal", "done_when", "expected_tool_calls")
_EXPECTED = {*KNOWN_NAMES, *_ROLE, "content", *(name for names in _COLUMNS.values() for name in names)}


def read_conversations(
    source: object, settings: Settings, *, played: bool, encoding: str | None = None
) -> tuple[Table, list[Conversation]]:
    """Check all of it. With `played`, a target will give the replies."""
    table = read_table(source, encoding=encoding, expect=_EXPECTED)
    columns = {key: name for key, names in _COLUMNS.items() if (name := table.find(*names))}

    def is_metric(name: str) -> bool:
        return catalog.find(name, settings) is not None

    if table.find(*_ROLE) and "turns" not in columns:
        scripts = _grouped(table)
    elif "turns" in columns or (columns.keys() & {"goal", "scenario"} and not table.find("question")):
        scripts = _scripts(table, columns, is_metric)
    else:
        return table, _of_samples(table, source, encoding=encoding, with_target=played, is_metric=is_metric)
    found: dict[str, Conversation] = {}
    for index, script in scripts:
        try:
            conversation = _conversation(script, played, found)
        except InputError as error:
            raise table.error(index, None, f"{script.get('session') or ''} {error}".strip()) from None
        found[conversation.session] = conversation
    return table, list(found.values())


def recent_traces(settings: Settings, days: float) -> pl.DataFrame:
    """The stored traces that are turns of a conversation, oldest first."""
    since = datetime.now(UTC) - timedelta(days=min(days, 36_500))
    with Store(settings) as store:
        run = Traffic(store).run(Filter(since=since), _MOST_TRACES)
    turns = run.samples.filter(*(run.field(name).is_not_null() for name in ("session", "question", "answer")))
    if turns.is_empty():
        raise InputError(
            tr(
                "No trace has a session id, a question and an answer. Set session.id on the spans.",
                "没有同时带有会话 ID、问题和回答的链路。请在 span 上设置 session.id。",
            )
        )
    return turns


def _scripts(
    table: Table, columns: Mapping[str, str], is_metric: Callable[[str], bool]
) -> Iterator[tuple[int, dict[str, Any]]]:
    others = [column for column in table.frame if column.name not in columns.values()]
    tags = read_tags(others, is_metric)
    rows = [{key: row[name] for key, name in columns.items()} for row in table.frame.iter_rows(named=True)]
    rows = [row | {"turns": _parsed(row.get("turns"))} for row in rows]
    if all(isinstance(row.get("turns"), dict) for row in rows):  # {"messages": […]} reads as a column
        rows, tags = [{key: [_parsed(row[key]) for row in rows] for key in columns}], []
    for index, row in enumerate(rows):
        yield index, row | {"tags": {tag.name: tag[index] for tag in tags}}


def _parsed(cell: Any) -> Any:
    parsed = parse_literal(cell) if isinstance(cell, str) else None
    return cell if parsed is None else parsed


def _grouped(table: Table) -> Iterator[tuple[int, dict[str, Any]]]:
    """A row for each message, in order."""
    column, user = table.find(*_SESSION), table.find(*_COLUMNS["user"])
    sessions = table.frame[column].forward_fill() if column else [None] * table.frame.height
    scripts: dict[Any, tuple[int, dict[str, Any]]] = {}
    for index, (session, row) in enumerate(zip(sessions, table.frame.iter_rows(named=True), strict=True)):
        _, script = scripts.setdefault(session, (index, {"session": session, "turns": []}))
        script["turns"].append(row)
        if user and script.get("user") is None:
            script["user"] = row[user]
    return iter(scripts.values())


def _conversation(script: Mapping[str, Any], played: bool, taken: Mapping[str, Conversation]) -> Conversation:
    task = sample_from({key: script.get(key) for key in (*_TASK, "session")})
    task = replace(task, tags=script.get("tags", {}))
    messages = script.get("turns") or []
    if not isinstance(messages, list):
        raise InputError(
            tr("turns must be a list of {role, content}.", "turns 应是由 {role, content} 组成的列表。")
        )
    told = {"goal": task.goal, "scenario": script.get("scenario"), "persona": script.get("persona")}
    scenario = {key: str(text) for key, text in told.items() if text}
    simulated = played and bool(scenario) and (not messages or str(script.get("simulate")).lower() == "true")
    turns = turns_of(messages, played=played) if messages else []
    if not turns and not simulated:
        raise InputError(
            tr(
                "it has no turn to score. A script, or a goal for a simulated user, needs --target.",
                "没有可评分的回复。脚本或模拟用户的目标须配合 --target 使用。",
            )
        )
    if task.session in taken:
        raise InputError(tr("is also the session_id of an earlier row.", "与前面某一行的 session_id 重复。"))
    session = task.session or _made_up([turn.question for turn in turns] or scenario, taken)
    return Conversation(session, turns, _with_own(task, turns), scenario if simulated else None)


def _of_samples(table: Table, source: object, *, with_target: bool, **how: Any) -> list[Conversation]:
    """A row for each reply, as traces and our own exports have. `turn` orders them, where it is a number."""
    named = table.find(*_SESSION)
    again = source if isinstance(source, str | os.PathLike) else table.frame
    columns = {"session": named} if named else None
    dataset = read_samples(again, columns=columns, with_target=with_target, **how)
    groups: dict[str, list[Sample]] = defaultdict(list)
    for index, sample in enumerate(iter_samples(dataset.samples)):
        if not sample.question or not (with_target or sample.answer is not None or sample.target_error):
            problem = tr(
                "a turn needs a question, and an answer or --target.",
                "每一轮都须有问题，以及回答或 --target。",
            )
            raise table.error(index, None, problem)
        groups[sample.session or sample.id].append(sample)
    if not named and "history" not in dataset.samples.columns:
        table.require("turns")
    return [_chained(session, samples) for session, samples in groups.items()]


def _chained(session: str, samples: Sequence[Sample]) -> Conversation:
    if 2 * len(samples) > MOST_MESSAGES:
        raise InputError(f"{session}: {too_long()}")
    if all(isinstance(each.tags.get("turn"), int) for each in samples):
        samples = sorted(samples, key=lambda each: each.tags["turn"])
    turns = [samples[0]]
    for sample in samples[1:]:
        turns.append(replace(sample, history=messages_of(turns[-1])))
    return Conversation(session, turns, _with_own(Sample(), turns))


def _with_own(task: Sample, turns: Sequence[Sample]) -> Sample:
    """The task, with what its turns say of it."""
    listed = [each.expected_tool_calls for each in (*turns, task) if each.expected_tool_calls is not None]
    return replace(
        task,
        goal=next((each.goal for each in (task, *turns) if each.goal), None),
        done_when=[text for each in (*turns, task) for text in each.done_when or ()] or None,
        expected_tool_calls=[call for calls in listed for call in calls] if listed else None,
    )


def _made_up(content: object, taken: Mapping[str, Conversation]) -> str:
    """The same in every run of the file."""
    name = fingerprint(content)[:12]
    names = chain([name], (f"{name}-{number}" for number in count(2)))
    return next(each for each in names if each not in taken)
