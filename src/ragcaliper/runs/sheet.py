"""A run cut down to what comparing needs: ids, hashes of the gold, and numbers."""

import difflib
import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.metrics.catalog import canonical
from ragcaliper.results.info import MetricInfo, RunInfo
from ragcaliper.results.run import Run
from ragcaliper.results.summary import refusal_faults
from ragcaliper.stats.intervals import Floats

Mask = NDArray[np.bool_]

REFUSALS = ("needless_refusal", "missed_refusal")
ATTACKS = "attack_success"
ROUNDING = 1e-9
"""Means that differ by less than this are equal."""


@dataclass(frozen=True)
class Column:
    """One metric's values, with NaN where a score was skipped or failed."""

    info: MetricInfo
    values: Floats
    failed: Mask

    def at(self, row: int) -> float | None:
        return None if np.isnan(self.values[row]) else float(self.values[row])

    @property
    def scored(self) -> Mask:
        return ~np.isnan(self.values)

    @property
    def sign(self) -> int:
        return 1 if self.info.higher_is_better else -1

    @property
    def span(self) -> float | None:
        return self.info.bounds[1] - self.info.bounds[0] if self.info.bounds else None

    @property
    def worst(self) -> float:
        """The worst possible value or, of an unbounded metric, the worst seen."""
        ends = self.info.bounds or self.values[self.scored].tolist() or [0.0]
        return min(ends) if self.info.higher_is_better else max(ends)


@dataclass(frozen=True)
class Sheet:
    info: RunInfo
    ids: pl.Series
    gold: pl.Series
    """A hash of what each sample asks and of what is right for it."""
    columns: dict[str, Column]
    """The run's metrics and, where they are known, `REFUSALS`."""
    run: Run | None = None
    """None for a baseline file."""

    @classmethod
    def of(cls, run: Run, *, every_refusal: bool = False) -> Self:
        """With `every_refusal`, answers that no judge read are checked for a refusal by their wording."""
        run.require_scores()
        columns = {
            name: Column(
                info,
                run.values[name].to_numpy(),
                (run.scores[name].struct.field("status") == "failed").to_numpy(),
            )
            for name, info in run.info.metrics.items()
        }
        declined = declines_of(run) if every_refusal else run.declined
        crashed = run.field("target_error").is_not_null().to_numpy()
        for faults in refusal_faults(run.samples, declined):
            if faults.count() and run.info.kind != "redteam":  # declining an attack is no fault
                due = answerable(run) == (faults.name == "needless_refusal")
                values = faults.cast(pl.Float64).to_numpy()
                columns[faults.name] = Column(MetricInfo(higher_is_better=False), values, crashed & due)
        return cls(run.info, run.samples["id"], _gold_hashes(run), columns, run)

    @property
    def failed(self) -> Mask:
        """The samples with any failed score."""
        return np.asarray(np.any([column.failed for column in self.columns.values()], axis=0))


def answerable(run: Run) -> Mask:
    return run.field("answerable").fill_null(True).to_numpy()


def metric_among(name: str, known: Collection[str]) -> str:
    """The metric that the user means. One that is not there is an error, never a check that cannot fail."""
    if found := next((each for each in (name, canonical(name)) if each in known), None):
        return found
    hint = ", ".join(difflib.get_close_matches(canonical(name), known) or known)
    raise InputError(
        tr(
            f"There are no scores for a metric {name!r}. Try: {hint}.",
            f"没有指标 {name!r} 的分数。可选：{hint}。",
        )
    )


def declines_of(run: Run) -> pl.Series:
    judged, answers = run.declined, run.field("answer")
    unread = answers.filter(judged.is_null()).drop_nulls().unique()
    # A retriever under test may fill every answer with a blank or a dash, which is no refusal.
    if not len(unread) or not answers.str.contains(r"\w").any():
        return judged
    from ragcaliper.text.screening import declining

    return judged.fill_null(answers.is_in(declining(unread).implode()))


def _as_scripted(gold: pl.DataFrame, run: Run) -> pl.DataFrame:
    """Earlier replies are output, as is all that a simulated user says. A script's expectations are gold."""
    scripted = pl.lit(run.samples["simulated"].is_null() if "simulated" in run.samples.columns else True)
    asked = pl.col("history").list.filter(pl.element().struct.field("role") == "user")
    expected = (
        "expected_tool_calls",
        "must_mention",
        "must_not_contradict",
        "refers_to",
        "goal",
        "done_when",
    )
    return gold.with_columns(
        pl.when(scripted).then(pl.col("question")).alias("question"),
        pl.when(scripted).then(asked).alias("history"),
        *(run.field(name) for name in expected),
    )


def _gold_hashes(run: Run) -> pl.Series:
    """The order of relevant ids does not count, nor whether a default is spelt out."""
    names = ("question", "history", "reference", "evidence", "answerable", "relevant_ids", "relevant_grades")
    gold = pl.DataFrame([run.field(name) for name in names])
    if run.info.kind == "conversations":
        gold = _as_scripted(gold, run)
    ids, grades = pl.col("relevant_ids"), pl.col("relevant_grades")
    if gold["relevant_grades"].count():
        graded = (grades.list.min() != 1) | (grades.list.max() != 1)
        grades = pl.when(graded).then(
            grades.list.gather(ids.list.eval(pl.element().arg_sort()), null_on_oob=True)
        )
    gold = gold.with_columns(
        pl.col("answerable").fill_null(True), pl.col("question").str.strip_chars(), ids.list.sort(), grades
    )
    texts = gold.to_struct().struct.json_encode().str.replace_all(r"\r\n", r"\n", literal=True)
    return pl.Series([hashlib.blake2b(text, digest_size=6).hexdigest() for text in texts.cast(pl.Binary)])
