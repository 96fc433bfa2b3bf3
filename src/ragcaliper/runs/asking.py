"""Getting the application's answers, each stored as it arrives."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import polars as pl

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.results.info import RunInfo
from ragcaliper.runs.scoring import for_each
from ragcaliper.samples.reader import frame_of
from ragcaliper.samples.sample import OUTPUT_FIELDS, Sample, iter_samples
from ragcaliper.store import Store

if TYPE_CHECKING:
    from ragcaliper.targets import Target

Answers = dict[int, dict[str, Any]]
"""The output fields of each row, by its position."""


def answers_to_resume(store: Store, earlier: RunInfo, info: RunInfo) -> Answers:
    """What the application has already answered in `earlier`, which must have asked it the same questions."""
    if (earlier.target, earlier.data_version) != (info.target, info.data_version) or not info.target:
        raise InputError(
            tr(
                f"--resume needs the file and the --target of run {earlier.title}, both unchanged.",
                f"--resume 要求文件和 --target 都与评测 {earlier.title} 完全相同。",
            )
        )
    if earlier.status == "finished" and not store.run(earlier.id).summary.failed:
        raise InputError(
            tr(
                f"Run {earlier.title} is complete. `ragcaliper rejudge` scores its answers again.",
                f"评测 {earlier.title} 已经完成。如需重新打分，请用 `ragcaliper rejudge`。",
            )
        )
    return store.answers(earlier.id)


async def ask_all(
    target: "Target",
    samples: pl.DataFrame,
    answers: Answers,
    keep: Callable[[Answers], None],
    advance: Callable[[int], None],
) -> pl.DataFrame:
    """The samples with the application's output. Only rows that `answers` lacks are asked."""

    async def ask(row: tuple[int, Sample]) -> None:
        position, sample = row
        if position not in answers:
            reply = await target.ask(sample)
            given = ((name, getattr(reply, name)) for name in OUTPUT_FIELDS)
            answers[position] = {name: value for name, value in given if value is not None}
            if reply.target_error is None:
                keep({position: answers[position]})
        advance(1)

    await for_each(enumerate(iter_samples(samples)), ask, target.width)
    output = frame_of([replace(Sample(), **answers[position]) for position in range(samples.height)])
    produced = output.select(name for name in OUTPUT_FIELDS if name in output.columns)
    return samples.drop(OUTPUT_FIELDS, strict=False).hstack(produced)
