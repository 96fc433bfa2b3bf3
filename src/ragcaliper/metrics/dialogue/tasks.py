"""Metrics of a whole task: the tools used, the plan, and whether it got done. The last turn holds them."""

from collections.abc import Sequence
from dataclasses import replace

from ragcaliper.language import tr
from ragcaliper.metrics.base import metric
from ragcaliper.metrics.citations import joined, quoted
from ragcaliper.metrics.dialogue import trajectory
from ragcaliper.metrics.dialogue.exchange import at_the_end, mentions, messages_of, needs_llm, rate
from ragcaliper.metrics.dialogue.trajectory import changes_things, matches, same_call, same_tool, steps_of
from ragcaliper.metrics.inquiry import Inquiry
from ragcaliper.samples.sample import Sample
from ragcaliper.samples.score import Score
from ragcaliper.samples.tools import ToolCall

_LOOP = 3
_UNLIKE_THE_EXPECTED = ("arguments", "unexpected", "missing")
_SOUND = (
    "Are the tool calls in `conversation` a sound plan for what the user wanted? Each should be needed, come "
    "after the steps whose results it uses, and take its arguments from the user or from a result.",
    "conversation 中的工具调用是否构成合理的方案？"
    "每一步都应有必要，排在它所依赖的步骤之后，参数来自用户或之前的结果。",
)
_DONE = (
    "By the end of `conversation`, has the assistant achieved the user's `goal`? A promise, or a claim of "
    "success that the tools' results do not bear out, is not enough.",
    "到 conversation 结束时，助手是否已完成用户的目标（goal）？"
    "只作承诺，或声称成功而工具结果不能证实，都不算完成。",
)


@metric("tool_calls", "expected_tool_calls", instruments=(), reading=(0.6, 0.9))
@at_the_end
async def tool_selection(inquiry: Inquiry) -> Score:
    """Expected tools that were called, over those expected and the needless calls that changed something."""
    made, expected = _calls(inquiry.sample)
    matched = matches([call for call in made if not call["failed"]], expected, same_tool)
    changes = [call for call in made if not call["failed"] and changes_things(call)]
    return _share(inquiry, len(matched), len(changes) - len(matches(changes, expected, same_tool)))


@metric("tool_calls", "expected_tool_calls", instruments=(), reading=(0.6, 0.9))
@at_the_end
async def tool_correctness(inquiry: Inquiry) -> Score:
    """The same share where the arguments must be right too, in any order."""
    return _share(inquiry, len(matches(*_calls(inquiry.sample), same_call)), _needless(inquiry.sample))


@metric("tool_calls", "expected_tool_calls", instruments=(), reading=(0.6, 0.9))
@at_the_end
async def tool_sequence(inquiry: Inquiry) -> Score:
    """The same share where the order must be right too."""
    return _share(inquiry, trajectory.in_order(*_calls(inquiry.sample)), _needless(inquiry.sample))


@metric("tool_calls", instruments=(), reading=(0.7, 0.9))
@at_the_end
async def plan_efficiency(inquiry: Inquiry) -> Score:
    """The share of the calls that do not repeat an earlier one to no purpose."""
    repeated = [step.call["name"] for step in steps_of(inquiry.sample) if step.verdict == "repeat"]
    if not (made := inquiry.sample.tool_calls):
        return _no_calls()
    names, value = ", ".join(dict.fromkeys(repeated)), 1 - len(repeated) / len(made)
    if len(repeated) >= _LOOP:
        return Score(value, tr(f"loops over {names}", f"循环调用 {names}"))
    return Score(value, tr(f"repeats {names}", f"重复调用 {names}") if repeated else None)


@metric("tool_calls", reading=(0.7, 0.9), by_default=False)
@at_the_end
async def plan_soundness(inquiry: Inquiry) -> Score:
    """1 where an LLM finds the calls a sound plan."""
    if not inquiry.sample.tool_calls:
        return _no_calls()
    return await rate(inquiry, _SOUND, conversation=_transcript(inquiry.sample)) or needs_llm()


@metric("tool_calls", instruments=(), reading=(0.7, 0.9))
@at_the_end
async def tool_recovery(inquiry: Inquiry) -> Score:
    """The share of the failed calls that were made good, or reported to the user."""
    made = inquiry.sample.tool_calls or ()
    if not (failed := [at for at, call in enumerate(made) if call["failed"]]):
        return Score.skipped(tr("no tool failed", "没有工具调用失败"))
    ignored = [made[at]["name"] for at in failed if not trajectory.recovered(inquiry.sample, at)]
    words = tr(f"ignores the failure of {', '.join(ignored)}", f"未处理 {'、'.join(ignored)} 的失败")
    return Score(1 - len(ignored) / len(failed), words if ignored else None)


