"""What each model is trained on, round by round."""

from collections.abc import Mapping
from dataclasses import dataclass

from ragcaliper.settings.local import ENGLISH_MODEL, NLI_MODEL


@dataclass(frozen=True, slots=True)
class Round:
    rates: tuple[float, float]
    """The learning rate at its start and at its end."""
    draws: Mapping[str, int]
    """How many examples it takes from each plentiful source. The other sources are used whole."""
    twins: tuple[float, float] = (0, 0)
    """The stretch of the shuffled twins that it takes."""
    supported: float = 0.45
    """Nine in ten of RAGTruth's statements are supported, so it keeps only this share of those."""
    public: bool = True
    """Whether it takes the answers that people labelled."""
    english: bool | None = None
    """Whether it takes only the examples that are all in English, only the others, or both."""


_DRAWS = {
    "made_zh": 1300,
    "made_en": 750,
    "made_cross": 1000,
    "roles": 400,
    "records": 350,
    "edited": 600,
    "references": 150,
    "references_hard": 250,
    "references_reversed": 120,
    "uhgeval_unfaithful": 180,
    "parallel": 0,
    "events": 0,
    "subjects": 0,
}
_PARALLEL = _DRAWS | {"made_zh": 750, "made_cross": 1200, "parallel": 2400, "uhgeval_unfaithful": 100}
_ENGLISH = _DRAWS | {"made_en": 600, "roles": 150, "records": 250, "edited": 350}
_ACROSS = _PARALLEL | {"made_zh": 450, "made_cross": 900, "parallel": 300, "events": 2200}
_ACROSS |= {"roles": 100, "records": 150, "edited": 400, "references": 40, "references_hard": 100}
_SUBJECTS = dict.fromkeys(_DRAWS, 40) | {"subjects": 1100, "roles": 200, "records": 150, "made_zh": 120}
_SUBJECTS |= dict.fromkeys(["ragtruth_qa", "ragtruth_summary", "ragtruth_data2txt", "wice"], 45)
_SUBJECTS |= {"citecheck": 130, "written_en": 80, "written_zh": 200, "written_cross": 60, "made_cross": 160}
"""A short last round on who a fact is about, with a little of everything else so that it is not forgotten."""
_ROLES = _SUBJECTS | {"subjects": 240, "roles": 1000, "events": 240}
"""The multilingual model keeps subjects apart already, and needs more on who did what."""

PLANS = {
    "english": (
        ENGLISH_MODEL,
        [
            Round((4e-4, 4e-4), _ENGLISH, twins=(0, 0.25), public=False, english=True),
            Round((4e-4, 3e-4), _ENGLISH, twins=(0.25, 1), supported=0.7, english=True),
            Round((3e-4, 1e-5), _ENGLISH | {"events": 400}, twins=(0, 0.35), supported=1, english=True),
            Round((2e-4, 1e-5), _SUBJECTS, twins=(0.35, 0.39), supported=1, english=True),
        ],
    ),
    "multilingual": (
        NLI_MODEL,
        [
            # It learns from English first, where people have labelled most.
            Round((7e-4, 5.6e-4), _DRAWS),
            Round((5.6e-4, 3.5e-4), _DRAWS),
            Round((4.2e-4, 1e-5), _PARALLEL, supported=0.6),
            Round((4e-4, 3.5e-4), _ACROSS, twins=(0, 0.65), public=False, english=False),
            Round((3.5e-4, 1e-5), _ACROSS, twins=(0.65, 1), english=False),
            Round((2e-4, 1e-5), _ROLES, twins=(0, 0.06), english=False),
        ],
    ),
}
