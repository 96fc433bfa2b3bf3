"""Metrics in plain words: `[rubrics]` in `ragcaliper.toml`."""

from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints, model_validator

from ragcaliper.settings.section import Section

Seen = Literal["question", "answer", "contexts", "reference", "history"]


class Rubric(Section):
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    sees: Annotated[tuple[Seen, ...], Field(min_length=1)] = ("question", "answer")
    """All that the judge is shown. A sample that lacks one of these is skipped."""
    higher_is_better: bool = True

    @model_validator(mode="before")
    @classmethod
    def _bare_text(cls, given: Any) -> Any:
        return {"text": given} if isinstance(given, str) else given