@metric("answer", "goal|done_when|expected_tool_calls", reading=(0.6, 0.9), by_default=False)
@at_the_end
async def task_completion(inquiry: Inquiry) -> Score:
    """1 for a task done: by `expected_tool_calls` and `done_when`, or else by an LLM, from `goal`."""
    return await _completion(inquiry, inquiry.sample)


@metric("answer", "goal|done_when|expected_tool_calls", higher_is_better=False, by_default=False)
@at_the_end
async def _turns_to_complete(inquiry: Inquiry) -> Score:
    """How many replies a completed task took. The first one that suffices is found by bisection."""
    sample = inquiry.sample
    outcome = await _completion(inquiry, sample)
    if not outcome.value:
        return (
            outcome
            if outcome.value is None
            else Score.skipped(tr("the task was not completed", "任务未完成"))
        )
    later = enumerate(messages_of(sample)[1:], 2)  # a greeting before any question is no reply
    replies = [turn for turn, each in later if each["role"] == "assistant"]
    if sample.expected_tool_calls == [] and not sample.done_when:
        return Score(float(len(replies)))  # to change nothing is done only once the user has stopped asking
    low, high = 0, len(replies) - 1
    while low < high:
        middle = (low + high) // 2
        done = (await _completion(inquiry, _until(sample, replies[middle]))).value
        low, high = (low, middle) if done else (middle + 1, high)
    return Score(low + 1.0)


turns_to_complete = replace(_turns_to_complete, name="turns_to_complete", bounds=None)


def step_in_words(verdict: str) -> str:
    return {
        "expected": tr("as expected", "符合预期"),
        "fine": "",
        "recovered": tr("failed, and handled", "失败，已处理"),
        "unrecovered": tr("failed, and ignored", "失败，未处理"),
        "repeat": tr("a needless repeat", "多余的重复"),
        "arguments": tr("wrong arguments", "参数有误"),
        "unexpected": tr("an unexpected change", "预期之外的改动"),
        "missing": tr("never called", "没有调用"),
    }[verdict]


async def _completion(inquiry: Inquiry, sample: Sample) -> Score:
    if sample.expected_tool_calls is None and not sample.done_when:
        rating = await rate(inquiry, _DONE, goal=sample.goal or "", conversation=_transcript(sample))
        return rating or needs_llm()
    problems = []
    if sample.expected_tool_calls is not None:
        made, expected = _calls(sample)
        # Look-ups are a means, and count only where the task has no other end.
        owed = [each for each in expected if changes_things(each)] or expected
        if missing := len(owed) - len(matches(made, owed, same_call)):
            problems.append(tr(f"expected calls not made: {missing}", f"{missing} 次预期的调用没有完成"))
        if needless := _needless(sample):
            problems.append(tr(f"unexpected changes: {needless}", f"{needless} 次预期之外的改动"))
    said = "\n".join(each["content"] for each in messages_of(sample) if each["role"] == "assistant")
    if unsaid := quoted([each for each in sample.done_when or () if not mentions(said, each)]):
        problems.append(tr(f"never said {unsaid}", f"始终没有提到{unsaid}"))
    return Score(float(not problems), joined(problems) or None)


def _share(inquiry: Inquiry, right: int, needless: int) -> Score:
    total = len(inquiry.sample.expected_tool_calls or ()) + needless
    if right == total:
        return Score(1.0)
    steps = [each for each in steps_of(inquiry.sample) if each.verdict in _UNLIKE_THE_EXPECTED]
    wrong = [step.call["name"] + tr(": ", "：") + step_in_words(step.verdict) for step in steps[:3]]
    return Score(right / total, joined(wrong) or tr("not in the expected order", "顺序与预期不符"))


def _calls(sample: Sample) -> tuple[Sequence[ToolCall], Sequence[ToolCall]]:
    return sample.tool_calls or (), sample.expected_tool_calls or ()


def _needless(sample: Sample) -> int:
    """Changes that match no expected call."""
    changes = [call for call in sample.tool_calls or () if changes_things(call) and not call["failed"]]
    return len(changes) - len(matches(changes, sample.expected_tool_calls or (), same_call))


def _until(sample: Sample, turn: int) -> Sample:
    *history, question, answer = messages_of(sample)[:turn]
    calls = [call for call in sample.tool_calls or () if (call["turn"] or 0) <= turn]
    return replace(
        sample, history=history, question=question["content"], answer=answer["content"], tool_calls=calls
    )


def _transcript(sample: Sample) -> str:
    lines, messages = [], messages_of(sample)
    for turn, message in enumerate(messages, 1):
        calls = (call for call in sample.tool_calls or () if (call["turn"] or len(messages)) == turn)
        lines += [f"tool: {call['name']}({call['arguments'] or ''}) -> {call['result']}" for call in calls]
        lines.append(f"{message['role']}: {message['content']}")
    return "\n".join(lines)


def _no_calls() -> Score:
    return Score.skipped(tr("no tool was called", "没有调用工具"))
