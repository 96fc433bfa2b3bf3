"""What changed from one run to another."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from ragcaliper.results.info import Label, RunInfo
from ragcaliper.results.run import Case

Verdict = Literal["better", "worse", "inconclusive"]

ADVISORY = frozenset({"context_utilization"})
"""It rises whenever fewer passages are retrieved, even too few, so by default it settles nothing."""

_MOST_IDS = 100


@dataclass(frozen=True, kw_only=True)
class MetricChange:
    """New minus base, over the samples that both runs scored. None where there is no such sample."""

    base: float | None = None
    new: float | None = None
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    """Corrected for the number of metrics and of runs. The 95% interval is not."""
    verdict: Verdict = "inconclusive"
    pairs: int = 0
    lost: int = 0
    """Samples that the base scored, and the new run skipped or failed."""
    detectable: float | None = None
    """The smallest change that these samples show four times in five."""
    sought: float | None = None
    samples_needed: int | None = None
    """To show a change of `sought`: the one seen, or 2 points if that is more."""


@dataclass(frozen=True, kw_only=True)
class SliceChange:
    """A slice, by the metric that moved most in it. `p` is corrected for the number of slices too."""

    tag: str
    value: str | None
    metric: str
    pairs: int
    base: float
    new: float
    difference: float
    p: float
    verdict: Verdict


@dataclass(frozen=True, kw_only=True)
class Regression:
    """One sample that got worse. A baseline file holds no text, and so gives no `base` case."""

    scores: dict[str, tuple[float | None, float | None]]
    base: Case | None
    new: Case

    def to_dict(self) -> dict[str, Any]:
        sample = self.new.sample
        answers = {"base_answer": self.base.sample.answer if self.base else None, "new_answer": sample.answer}
        return {"id": sample.id, "question": sample.question, **answers, "scores": self.scores}


@dataclass(frozen=True, kw_only=True)
class Overlap:
    """How the samples of two runs pair up. The lists hold the ids of those that are left out."""

    paired: int
    only_in_base: list[str]
    only_in_new: list[str]
    gold_changed: list[str]

    def to_dict(self) -> dict[str, Any]:
        left_out = {name: getattr(self, name) for name in ("only_in_base", "only_in_new", "gold_changed")}
        counts = {name: len(ids) for name, ids in left_out.items()}
        return {"paired": self.paired, **counts, "ids": {n: ids[:_MOST_IDS] for n, ids in left_out.items()}}


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison:
    base: RunInfo
    new: RunInfo
    metrics: dict[str, MetricChange]
    samples: Overlap
    clusters: int | None
    """How many users or conversations the paired samples come from, if any share one."""
    settings: dict[str, tuple[Label | None, Label | None]]
    """Those that differ."""
    slices: list[SliceChange]
    regressions: list[Regression]
    notes: list[str]

    @property
    def verdict(self) -> Verdict | Literal["mixed"]:
        deciding = self.metrics.keys() - ADVISORY or self.metrics.keys()
        found = {self.metrics[name].verdict for name in deciding} - {"inconclusive"}
        found |= {change.verdict for change in self.slices} & {"worse"}
        return "mixed" if len(found) > 1 else next(iter(found), "inconclusive")

    def to_dict(self) -> dict[str, Any]:
        """As `--json` prints it."""
        return {
            "base": self.base.id,
            "new": self.new.id,
            "verdict": self.verdict,
            "metrics": {name: asdict(change) for name, change in self.metrics.items()},
            "samples": self.samples.to_dict(),
            "clusters": self.clusters,
            "settings": self.settings,
            "slices": [asdict(change) for change in self.slices],
            "regressions": [each.to_dict() for each in self.regressions],
            "notes": self.notes,
        }

    def __repr__(self) -> str:
        moved = "".join(
            f", {name} {change.difference:+.3f}"
            for name, change in self.metrics.items()
            if change.verdict != "inconclusive"
        )
        return f"<Comparison {self.base.title} to {self.new.title}: {self.verdict}{moved}>"
