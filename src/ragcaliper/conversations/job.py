"""A run of conversations. It is an ordinary job that asks in order, and ends by looking for causes."""

import asyncio
import json
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import asdict, dataclass, replace

import polars as pl

from ragcaliper.conversations.attention import Tracer
from ragcaliper.conversations.blame import ablate, exchanges, replays
from ragcaliper.conversations.conversation import Conversation
from ragcaliper.conversations.playing import play
from ragcaliper.errors import JudgmentError
from ragcaliper.language import tr
from ragcaliper.metrics import catalog, citations, correctness, dialogue, generation
from ragcaliper.metrics.base import Metric
from ragcaliper.metrics.dialogue.exchange import turn_of
from ragcaliper.results.run import Case, Run
from ragcaliper.runs.asking import Answers
from ragcaliper.runs.crew import Crew
from ragcaliper.runs.job import Job
from ragcaliper.runs.scoring import Scorer, for_each
from ragcaliper.samples.reader import Dataset, frame_of
from ragcaliper.samples.sample import Sample
from ragcaliper.settings import Settings

_OF_A_TURN = (generation.faithfulness, generation.answer_relevancy, correctness.answer_correctness)
_OF_CITATIONS = (citations.citation_precision, citations.citation_recall)


def samples_of(conversations: Iterable[Conversation], settings: Settings) -> pl.DataFrame:
    return frame_of(sample for each in conversations for sample in each.samples(settings.conversations))


@dataclass(frozen=True, kw_only=True)
class ConversationJob(Job):
    conversations: Sequence[Conversation]
    crew: Crew
    ablation: bool = False
    tracer: Tracer | None = None

    def choose(self, dataset: Dataset, fields: Set[str]) -> list[Metric]:
        cites = citations.in_use(dataset.samples)
        usual = (*_OF_A_TURN, *(_OF_CITATIONS if cites else ()), *dialogue.METRICS)
        possible = [each for each in usual if not each.lacks(fields)]
        chosen = catalog.choose(self.metrics or possible, fields, self.settings)
        return [self.crew.assign(each) for each in chosen]

    async def ask(self, kept: Answers) -> Dataset:
        """A conversation is kept whole or not at all, as an application may forget half of one."""
        assert self.target
        target, most = self.target, self.settings.conversations.max_turns
        advance = self.progress.stage(tr("Talking", "正在对话"), len(self.conversations))
        answers = kept.at(range(len(self.conversations)))

        async def talk(at: int) -> None:
            if at not in answers:
                turns = await play(self.conversations[at], target, self.crew.user, most)
                answers[at] = {"turns": [asdict(turn) for turn in turns]}
                if not turns[-1].target_error:
                    kept.keep(at, answers[at])
            advance(1)

        await for_each(range(len(self.conversations)), talk, target.width)
        played = (
            replace(each, turns=[Sample(**turn) for turn in answers[at]["turns"]])
            for at, each in enumerate(self.conversations)
        )
        return replace(self.dataset, samples=samples_of(played, self.settings))

    async def examine(self, run: Run, scorer: Scorer) -> pl.DataFrame | None:
        """Add `ablation` and `attention` to the findings of each conversation's first bad turn."""
        if not (self.ablation or self.tracer):
            return None
        details, one_model = run.findings["details"].to_list(), asyncio.Lock()
        blamed = [(case, each.faults[turn_of(case.sample)]) for each in replays(run) if (case := each.blamed)]
        blamed = [(case, faults) for case, faults in blamed if exchanges(case.sample.history or ())]
        advance = self.progress.stage(tr("Looking for causes", "正在追查原因"), len(blamed))

        async def examine_one(turn: tuple[Case, Mapping[str, str]]) -> None:
            case, faults = turn
            # One reply cannot complete a task, so that fault would never be cured.
            failed = [each for each in scorer.metrics if each.name in faults.keys() - {"task_completion"}]
            if self.ablation and self.target and failed:
                again = Scorer(failed, scorer.panel)
                found = await ablate(case.sample, self.target, again, self.settings.conversations)
                case.findings["ablation"] = asdict(found)
            if self.tracer:
                try:
                    async with one_model:
                        case.findings["attention"] = await asyncio.to_thread(self.tracer.shares, case.sample)
                except JudgmentError as error:
                    name = case.sample.id
                    warning = tr(f"No attention for {name}: {error}.", f"{name} 无法追踪注意力：{error}。")
                    run.info.warnings.append(warning)
            details[case.position] = json.dumps(case.findings, ensure_ascii=False)
            advance(1)

        await for_each(blamed, examine_one, self.target.width if self.target else 1)
        return run.findings.with_columns(details=pl.Series(details))
