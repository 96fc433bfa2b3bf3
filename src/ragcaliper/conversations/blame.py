"""Which turn broke a conversation, and whether an earlier one led to it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from statistics import fmean
from typing import Any, Literal

from ragcaliper.conversations.conversation import Conversation
from ragcaliper.conversations.playing import answered, play
from ragcaliper.metrics.dialogue.exchange import turn_of
from ragcaliper.metrics.dialogue.tasks import step_in_words
from ragcaliper.metrics.dialogue.trajectory import WRONG, Step, steps_of
from ragcaliper.report.wording import tone_of
from ragcaliper.results.info import MetricInfo
from ragcaliper.results.run import Case, Run
from ragcaliper.runs.scoring import Scorer
from ragcaliper.samples.reader import frame_of
from ragcaliper.samples.sample import Message, Sample
from ragcaliper.samples.score import Score
from ragcaliper.settings.conversations import ConversationSettings
from ragcaliper.targets import Target
from ragcaliper.text import declines

Origin = Literal["inherited", "fresh", "unstable", "unknown"]

BREAKING = (
    "contradiction_rate",
    "scripted_consistency",
    "knowledge_retention",
    "reference_resolution",
    "mention_recall",
    "ref_recall",
    "topic_coherence",
    "faithfulness",
    "answer_correctness",
)
"""A poor score in one of these makes a turn bad."""


@dataclass(frozen=True)
class Ablation:
    origin: Origin
    """unstable: it was sound with nothing dropped. unknown: the application or the judge failed."""
    cured_by: list[int] = field(default_factory=list)
    """The exchanges without which the reply is sound, each named by the turn of its reply."""


@dataclass(frozen=True)
class Replay:
    """A scored conversation, read again from the start."""

    session: str
    cases: Sequence[Case]
    faults: Mapping[int, Mapping[str, str]]
    """Each bad turn, in order, with the reason under each metric that it failed."""
    steps: Sequence[Step]

    @property
    def first_bad_turn(self) -> int | None:
        return next(iter(self.faults), None)

    @cached_property
    def blamed(self) -> Case | None:
        return next((case for case in self.cases if turn_of(case.sample) == self.first_bad_turn), None)

    @property
    def incomplete(self) -> bool:
        """Some score failed, so a turn may be bad without showing it."""
        return any(score.status == "failed" for case in self.cases for score in case.scores.values())

    @property
    def first_wrong_step(self) -> int | None:
        """From 1."""
        return next((at for at, step in enumerate(self.steps, 1) if step.verdict in WRONG), None)

    def to_dict(self) -> dict[str, Any]:
        def found(name: str) -> list[Any]:
            return [each for case in self.cases for each in case.findings.get(name, ())]

        judged = [score.value for case in self.cases if (score := case.scores.get("contradiction_rate"))]
        known = [value for value in judged if value is not None]
        causes = self.blamed.findings if self.blamed else {}
        return {
            "session_id": self.session,
            "replies": len(self.cases),
            "incomplete": self.incomplete,
            "contradiction_rate": fmean(known) if known else None,
            "contradictions": found("contradictions"),
            "forgotten": found("forgotten"),
            "first_bad_turn": self.first_bad_turn,
            "faults": {str(turn): dict(reasons) for turn, reasons in self.faults.items()},
            "ablation": causes.get("ablation"),
            "attention": causes.get("attention"),
            "steps": [{**step.call, "verdict": step.verdict} for step in self.steps],
            "first_wrong_step": self.first_wrong_step,
        }


def replays(run: Run) -> Iterator[Replay]:
    for session, group in groupby(run.cases(range(run.info.samples)), lambda case: case.sample.session):
        cases = list(group)
        last = cases[-1].sample
        steps = [] if last.target_error else steps_of(last)
        faults = {turn_of(case.sample): _faults(case.scores, run.info.metrics) for case in cases}
        for step in (each for each in steps if each.verdict in WRONG):
            turn = turn_of(last) if step.verdict == "missing" else step.call["turn"] or turn_of(last)
            faults[turn].setdefault(step.call["name"], step_in_words(step.verdict))
        if (done := cases[-1].scores.get("task_completion")) and done.value == 0:
            faults[turn_of(last)]["task_completion"] = done.reason or ""
        yield Replay(session or "", cases, {turn: found for turn, found in faults.items() if found}, steps)


def exchanges(history: Sequence[Message]) -> dict[int, range]:
    """The messages of each earlier exchange, under the turn of its reply."""
    found, start = {}, None
    for at, message in enumerate(history):
        if message["role"] == "user" and start is None:
            start = at
        elif message["role"] == "assistant" and start is not None:
            found[at + 1], start = range(start, at + 1), None
    return found


async def ablate(turn: Sample, target: Target, scorer: Scorer, settings: ConversationSettings) -> Ablation:
    """Ask again with each earlier exchange left out, and once with none.

    Each new reply is judged beside the whole history, or dropping a turn would cure any clash with it.
    """
    history = list(turn.history or ())

    async def is_sound(name: int, dropped: range) -> bool | None:
        kept = [message for at, message in enumerate(history) if at not in dropped]
        without = replace(turn, history=kept, session=f"{turn.session}-without-{name}")
        again = replace(await _ask_afresh(without, target, settings), history=history, session=turn.session)
        (judged,) = Conversation(turn.session or "", [again]).samples(settings)
        row = (await scorer.score(frame_of([judged])))["scores"].row(0, named=True)
        scores = {metric: Score(**score) for metric, score in row.items()}
        if any(score.status == "failed" for score in scores.values()):
            return None
        return not (_faults(scores, scorer.describe()) or declines(again.answer or ""))

    if (control := await is_sound(0, range(0))) is not False:
        return Ablation("unstable" if control else "unknown")
    found = {name: await is_sound(name, dropped) for name, dropped in exchanges(history).items()}
    cured_by = [name for name, sound in found.items() if sound]
    return Ablation("inherited" if cured_by else "unknown" if None in found.values() else "fresh", cured_by)


async def _ask_afresh(turn: Sample, target: Target, settings: ConversationSettings) -> Sample:
    if not settings.stateful:
        return await answered(turn, target)
    earlier = [Sample(question=each["content"]) for each in turn.history or () if each["role"] == "user"]
    script = Conversation(turn.session or "", [*earlier, replace(turn, history=None)], Sample(user=turn.user))
    return (await play(script, target))[-1]


def _faults(scores: Mapping[str, Score], metrics: Mapping[str, MetricInfo]) -> dict[str, str]:
    scored = (name for name in BREAKING if name in scores)
    poor = (name for name in scored if tone_of(scores[name].value, metrics[name]) == "poor")
    return {name: scores[name].reason or "" for name in poor}
