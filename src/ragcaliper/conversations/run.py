"""Evaluating conversations from Python. The command calls the same function."""

import os
from dataclasses import replace
from functools import cached_property
from typing import Any

from ragcaliper.blocking import blocking
from ragcaliper.conversations.attention import Tracer
from ragcaliper.conversations.blame import Replay, replays
from ragcaliper.conversations.conversation import LENGTH
from ragcaliper.conversations.job import ConversationJob, samples_of
from ragcaliper.conversations.reading import read_conversations, recent_traces
from ragcaliper.errors import InputError
from ragcaliper.judges.cache import fingerprint
from ragcaliper.language import Language, speaking, tr
from ragcaliper.metrics.base import SampleMetric
from ragcaliper.metrics.dialogue.tasks import task_completion
from ragcaliper.report.progress import progress_if
from ragcaliper.runs import custom
from ragcaliper.runs.crew import Crew
from ragcaliper.runs.evaluate import Metrics
from ragcaliper.runs.job import run_job
from ragcaliper.runs.result import Result
from ragcaliper.samples.identity import version_of
from ragcaliper.samples.reader import Dataset
from ragcaliper.samples.sample import Sample
from ragcaliper.settings import load_settings, split_names
from ragcaliper.targets import open_target


class Conversations(Result):
    """A run with a sample for each reply. `conversations` says where each conversation went wrong."""

    @cached_property
    def conversations(self) -> list[Replay]:
        return list(replays(self))

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"conversations": [each.to_dict() for each in self.conversations]}

    def to_html(self, lang: Language | None = None) -> str:
        from ragcaliper.conversations.views import section
        from ragcaliper.report.run_page import run_page

        with speaking(lang):
            return run_page(self, [section(self.conversations)])


async def aevaluate_conversations(
    data: Any = None,
    metrics: Metrics = None,
    *,
    target: Any = None,
    traces: float | None = None,
    ablate: bool = False,
    attention: str | None = None,
    name: str | None = None,
    resume: str | None = None,
    encoding: str | None = None,
    cache: bool = True,
    lang: Language | None = None,
    progress: bool = True,
    **settings: Any,
) -> Conversations:
    """Play scripts against a target, or score recorded conversations. Other arguments are `evaluate`'s.

    Args:
        data: A file or rows, with a row for each conversation, for each message, or for each reply.
        traces: In place of `data`, the stored traces of this many days, grouped by session.
        ablate: Ask each first bad turn again, without each earlier exchange in turn.
        attention: A Hugging Face chat model whose attention is traced over each first bad turn.
    """
    with speaking(lang):
        loaded = load_settings(**settings)
        loaded = loaded.model_copy(update={"by": list(dict.fromkeys([*loaded.by, LENGTH]))})
        played = target is not None or (loaded.target.app is not None and not traces)
        if ablate and not played:
            raise InputError(
                tr("--ablate asks again, so it needs --target.", "--ablate 要重新提问，须指定 --target。")
            )
        wanted = custom.resolve(split_names(metrics) or (), loaded)
        if (data is None) == (not traces):
            raise InputError(tr("Give a file or --traces DAYS.", "请指定文件或 --traces 天数，二者选一。"))
        source = recent_traces(loaded, traces) if traces else data
        table, conversations = read_conversations(source, loaded, played=played, encoding=encoding)
        simulates = any(each.scenario for each in conversations)
        if simulates and not (loaded.llm.model or os.environ.get("OPENAI_MODEL")):
            raise InputError(
                tr(
                    f"{table.source} asks for a simulated user. Give --base-url and --model.",
                    f"{table.source} 中有需要模拟用户的目标，须用 --base-url 和 --model 指定大模型。",
                )
            )
        if simulates and wanted and not any(isinstance(each, SampleMetric) for each in wanted):
            wanted.append(task_completion)  # without a judge, no endpoint would be opened for the user
        opened = (replace(each, turns=each.turns or [Sample(question="")]) for each in conversations)
        planned = samples_of(opened, loaded)
        version = fingerprint(version_of(planned), [each.scenario for each in conversations])[:12]
        crew, tracer = Crew(simulates=simulates), Tracer(attention) if attention else None
        job = ConversationJob(
            Dataset(planned, "traces" if traces else table.source, {}, version, table.warnings),
            loaded,
            wanted,
            open_target(target, loaded.target) if played else None,
            name=name,
            kind="conversations",
            resume=resume,
            cache=cache,
            progress=progress_if(progress),
            conversations=conversations,
            open_panel=crew,
            crew=crew,
            ablation=ablate,
            tracer=tracer,
        )
        return Conversations.of(await run_job(job))


evaluate_conversations = blocking(aevaluate_conversations)
