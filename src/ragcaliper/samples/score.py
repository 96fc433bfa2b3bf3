"""A score: one metric on one sample, as one object and as a column."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import polars as pl

Status = Literal["scored", "skipped", "failed"]

STATUS = pl.Enum(["scored", "skipped", "failed"])
SCORE = pl.Struct({"value": pl.Float64, "status": STATUS, "reason": pl.String})
"""The type of a column of scores. `value` is null unless `status` is "scored"."""


@dataclass(frozen=True, slots=True)
class Score:
    """A finite value, or no value and the reason."""

    value: float | None
    reason: str | None = None
    status: Status = "scored"

    def __post_init__(self) -> None:
        has_value = self.value is not None and math.isfinite(self.value)
        if has_value != (self.status == "scored"):
            raise ValueError(f"a {self.status} score cannot have the value {self.value}")

    @classmethod
    def skipped(cls, reason: str) -> Self:
        """The metric does not apply to this sample."""
        return cls(None, reason, "skipped")

    @classmethod
    def failed(cls, reason: str) -> Self:
        """The metric applies, but the judge or the application failed."""
        return cls(None, reason, "failed")


def score_column(name: str, scores: Sequence[Score]) -> pl.Series:
    columns = {field.name: [getattr(score, field.name) for score in scores] for field in SCORE.fields}
    return pl.DataFrame(columns, schema=SCORE.to_schema()).to_struct(name)


def score_expr(value: pl.Expr, why_null: pl.Expr, otherwise: Status = "skipped") -> pl.Expr:
    """Scores from a column of values; a null value gets the status `otherwise` and the reason `why_null`."""
    missing = value.is_null()
    return pl.struct(
        value=value.cast(pl.Float64),
        status=pl.when(missing).then(pl.lit(otherwise, STATUS)).otherwise(pl.lit("scored", STATUS)),
        reason=pl.when(missing).then(why_null.cast(pl.String)),
    )
