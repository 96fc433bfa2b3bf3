"""Getting the application's answers, each stored as it arrives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.results.info import RunInfo
from ragcaliper.results.run import Run
from ragcaliper.runs.gathering import Gathering, stretches
from ragcaliper.runs.scoring import for_each
from ragcaliper.samples.reader import Dataset, frame_of
from ragcaliper.samples.sample import OUTPUT_FIELDS, Sample, iter_samples
from ragcaliper.store import Store

if TYPE_CHECKING:
    from ragcaliper.targets import Target

_AT_ONCE = 10_000


@dataclass(frozen=True)
class Answers:
    """A run's answers in the store, by position. They are what `--resume` need not ask again."""

    store: Store
    run: RunInfo

    def at(self, positions: range) -> dict[int, dict[str, Any]]:
        return self.store.answers(self.run.id, positions)

    def keep(self, position: int, answer: dict[str, Any]) -> None:
        self.store.add_answers(self.run.id, {position: answer})

    def take_over(self, earlier: RunInfo) -> None:
        """All are copied at the start, so that this run can be resumed in its turn."""
        for start in range(0, self.run.samples, _AT_ONCE):
            self.store.add_answers(
                self.run.id, self.store.answers(earlier.id, range(start, start + _AT_ONCE))
            )


def check_resumable(run: Run, info: RunInfo) -> None:
    """The earlier run must have asked the same application the same questions, and lack some score."""
    earlier = run.info
    if (earlier.target, earlier.data_version) != (info.target, info.data_version) or not info.target:
        raise InputError(
            tr(
                f"--resume needs the file and the --target of run {earlier.title}, both unchanged.",
                f"--resume 要求文件和 --target 都与评测 {earlier.title} 完全相同。",
            )
        )
    if earlier.status == "finished" and not run.summary.failed:
        raise InputError(
            tr(
                f"Run {earlier.title} is complete. `ragcaliper rejudge` scores its answers again.",
                f"评测 {earlier.title} 已经完成。如需重新打分，请用 `ragcaliper rejudge`。",
            )
        )


async def ask_all(
    target: "Target", dataset: Dataset, kept: Answers, advance: Callable[[int], None]
) -> Dataset:
    """The samples with the application's output. Only rows that have no answer `kept` are asked."""

    async def answered(positions: range, samples: pl.DataFrame) -> pl.DataFrame:
        answers = kept.at(positions)

        async def ask(row: tuple[int, Sample]) -> None:
            position, sample = row
            if position not in answers:
                reply = await target.ask(sample)
                given = ((name, getattr(reply, name)) for name in OUTPUT_FIELDS)
                answers[position] = {name: value for name, value in given if value is not None}
                if reply.target_error is None:
                    kept.keep(position, answers[position])
            advance(1)

        await for_each(zip(positions, iter_samples(samples), strict=True), ask, target.width)
        output = frame_of(Sample(**answers[position]) for position in positions)
        return samples.drop(OUTPUT_FIELDS, strict=False).hstack(output.drop("id"))

    gathering = Gathering()
    for stretch in stretches(dataset, _AT_ONCE):
        gathering.add(await answered(*stretch))
    return gathering.into(dataset)
