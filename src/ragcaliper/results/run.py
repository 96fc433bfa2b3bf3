"""A run: samples, their scores, and what produced them."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import polars as pl

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.results.info import RunInfo
from ragcaliper.results.summary import Summary, summarize
from ragcaliper.samples.sample import BULKY_FIELDS, FIELDS, Sample, iter_samples, tag_names
from ragcaliper.samples.score import Score, score_column

Part = Literal["samples", "scores", "findings"]
PARTS: tuple[Part, ...] = ("samples", "scores", "findings")

FINDINGS = pl.Schema({"declined": pl.Boolean, "details": pl.String})
"""`declined` is null where the answer was not judged. `details` is JSON: each finding under its name."""

MOST_SLICES = 1_000
_SLICING_FIELDS = ("answerable", "session", "user")


@dataclass(frozen=True)
class Case:
    """One row of a run."""

    position: int
    sample: Sample
    scores: dict[str, Score]
    findings: dict[str, Any]
    """`answer` and `reference` (groundings in the contexts), `match`, `relevance` and others, as JSON."""


class Stored(ABC):
    """The parts of a run, in batches that need not all be in memory."""

    @abstractmethod
    def batches(self, part: Part, without: Collection[str] = ()) -> Iterator[pl.DataFrame]: ...

    @abstractmethod
    def rows(self, part: Part, positions: Sequence[int]) -> pl.DataFrame: ...

    def __call__(self, part: Part, without: Collection[str] = ()) -> pl.DataFrame | None:
        frames = list(self.batches(part, without))
        return pl.concat(frames) if frames else None


class Run:
    """`samples`, `scores` and `findings` have one row for each sample, in input order, and load when read."""

    def __init__(
        self, info: RunInfo, load: Callable[[Part], pl.DataFrame | None], summary: Summary | None = None
    ) -> None:
        self.info = info
        self.load = load
        self._summary = summary

    @classmethod
    def of(cls, run: "Run") -> Self:
        """The same run as this kind of result."""
        return cls(run.info, run.load, run._summary)

    @cached_property
    def samples(self) -> pl.DataFrame:
        samples = self.load("samples")
        return pl.DataFrame(schema={"id": pl.String}) if samples is None else samples

    @cached_property
    def scores(self) -> pl.DataFrame:
        """A column of `SCORE` for each metric."""
        lost = Score.failed(tr("the run stopped before this sample", "评测在处理到此样本之前已停止"))
        return self._filled(
            "scores", pl.DataFrame([score_column(name, [lost]) for name in self.info.metrics])
        )

    @cached_property
    def findings(self) -> pl.DataFrame:
        return self._filled("findings", FINDINGS.to_frame().clear(1))

    @cached_property
    def outline(self) -> pl.DataFrame:
        """The samples without their texts and lists."""
        return self._without("samples", BULKY_FIELDS)

    @cached_property
    def declined(self) -> pl.Series:
        return self._without("findings", {"details"})["declined"]

    def field(self, name: str) -> pl.Series:
        """A field of every sample, also where no sample has it."""
        return fields_of(self.samples if name in BULKY_FIELDS else self.outline, [name])[name]

    def scan(self, part: Part, without: Collection[str] = ()) -> Iterator[pl.DataFrame]:
        """A part in consecutive stretches. Those of a stored run are read one at a time, and not kept."""
        if stored := self._stored(part):
            yield from stored.batches(part, without)
        else:
            yield getattr(self, part).drop(without, strict=False)

    def scan_fields(self, *names: str) -> Iterator[pl.DataFrame]:
        """Likewise these fields of the samples, without reading their other texts."""
        return (fields_of(samples, names) for samples in self.scan("samples", BULKY_FIELDS - {*names}))

    def require_scores(self) -> None:
        if not self.info.metrics:
            raise InputError(
                tr(
                    f"Run {self.info.title} stopped before anything was scored. Continue it with --resume.",
                    f"评测 {self.info.title} 在打分之前已停止，请用 --resume 继续。",
                )
            )

    def batches(self) -> Iterator["Run"]:
        """The run in consecutive stretches, of which only one is in memory at a time."""
        if not ((stored := self._stored("samples")) and self._stored("findings")):
            yield self
            return
        position = 0
        for samples in stored.batches("samples"):
            rows = range(position, position + samples.height)
            scores = self.scores.slice(position, len(rows))
            parts = {"samples": samples, "scores": scores, "findings": stored.rows("findings", rows)}
            yield Run(self.info.model_copy(update={"samples": len(rows)}), parts.get)
            position = rows.stop

    @cached_property
    def values(self) -> pl.DataFrame:
        """A column of numbers for each metric, null where it was skipped or failed."""
        return pl.DataFrame([column.struct.field("value").alias(column.name) for column in self.scores])

    @property
    def summary(self) -> Summary:
        if self._summary is None:
            self._summary = summarize(self.info.metrics, self.outline, self.scores, self.declined)
        return self._summary

    def slices(self, tag: str) -> dict[str | None, Summary]:
        """A summary for each value of a tag, the largest slice first. None stands for the untagged rows."""
        column = slicing_column(self.outline, tag)
        groups = (
            pl.DataFrame({"value": column.cast(pl.String)})
            .with_row_index("rows")
            .group_by("value")
            .agg("rows")
            .sort(pl.col("rows").list.len(), "value", descending=[True, False], nulls_last=True)
        )
        return {
            value: summarize(self.info.metrics, self.outline[rows], self.scores[rows], self.declined[rows])
            for value, rows in zip(groups["value"], groups["rows"], strict=True)
        }

    def cases(self, positions: Sequence[int]) -> Iterator[Case]:
        if not (rows := list(positions)):
            return
        samples, details = iter_samples(self._rows("samples", rows)), self._rows("findings", rows)["details"]
        scored = self._rows("scores", rows) if self.info.metrics else ()
        for at, (position, sample, found) in enumerate(zip(rows, samples, details, strict=True)):
            scores = {column.name: Score(**column[at]) for column in scored}
            yield Case(position, sample, scores, json.loads(found or "{}"))

    def case(self, sample_id: str) -> Case:
        position = self.outline["id"].index_of(sample_id)
        if position is None:
            first = ", ".join(self.outline["id"].head(3))
            raise InputError(
                tr(
                    f"Run {self.info.title} has no sample with the id {sample_id!r}. The first are: {first}.",
                    f"评测 {self.info.title} 中没有 id 为 {sample_id!r} 的样本。前几个 id 是：{first}。",
                )
            )
        return next(self.cases([position]))

    def _stored(self, part: Part) -> Stored | None:
        """Where to read some of a part, if all of it is there and it has not been loaded."""
        whole = self.info.status == "finished" and self.info.samples > 0 and part not in vars(self)
        return self.load if whole and isinstance(self.load, Stored) else None

    def _without(self, part: Part, columns: Collection[str]) -> pl.DataFrame:
        stored = self._stored(part)
        frame = stored(part, columns) if stored else None
        return (getattr(self, part) if frame is None else frame).drop(columns, strict=False)

    def _rows(self, part: Part, positions: Sequence[int]) -> pl.DataFrame:
        stored = self._stored(part)
        return stored.rows(part, positions) if stored else getattr(self, part)[positions]

    def _filled(self, part: Part, filler: pl.DataFrame) -> pl.DataFrame:
        """A stored part, with `filler` in place of each row that was never written."""
        kept = self.load(part)
        if kept is None or not filler.width:
            kept = filler.clear()
        missing = self.info.samples - kept.height
        if not missing or not filler.width:
            return kept
        return pl.concat([kept, filler.select(pl.all().gather(pl.zeros(missing, pl.UInt32)))])


def fields_of(samples: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """These fields, with nulls for one that the samples lack."""
    absent = (pl.lit(None, FIELDS[name]).alias(name) for name in names if name not in samples.columns)
    return samples.with_columns(absent).select(names)


def slicing_column(samples: pl.DataFrame, tag: str) -> pl.Series:
    """The column that `--by` names, in any letter case."""
    choices = tag_names(samples) + [name for name in _SLICING_FIELDS if name in samples.columns]
    name = tag if tag in choices else next((each for each in choices if each.lower() == tag.lower()), None)
    if name is None:
        known = ", ".join(choices) or tr("none", "无")
        raise InputError(
            tr(
                f"There is no column {tag!r} to slice by. Tags: {known}.",
                f"没有可用于分组的列 {tag!r}。现有标签列：{known}。",
            )
        )
    if samples[name].n_unique() > MOST_SLICES:
        raise InputError(
            tr(
                f"Column {name!r} has over {MOST_SLICES:,} different values, too many to slice by.",
                f"列 {name!r} 的取值超过 {MOST_SLICES:,} 种，无法用于分组。",
            )
        )
    return samples[name]
