"""What a gate decided."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from ragcaliper.results.comparison import SliceChange
from ragcaliper.results.info import RunInfo
from ragcaliper.results.run import Case

MOST_CULPRITS = 5


@dataclass(frozen=True, kw_only=True)
class Check:
    kind: Literal["complete", "limit", "case", "baseline"]
    name: str
    passed: bool
    detail: str
    value: float | None = None
    """What was held against `limit`: a mean, a share of samples, or a difference from the baseline."""
    limit: float | None = None
    p: float | None = None
    could_miss: float | None = None
    """A drop under this size goes unnoticed more than one time in five."""
    ids: Sequence[str] = ()
    """The samples most to blame."""


@dataclass(frozen=True, kw_only=True, repr=False)
class GateResult:
    """It is true only if it passed, so `assert gate(...)` does what it seems to."""

    run: RunInfo
    baseline: RunInfo | None
    checks: list[Check]
    slices: list[SliceChange]
    """Those that got worse. They explain a result, and do not decide it."""
    cases: dict[str, Case]
    """The samples that failed checks name, by id."""
    notes: list[str]

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.checks if not check.passed]

    @property
    def passed(self) -> bool:
        return not self.failures

    def to_dict(self) -> dict[str, Any]:
        """As `--json` prints it."""
        return {
            "passed": self.passed,
            "run": self.run.id,
            "baseline": self.baseline.id if self.baseline else None,
            "checks": [asdict(check) for check in self.checks],
            "slices": [asdict(change) for change in self.slices],
            "notes": self.notes,
        }

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        failed = ", ".join(check.name for check in self.failures)
        return f"<Gate on {self.run.title}: {f'failed {failed}' if failed else 'passed'}>"
