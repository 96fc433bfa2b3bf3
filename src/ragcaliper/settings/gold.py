"""The make-up of a gold set: `[gold]` in `ragcaliper.toml`."""

from typing import Literal

from pydantic import Field, PositiveInt

from ragcaliper.settings.section import Section

Tier = Literal["smoke", "core", "full", "regression", "stress"]


class GoldSettings(Section):
    smoke: PositiveInt = 20
    """The size of a tier counts the cases of the smaller tiers too."""
    core: PositiveInt = 100
    full: PositiveInt = 1000
    colloquial: float = Field(0.3, ge=0, le=1)
    """The share of questions that are chatty, half-finished or mistyped."""
    per_kind: PositiveInt = 50
    """A kind of question with fewer cases is reported as thin."""
