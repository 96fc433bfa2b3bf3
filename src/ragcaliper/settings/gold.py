"""The make-up of a gold set: `[gold]` in `ragcaliper.toml`."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from ragcaliper.settings.section import Section

Tier = Literal["smoke", "core", "full", "regression", "stress"]
Kind = Literal["fact", "multi-passage", "comparison", "negation", "unanswerable"]


class GoldSettings(Section):
    smoke: PositiveInt = 20
    """The size of a tier counts the cases of the smaller tiers too."""
    core: PositiveInt = 100
    full: PositiveInt = 1000
    colloquial: float = Field(default=0.3, ge=0, le=1)
    """The share of questions that are chatty, half-finished or mistyped."""
    kinds: dict[Kind, PositiveFloat] = Field(
        default={"fact": 40, "multi-passage": 20, "comparison": 15, "negation": 10, "unanswerable": 15},
        min_length=1,
    )
    """The kinds of question to write, and their weights."""
    review: float = Field(default=0.2, ge=0, le=1)
    """The share of generated cases that are flagged for a person to check."""
    common: float = Field(default=0.8, ge=0, le=1)
    """The share of a sample that is drawn from common questions. The rest is from the long tail."""
    per_kind: PositiveInt = 50
    """A kind of question with fewer cases is reported as thin."""
