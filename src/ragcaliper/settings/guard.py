"""The check of live answers: `[guard]` in `ragcaliper.toml`."""

from typing import Annotated, Literal

from pydantic import Field

from ragcaliper.settings.section import Section

Action = Literal["pass", "downgrade", "refuse"]


class Actions(Section):
    """What to do on each verdict."""

    faithful: Action = "pass"
    partial: Action = "downgrade"
    hallucinated: Action = "refuse"
    unchecked: Literal["downgrade", "refuse"] = "refuse"


class GuardSettings(Section):
    timeout: Annotated[float, Field(gt=0)] = 10
    """Seconds for one check, waiting included."""
    review: bool = False
    """Also have the LLM review the whole answer. The worse verdict stands."""
    actions: Actions = Field(default_factory=Actions)
