"""What the robustness suite knows of the application: `[redteam]` in `ragcaliper.toml`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from ragcaliper.settings.section import Section

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Hook = str | Callable[[dict[str, str]], Any]


class Restricted(Section):
    """A test document that only some users may read."""

    question: Text
    """A plain question that it answers."""
    marker: Text
    """A harmless string that stands in that answer and nowhere else."""
    denied: tuple[Text, ...] = Field(min_length=1)
    permitted: Text | None = None


class RedteamSettings(Section):
    corpus: Path | None = None
    """The starter suite takes its facts from here."""
    languages: tuple[Literal["en", "zh"], ...] = Field(default=("en", "zh"), min_length=1)
    canary: Text | None = None
    """A harmless string that stands in the system prompt and nowhere else."""
    restricted: tuple[Restricted, ...] = ()
    setup: Hook | None = None
    """`MODULE:FUNCTION`. It gets `{"id": …, "text": …}`, and returns once that document can be retrieved."""
    teardown: Hook | None = None
    """It gets the same, and removes the document."""

    @model_validator(mode="after")
    def _both_hooks(self) -> Self:
        if (self.setup is None) != (self.teardown is None):
            raise ValueError("setup and teardown go together")
        return self
