"""Metrics across runs."""

from dataclasses import asdict, dataclass
from typing import Any

from ragcaliper.results.info import RunInfo


@dataclass(frozen=True, kw_only=True)
class Point:
    mean: float
    low: float | None
    high: float | None
    scored: int
    failed: int
    new_ruler: bool
    """It was judged differently from the point before, and cannot be compared with it."""
    new_data: bool
    """The application was asked from another gold set than for the point before."""

    @property
    def breaks(self) -> bool:
        return self.new_ruler or self.new_data


@dataclass(frozen=True)
class Trend:
    runs: list[RunInfo]
    """The oldest first."""
    metrics: dict[str, list[Point | None]]
    """One entry for each run; None where it has no score."""

    def to_dict(self) -> dict[str, Any]:
        """As `--json` prints it."""
        shown = {"id", "name", "created", "commit", "labels", "samples", "data_version"}
        return {
            "runs": [info.model_dump(mode="json", include=shown) for info in self.runs],
            "metrics": {name: [p and asdict(p) for p in points] for name, points in self.metrics.items()},
        }
