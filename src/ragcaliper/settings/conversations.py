"""Conversations and agents: `[conversations]` in `ragcaliper.toml`."""

from typing import Literal

from pydantic import Field

from ragcaliper.settings.section import Section


class ConversationSettings(Section):
    sample_rate: float = Field(default=1, gt=0, le=1)
    """The share of conversations that get the checks across turns."""
    judge: Literal["local", "llm", "cascade"] | None = None
    """The judge of those checks; by default, the run's."""
    model: str | None = None
    """Its model, at the endpoint of `[llm]`."""
    max_turns: int = Field(default=10, ge=1, le=100)
    """The most messages that a simulated user writes."""
    stateful: bool = False
    """The application remembers a session and ignores `history`, so ablation asks the earlier turns again."""
    read_only: dict[str, bool] = Field(default_factory=dict)
    """Whether a tool changes nothing, where its name misleads."""
