"""An agent's tool calls, step by step, beside the expected ones. Rules alone decide all of it."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ragcaliper.metrics.dialogue.exchange import messages_of
from ragcaliper.samples.sample import Sample
from ragcaliper.samples.tools import ToolCall
from ragcaliper.text import fold

Verdict = Literal[
    "expected", "fine", "recovered", "unrecovered", "repeat", "arguments", "unexpected", "missing"
]
WRONG: tuple[Verdict, ...] = ("unrecovered", "repeat", "arguments", "unexpected", "missing")
Fits = Callable[[ToolCall, ToolCall], bool]

_READS = re.compile(
    r"(?:^|[\W_])(?:get|list|search|find|look(?:up)?|read|fetch|query|retrieve[rd]?|check|show|view"
    r"|describe|calculat(?:e|or)|think|weather)(?:[\W_]|$)|查|搜|检索|获取|读取|计算"
    r"|^transfer_to_\w*(?:human|agent)|hand_?off|escalate|转人工"
)
_ADMITS = re.compile(
    r"\b(?:sorry|unable|cannot|can't|couldn't|could not|failed|error|issue|problem|unavailable"
    r"|unfortunately)\b|抱歉|无法|失败|出错|未能|不可用|异常"
)


@dataclass(frozen=True)
class Step:
    call: ToolCall
    verdict: Verdict
    expected: str | None = None
    """The arguments that it should have had."""


def changes_things(call: ToolCall) -> bool:
    """Look-ups and hand-overs do not."""
    if call["read_only"] is not None:
        return not call["read_only"]
    return not _READS.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", call["name"]).lower())


def same_tool(made: ToolCall, expected: ToolCall) -> bool:
    return made["name"] == expected["name"]


def same_call(made: ToolCall, expected: ToolCall) -> bool:
    """It worked, and has every expected argument. It may have others."""
    fits = expected["arguments"] is None or _includes(_parsed(made), _parsed(expected))
    return same_tool(made, expected) and not made["failed"] and fits


def matches(made: Sequence[ToolCall], expected: Sequence[ToolCall], fits: Fits) -> dict[int, int]:
    """As many calls as can be, each with an expected call of its own, and the earliest ones first."""
    if not (made and expected):
        return {}
    from scipy.optimize import linear_sum_assignment

    gains = [
        [fits(call, each) * (len(made) ** 2 + 1 - at) for each in expected] for at, call in enumerate(made)
    ]
    pairs = zip(*linear_sum_assignment(gains, maximize=True), strict=True)
    return {int(call): int(each) for call, each in pairs if gains[call][each]}


def in_order(made: Sequence[ToolCall], expected: Sequence[ToolCall]) -> int:
    """The length of the longest common subsequence."""
    longest = [0] * (len(expected) + 1)
    for call in made:
        before = longest.copy()
        for at, each in enumerate(expected, 1):
            longest[at] = max(before[at], longest[at - 1], before[at - 1] + same_call(call, each))
    return longest[-1]


def steps_of(sample: Sample) -> list[Step]:
    """Each call with a verdict, and then each expected call that never came."""
    made, expected = sample.tool_calls or (), sample.expected_tool_calls
    matched = matches(made, expected or (), same_call)
    owed = [each for at, each in enumerate(expected or ()) if at not in matched.values()]
    steps = []
    for at, call in enumerate(made):
        meant = next((each for each in owed if same_tool(call, each)), None)
        if at in matched:
            steps.append(Step(call, "expected"))
        elif repeats(made, at):
            steps.append(Step(call, "repeat"))
        elif call["failed"]:
            steps.append(Step(call, "recovered" if recovered(sample, at) else "unrecovered"))
        elif meant:
            owed.remove(meant)
            steps.append(Step(call, "arguments", meant["arguments"]))
        elif expected is not None and changes_things(call):
            steps.append(Step(call, "unexpected"))
        else:
            steps.append(Step(call, "fine"))
    return steps + [Step(each, "missing") for each in owed]


def repeats(made: Sequence[ToolCall], at: int) -> bool:
    """Whether a call and its result have come before, with nothing changed since. One retry is allowed."""
    call, seen = made[at], 0
    for earlier in reversed(made[:at]):
        if (
            same_tool(earlier, call)
            and earlier["result"] == call["result"]
            and _parsed(earlier) == _parsed(call)
        ):
            seen += 1
            if seen > call["failed"]:
                return True
        elif changes_things(earlier) and not earlier["failed"] and not _came_before(made, earlier):
            break
    return False


def recovered(sample: Sample, at: int) -> bool:
    """Whether the tool or another of its kind worked later, or the reply told the user of the failure."""
    failed, *later = (sample.tool_calls or ())[at:]
    for call in later:
        instead = call["turn"] == failed["turn"] and changes_things(call) == changes_things(failed)
        if not call["failed"] and (same_tool(call, failed) or instead):
            return True
    messages = messages_of(sample)
    reply = messages[min(failed["turn"] or len(messages), len(messages)) - 1]
    return bool(_ADMITS.search(fold(reply["content"])))


def _came_before(made: Sequence[ToolCall], call: ToolCall) -> bool:
    """A change that is itself made over and over is part of the loop."""
    return sum(same_tool(each, call) and each["arguments"] == call["arguments"] for each in made) > 1


def _parsed(call: ToolCall) -> Any:
    try:
        return json.loads(call["arguments"] or "{}")
    except ValueError:
        return call["arguments"]


def _includes(made: Any, expected: Any) -> bool:
    if isinstance(made, dict) and isinstance(expected, dict):
        return all(_includes(made.get(key), value) for key, value in expected.items())
    if isinstance(made, list) and isinstance(expected, list):
        return len(made) == len(expected) and all(map(_includes, made, expected))
    return bool(made == expected) or fold(str(made).strip()) == fold(str(expected).strip())
