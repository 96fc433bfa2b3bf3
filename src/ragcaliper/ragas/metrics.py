"""ragas's metrics, under the names that it exports."""

from dataclasses import dataclass
from functools import partial
from typing import Any


@dataclass
class RagasMetric:
    ours: str
    name: str
    """Its column."""
    llm: Any = None
    embeddings: Any = None


def _named(ours: str, column: str = "") -> partial[RagasMetric]:
    return partial(RagasMetric, ours, name=column or ours)


Faithfulness = _named("faithfulness")
AnswerRelevancy = ResponseRelevancy = _named("answer_relevancy")
AnswerCorrectness = _named("answer_correctness")
AnswerSimilarity = _named("answer_similarity")
SemanticSimilarity = _named("answer_similarity", "semantic_similarity")
ContextPrecision = _named("context_precision")
LLMContextPrecisionWithReference = _named("context_precision", "llm_context_precision_with_reference")
ContextRecall = LLMContextRecall = _named("context_recall")
ContextUtilization = _named("context_utilization")

faithfulness = Faithfulness()
answer_relevancy = AnswerRelevancy()
answer_relevance = AnswerRelevancy(name="answer_relevance")
answer_correctness = AnswerCorrectness()
answer_similarity = AnswerSimilarity()
context_precision = ContextPrecision()
context_recall = ContextRecall()
context_utilization = ContextUtilization()
