"""What a queue is drawn from, or a check is made on: a run, a file of samples, or the traffic."""

from datetime import timedelta
from pathlib import Path
from typing import Any

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.results.info import RunInfo
from ragcaliper.results.run import Run
from ragcaliper.review.queue import Queue, now, queues_in
from ragcaliper.samples.identity import version_of
from ragcaliper.samples.reader import read_samples
from ragcaliper.samples.sample import BULKY_FIELDS
from ragcaliper.samples.tables import SUFFIXES
from ragcaliper.settings import Settings
from ragcaliper.store import Store
from ragcaliper.store.traffic import Filter, Traffic

Source = Any
"""A run, a run's id or name, the word `traffic`, or samples in any form that `evaluate` takes."""

_TEXTS = frozenset(["id", "question", "answer", "contexts", "reference"])


def run_from(source: Source, store: Store, settings: Settings, *, gold: bool = False, days: float = 7) -> Run:
    """Samples that are not a run become one without scores. In a `gold` file, an answer is the reference."""
    if isinstance(source, Run):
        return source
    if isinstance(source, str) and source == "traffic":
        run = Traffic(store).run(Filter(since=now() - timedelta(days=min(max(days, 0), 10_000))))
        run.info.name = source
        return run
    if isinstance(source, str) and not (source.lower().endswith(SUFFIXES) or Path(source).is_file()):
        return store.run(source)
    dataset = read_samples(source, columns=settings.columns, with_target=gold)
    info = RunInfo(name=dataset.source, samples=dataset.samples.height)
    return Run(info, {"samples": dataset.samples}.get)


def texts_version(run: Run) -> str:
    """Equal for runs that judged the same answers, so that labels serve them all."""
    stretches = run.scan("samples", BULKY_FIELDS - _TEXTS)
    return version_of(each.select(_TEXTS.intersection(each.columns)) for each in stretches)


def queues_on(run: Run, store: Store) -> list[Queue]:
    """Those that were drawn from the same answers, newest first."""
    queues = queues_in(store)
    version = texts_version(run) if queues else None
    return [each for each in queues if each.plan.draw.version == version]


def within(option: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise InputError(
            tr(f"{option} is from {least:,} to {most:,}.", f"{option} 应在 {least:,} 到 {most:,} 之间。")
        )
