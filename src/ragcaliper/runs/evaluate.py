"""Evaluating from Python. The commands call these same functions."""

from collections.abc import Sequence
from typing import Any

from ragcaliper.blocking import blocking
from ragcaliper.errors import InputError
from ragcaliper.language import Language, speaking, tr
from ragcaliper.metrics import catalog
from ragcaliper.report.progress import progress_if
from ragcaliper.runs import custom
from ragcaliper.runs.gathering import dataset_of
from ragcaliper.runs.job import Job, run_job
from ragcaliper.runs.result import Result, load_run
from ragcaliper.samples.reader import read_samples
from ragcaliper.samples.tiers import select
from ragcaliper.settings import Settings, load_settings, split_names

Metrics = str | Sequence[custom.Wanted] | None


async def aevaluate(
    data: Any,
    metrics: Metrics = None,
    *,
    target: Any = None,
    name: str | None = None,
    resume: str | None = None,
    encoding: str | None = None,
    cache: bool = True,
    lang: Language | None = None,
    progress: bool = True,
    **settings: Any,
) -> Result:
    """Score samples, store the run and return it.

    Args:
        data: A file, a list of dicts, a dict of columns, a pandas or polars frame, or a Hugging Face dataset.
        metrics: Names, rubrics, or functions of a sample. By default, every metric that the data allows.
        target: The application to ask: a function, a LangChain or LlamaIndex object, or a URL.
        name: A name for the run.
        resume: An earlier run of the same data and target, whose answers are kept.
        encoding: The file's encoding, if it is not detected rightly.
        cache: False makes every judgment afresh, and keeps none.
        lang: The language of reasons and messages. By default, the locale's.
        progress: Whether to show progress on standard error.
        **settings: Any key of `ragcaliper.toml`, such as `judge="llm"`, `by="topic"` or `llm={"model": …}`.

    Raises:
        InputError: The data or a setting cannot be used. A judge or an application that fails does not
            raise: its scores have the status "failed", and `Result.failed` counts them.
    """
    with speaking(lang):
        job = plan(
            data,
            load_settings(**settings),
            metrics,
            target=target,
            encoding=encoding,
            name=name,
            resume=resume,
            cache=cache,
            progress=progress_if(progress),
        )
        return await run_job(job)


async def arejudge(
    run: str,
    metrics: Metrics = None,
    *,
    name: str | None = None,
    cache: bool = True,
    lang: Language | None = None,
    progress: bool = True,
    **settings: Any,
) -> Result:
    """Score a stored run's answers again, as a new run, without calling the application.

    The arguments are those of `evaluate`. By default it computes the metrics that the run has.
    """
    with speaking(lang):
        loaded, earlier = load_settings(**settings), load_run(run, **settings)
        info = earlier.info
        if info.target and not info.metrics:
            raise InputError(
                tr(
                    f"Run {info.title} stopped before all its answers were in. Continue it with --resume.",
                    f"评测 {info.title} 在收齐回答之前已停止，请用 --resume 继续。",
                )
            )
        wanted = custom.resolve(split_names(metrics) or list(info.metrics), loaded)
        crew = None
        if info.kind == "conversations":  # its checks across turns have their own share and judge
            from ragcaliper.runs.crew import Crew

            crew = Crew(simulates=False)
            wanted = [crew.assign(each) for each in wanted]
        job = Job(
            dataset_of(earlier),
            loaded if loaded.by else loaded.model_copy(update={"by": info.by}),
            wanted,
            name=name,
            kind=info.kind,
            origin=info,
            open_panel=crew,
            cache=cache,
            progress=progress_if(progress),
        )
        return await run_job(job)


evaluate = blocking(aevaluate)
rejudge = blocking(arejudge)


def plan(
    data: Any,
    settings: Settings,
    metrics: Metrics = None,
    *,
    target: Any = None,
    encoding: str | None = None,
    **details: Any,
) -> Job:
    """Read and check everything that a run needs, before any work is done. `details` are fields of `Job`."""
    wanted = custom.resolve(split_names(metrics) or settings.metrics, settings)
    own = {each.name for each in wanted}
    with_target = target is not None or settings.target.app is not None
    dataset = read_samples(
        data,
        columns=settings.columns,
        encoding=encoding,
        with_target=with_target,
        stream=True,
        is_metric=lambda name: name in own or catalog.find(name, settings) is not None,
    )
    dataset = select(dataset, settings.tier)
    if not with_target:
        return Job(dataset, settings, wanted, **details)
    from ragcaliper.targets import open_target

    return Job(dataset, settings, wanted, open_target(target, settings.target), **details)
