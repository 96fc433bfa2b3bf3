"""A conversation, and its turns as the samples of a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ragcaliper.judges.cache import fingerprint
from ragcaliper.metrics.dialogue.exchange import LAST, SAMPLED, turn_of
from ragcaliper.samples.sample import Sample
from ragcaliper.samples.tools import ToolCall
from ragcaliper.settings.conversations import ConversationSettings

LENGTH, SIMULATED = "conversation_length", "simulated"
_LENGTHS = ((15, "15+"), (8, "8-14"), (4, "4-7"), (0, "1-3"))


@dataclass(frozen=True)
class Conversation:
    session: str
    turns: Sequence[Sample]
    """One for each reply, with that reply's own tool calls. In a script, the replies are still blank."""
    task: Sample = field(default_factory=Sample)
    """What holds for the whole of it: the goal, what is expected by the end, the user and the tags."""
    scenario: Mapping[str, str] | None = None
    """What a simulated user is told; None where the script has all the user's turns."""

    def samples(self, settings: ConversationSettings) -> list[Sample]:
        """The last one holds the task and every tool call, so that metrics of the whole can be its own."""
        task, count = self.task, len(self.turns)
        tags: dict[str, Any] = {LENGTH: next(name for least, name in _LENGTHS if count >= least)}
        # An export of a sampled run has the tag too, and has no say in this run.
        if settings.sample_rate < 1 or any(each.tags.get(SAMPLED) is False for each in (task, *self.turns)):
            tags[SAMPLED] = int(fingerprint(self.session), 16) < settings.sample_rate * 2**128
        if self.scenario:
            tags[SIMULATED] = True
        uses_tools = task.expected_tool_calls is not None or any(turn.tool_calls for turn in self.turns)
        samples, calls = [], list[ToolCall]()
        for at, turn in enumerate(self.turns, 1):
            number, last = turn_of(turn), at == count
            # Our own exports repeat the calls of earlier turns.
            earlier = {(call["name"], call["turn"]) for call in calls}
            own = [call for call in turn.tool_calls or () if (call["name"], call["turn"]) not in earlier]
            calls = calls + _declared([call | {"turn": number} for call in own], settings)
            # A simulated conversation ends at another turn in each run, and must still pair with itself.
            name = "end" if last and self.scenario else f"turn-{number}"
            sample = replace(
                _with_results(turn, calls),
                id=f"{self.session}/{name}",
                session=self.session,
                user=turn.user or task.user,
                tool_calls=calls if uses_tools else None,
                tags={**task.tags, **turn.tags, "turn": number, LAST: last, **tags},
            )
            samples.append(_with_task(sample, task, settings) if last else sample)
        return samples


def _with_task(sample: Sample, task: Sample, settings: ConversationSettings) -> Sample:
    expected = None if task.expected_tool_calls is None else _declared(task.expected_tool_calls, settings)
    return replace(sample, goal=task.goal, done_when=task.done_when, expected_tool_calls=expected)


def _declared(calls: Sequence[ToolCall], settings: ConversationSettings) -> list[ToolCall]:
    return [call | {"read_only": settings.read_only.get(call["name"], call["read_only"])} for call in calls]


def _with_results(turn: Sample, calls: Sequence[ToolCall]) -> Sample:
    """An agent's reply must rest on its tools' results so far, or on its instructions."""
    results = {call["result"]: call["name"] for call in calls if call["result"]}
    if not results:
        return turn
    results |= {each["content"]: "system" for each in turn.history or () if each["role"] == "system"}
    own = list(turn.contexts or ())
    added = {text: name for text, name in results.items() if text not in own}
    ids = [*turn.context_ids, *added.values()] if turn.context_ids else None if own else list(added.values())
    return replace(turn, contexts=[*own, *added], context_ids=ids)
