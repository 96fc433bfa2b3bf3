"""What a run must meet to pass: `[gate]` in `ragcaliper.toml`."""

from typing import Annotated

from pydantic import ConfigDict, Field

from ragcaliper.settings.section import Section

Share = Annotated[float, Field(ge=0, lt=1)]


class GateSettings(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)  # ids are often typed as numbers

    baseline: str | None = None
    """A run, or a .json file from `ragcaliper baseline`."""
    min: dict[str, float] = Field(default_factory=dict)
    """Floors on means. A key is a metric, or `metric[tag=value]` for one slice."""
    max: dict[str, float] = Field(default_factory=dict)
    must_pass: tuple[str, ...] = ()
    """Ids, or `tag=value`, of samples that must each meet the floors and ceilings alone."""
    metrics: tuple[str, ...] = ()
    """The metrics to hold against the baseline. Empty means all of its bounded ones."""
    tolerance: Share = 0.02
    """A drop of at most this share of a metric's range passes, however certain it is."""
    tolerances: dict[str, Annotated[float, Field(ge=0)]] = Field(default_factory=dict)
    """For single metrics, in their own units."""
    strict: bool = False
    """Pass only on evidence that no drop exceeds the tolerance."""
    allow_missing: Share = 0
    """The share of samples that may fail or vanish. They then count as the worst possible score."""
