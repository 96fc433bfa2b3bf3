"""Who reviews, and how: `[review]` in `ragcaliper.toml`."""

import unicodedata
from typing import Literal

from pydantic import Field, NonNegativeFloat

from ragcaliper.settings.section import Section

Rank = Literal["general", "expert", "arbiter"]


def folded(name: str) -> str:
    """The same however it is typed: in any case, width or spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


class ReviewSettings(Section):
    reviewers: dict[str, Rank] = Field(default_factory=dict)
    """Anyone who is not named is a general reviewer."""
    rates: dict[Rank, NonNegativeFloat] = Field(default_factory=dict)
    """For an hour, in any currency."""
    traps: float = Field(default=0.1, ge=0, le=1)
    """How many items with a known answer are mixed in, for each real one."""
    spot_checks: float = Field(default=0.1, ge=0, le=1)
    """The share of settled items that an arbiter labels again."""

    def rank_of(self, name: str) -> Rank:
        ranks = {folded(who): rank for who, rank in self.reviewers.items()}
        return ranks.get(folded(name), "general")
