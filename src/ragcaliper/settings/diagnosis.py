"""The cut-offs of a diagnosis: `[diagnosis]` in `ragcaliper.toml`."""

from typing import Annotated, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from ragcaliper.settings.section import Section

Share = Annotated[float, Field(ge=0, le=1)]


class DiagnosisSettings(Section):
    candidates: PositiveInt = 50
    """Gold below this rank was not found."""
    top_k: PositiveInt = 10
    """Gold below this rank never had the reranker's attention."""
    top_n: PositiveInt = 5
    """Gold down to this rank should reach the generator."""
    context_recall: Share = 0.6
    context_precision: Share = 0.5
    faithfulness: Share = 0.8
    answer_relevancy: Share = 0.3
    answer_correctness: Share = 0.5
    question_type: str | None = None
    """The tag that holds the type of question, if its name is not a usual one."""
    high_gain: Share = 0.05
    """An action that is expected to mend this share of the samples has a high gain."""
    low_cost: PositiveFloat = 3
    """An action that takes at most this many days is cheap."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if not self.top_n <= self.top_k <= self.candidates:
            raise ValueError("top_n <= top_k <= candidates")
        return self
