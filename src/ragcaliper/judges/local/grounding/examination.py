"""Reads each statement of a text against its evidence. The result is JSON, with no threshold applied."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ragcaliper.judges.local.grounding.conclusion import Examination
from ragcaliper.text import declines, statements

if TYPE_CHECKING:
    from ragcaliper.judges.local.models import Models


def examine(models: "Models", text: str, passages: Sequence[str], question: str = "") -> Examination:
    """Blocks while the models run, and is safe to call from many threads."""
    found = statements(text)
    if not found:
        return {"claims": [], "declines": declines(text)}
    from ragcaliper.judges.local.grounding.examiner import Examiner

    examiner = Examiner(models.suited_to([text, *passages, question]), passages, question)
    return {"claims": examiner.findings(found), "declines": False}
