"""Ranking metrics where there is no gold: the judge grades each context against the question."""

import asyncio
from typing import TYPE_CHECKING

import numpy as np

from ragcaliper.judges.findings import Relevance
from ragcaliper.language import tr
from ragcaliper.metrics.ranking.formulas import Formula, Gold
from ragcaliper.samples.score import Score
from ragcaliper.settings.retrieval import RetrievalSettings

if TYPE_CHECKING:
    from ragcaliper.metrics.inquiry import Inquiry

_RELEVANT = 0.7  # below this, a text is near the topic but may not answer the question


async def judged_score(formula: Formula, k: float, inquiry: "Inquiry") -> Score:
    """The formula over the contexts whose relevance is at least 0.7, with that relevance as their gain."""
    found = await inquiry.once("context_relevance", lambda: _grade_contexts(inquiry))
    grades = np.array([each.score for each in found], dtype=np.float64)
    relevant = np.flatnonzero(grades >= _RELEVANT)
    gold = Gold(
        1,
        np.zeros_like(relevant),
        grades[relevant],
        (relevant + 1).astype(np.float64),
        np.ones(len(relevant)),
    )
    ranks = ", ".join(map(str, relevant + 1)) or tr("none", "无")
    value = formula(gold, k, RetrievalSettings(gain="linear"))
    return Score(float(value[0]), tr(f"contexts judged relevant: {ranks}", f"被判为相关的上下文：{ranks}"))


async def _grade_contexts(inquiry: "Inquiry") -> list[Relevance]:
    async def grade(passage: str) -> Relevance:
        if not passage.strip():
            return Relevance(0.0)
        return await inquiry.judge.relevance(inquiry.sample.question or "", passage)

    return await asyncio.gather(*map(grade, dict.fromkeys(inquiry.sample.contexts or ())))
