"""What produced a run. It is stored and exported, so it never holds a key, a header or a password."""

import secrets
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, Field

Label = str | bool | int | float


class MetricInfo(BaseModel):
    higher_is_better: bool = True
    bounds: tuple[float, float] | None = (0.0, 1.0)
    reading: tuple[float, float] | None = None
    """The mean is poor beyond the first value and good beyond the second."""
    ruler: dict[str, str] = {}
    """How it was judged. Scores from different rulers are never pooled."""


class RunInfo(BaseModel):
    id: str = Field(default_factory=lambda: f"r{secrets.token_hex(5)}")
    name: str | None = None
    project: str = "default"
    kind: str = "eval"
    """The command that made it."""
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    seconds: float | None = None
    status: Literal["unfinished", "finished"] = "unfinished"
    """An unfinished run is under way or was stopped. The scores that it lacks count as failed."""
    samples: int = 0
    source: str = ""
    data_version: str = ""
    mapping: dict[str, str] = {}
    """The column that each field was read from."""
    target: str | None = None
    origin: str | None = None
    """The run whose answers this one resumes or judges again."""
    commit: str | None = None
    labels: dict[str, Label] = {}
    by: list[str] = []
    metrics: dict[str, MetricInfo] = {}
    usage: dict[str, float] = {}
    warnings: list[str] = []

    @property
    def title(self) -> str:
        return self.name or self.id

    @property
    def ruler(self) -> dict[str, str]:
        """The parts of all its metrics' rulers."""
        return {part: value for each in self.metrics.values() for part, value in each.ruler.items()}
