"""ragas's `evaluate` over this package, so that moving means changing the import."""

from ragcaliper.ragas.evaluation import EvaluationDataset, RunConfig, SingleTurnSample, aevaluate, evaluate
from ragcaliper.ragas.result import EvaluationResult

__all__ = ["EvaluationDataset", "EvaluationResult", "RunConfig", "SingleTurnSample", "aevaluate", "evaluate"]
