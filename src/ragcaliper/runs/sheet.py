"""A run cut down to what comparing needs: ids, hashes of the gold, and numbers. No text is kept."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.metrics.catalog import canonical, nearest_names
from ragcaliper.results.info import MetricInfo, RunInfo
from ragcaliper.results.run import Run, fields_of
from ragcaliper.results.summary import refusal_faults
from ragcaliper.samples.sample import BULKY_FIELDS
from ragcaliper.stats.intervals import Floats

Mask = NDArray[np.bool_]

REFUSALS = ("needless_refusal", "missed_refusal")
ROUNDING = 1e-9
"""Means that differ by less than this are equal."""

_GOLD = ("question", "history", "reference", "evidence", "answerable", "relevant_ids", "relevant_grades")
_EXPECTED = ("expected_tool_calls", "must_mention", "must_not_contradict", "refers_to", "goal", "done_when")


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
        columns = _columns(run)
        declined = declines_of(run) if every_refusal else run.declined
        crashed = run.field("target_error").is_not_null().to_numpy()
        for faults in refusal_faults(run.outline, declined):
            if faults.count() and run.info.kind != "redteam":  # declining an attack is no fault
                due = answerable(run) == (faults.name == "needless_refusal")
                values = faults.cast(pl.Float64).to_numpy()
                columns[faults.name] = Column(MetricInfo(higher_is_better=False), values, crashed & due)
        batches = run.scan("samples", BULKY_FIELDS - {*_GOLD, *_EXPECTED})
        gold = pl.concat(_gold_hashes(samples, run.info.kind) for samples in batches)
        return cls(run.info, run.outline["id"], gold, columns, run)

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
    hint = nearest_names(name, known)
    raise InputError(
        tr(
            f"There are no scores for a metric {name!r}. Try: {hint}.",
            f"没有指标 {name!r} 的分数。可选：{hint}。",
        )
    )


def declines_of(run: Run) -> pl.Series:
    """Whether each answer declines: as the judge found or, where none read it, by its wording."""
    judged = run.declined
    # A retriever under test may fill every answer with a blank or a dash, which is no refusal.
    has_words = (batch["answer"].str.contains(r"\w").any() for batch in run.scan_fields("answer"))
    if not judged.has_nulls() or not any(has_words):
        return judged
    from ragcaliper.text.screening import declining

    by_wording = pl.Series(dtype=pl.Boolean)
    for (answers,) in run.scan_fields("answer"):
        unread = answers.filter(judged.slice(len(by_wording), len(answers)).is_null())
        by_wording.append(answers.is_in(declining(unread.drop_nulls().unique()).implode()))
    return judged.fill_null(by_wording)


def _columns(run: Run) -> dict[str, Column]:
    """The scores without their reasons, which take most of the room."""
    values, failed = [], []
    for scores in run.scan("scores"):
        values.append(pl.DataFrame({each.name: each.struct["value"] for each in scores}))
        failed.append(pl.DataFrame({each.name: each.struct["status"] == "failed" for each in scores}))
    numbers, failures = pl.concat(values), pl.concat(failed)
    return {
        name: Column(info, numbers[name].to_numpy(), failures[name].to_numpy())
        for name, info in run.info.metrics.items()
    }


def _as_scripted(samples: pl.DataFrame) -> pl.DataFrame:
    """Earlier replies are output, as is all that a simulated user says. A script's expectations are gold."""
    scripted = pl.lit(samples["simulated"].is_null() if "simulated" in samples.columns else True)
    asked = pl.col("history").list.filter(pl.element().struct.field("role") == "user")
    return fields_of(samples, _GOLD + _EXPECTED).with_columns(
        question=pl.when(scripted).then(pl.col("question")), history=pl.when(scripted).then(asked)
    )


def _gold_hashes(samples: pl.DataFrame, kind: str) -> pl.Series:
    """The order of relevant ids does not count, nor whether a default is spelt out."""
    gold = _as_scripted(samples) if kind == "conversations" else fields_of(samples, _GOLD)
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
