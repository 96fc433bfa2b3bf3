"""How rankings are scored: `[retrieval]` in `ragcaliper.toml`."""

from typing import Literal

from pydantic import PositiveFloat

from ragcaliper.settings.section import Section

Gain = Literal["exp", "linear"]


class RetrievalSettings(Section):
    gain: Gain = "exp"
    """What a grade is worth to NDCG: 2^grade - 1, or the grade itself as in trec_eval."""
    min_grade: PositiveFloat | None = None
    """The lowest grade that is relevant, as trec_eval's `-l`; by default any above 0. NDCG ignores it."""
