"""Experiments and staged rollouts: `[experiments]` in `ragcaliper.toml`."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ragcaliper.language import tr
from ragcaliper.settings.monitor import Channel
from ragcaliper.settings.section import Section

Group = Literal["behaviour", "satisfaction", "product", "quality", "performance"]
Fraction = Annotated[float, Field(gt=0, lt=1)]


class Stage(Section):
    share: Fraction
    hours: Annotated[float, Field(ge=0, le=10_000)]


class CanarySettings(Section):
    stages: Annotated[tuple[Stage, ...], Field(min_length=1)] = Field(
        default_factory=lambda: tuple(Stage(share=s, hours=h) for s, h in ((0.01, 24), (0.1, 48), (0.5, 72)))
    )
    """After the last comes everyone."""
    metrics: tuple[str, ...] = ()
    """By default those of quality or, where there is none, all."""
    max_fall: Annotated[float, Field(ge=0, lt=1)] = 0.02
    """It is rolled back on evidence of a greater fall, as a fraction of the control's mean."""
    rule_out: Fraction = 0.05
    """Half of the users or more get the change only once a fall this great is ruled out."""
    min_units: Annotated[int, Field(ge=2)] = 100
    """In each arm and for each metric, before a stage can end."""

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if any(first.share >= second.share for first, second in pairwise(self.stages)):
            raise ValueError(tr("each stage needs a larger share", "各阶段的比例必须逐级增大"))
        return self


class ExperimentSettings(Section):
    lower: tuple[str, ...] = ()
    """The metrics for which lower is better."""
    totals: tuple[str, ...] = ()
    """The metrics that are summed over a unit's events rather than averaged."""
    groups: dict[str, Group] = Field(default_factory=dict)
    """Where a metric's name does not tell its group."""
    canary: CanarySettings = Field(default_factory=CanarySettings)
    webhook: Channel | None = None
    """It is told of each change of a rollout's share."""
