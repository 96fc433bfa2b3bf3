"""Evaluate retrieval-augmented generation, in Chinese and English."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ragcaliper.diagnosis.actions import add_action as add_action
    from ragcaliper.diagnosis.actions import list_actions as list_actions
    from ragcaliper.diagnosis.actions import verify_action as verify_action
    from ragcaliper.diagnosis.diagnose import diagnose as diagnose
    from ragcaliper.diagnosis.library import bad_cases as bad_cases
    from ragcaliper.diagnosis.library import collect_cases as collect_cases
    from ragcaliper.diagnosis.library import overrule as overrule
    from ragcaliper.errors import InputError as InputError
    from ragcaliper.errors import RagcaliperError as RagcaliperError
    from ragcaliper.gold.check import acheck_gold as acheck_gold
    from ragcaliper.gold.check import check_gold as check_gold
    from ragcaliper.gold.collect import aimport_gold as aimport_gold
    from ragcaliper.gold.collect import import_gold as import_gold
    from ragcaliper.gold.collect import sample_gold as sample_gold
    from ragcaliper.gold.diff import diff_gold as diff_gold
    from ragcaliper.gold.generate import agenerate_gold as agenerate_gold
    from ragcaliper.gold.generate import generate_gold as generate_gold
    from ragcaliper.gold.tiers import assign_tiers as assign_tiers
    from ragcaliper.gold.tiers import promote_case as promote_case
    from ragcaliper.gold.tiers import retire_cases as retire_cases
    from ragcaliper.guard import Guard as Guard
    from ragcaliper.metrics.rubrics import rubric as rubric
    from ragcaliper.runs.baseline import save_baseline as save_baseline
    from ragcaliper.runs.batch import aestimate as aestimate
    from ragcaliper.runs.batch import aevaluate_batch as aevaluate_batch
    from ragcaliper.runs.batch import estimate as estimate
    from ragcaliper.runs.batch import evaluate_batch as evaluate_batch
    from ragcaliper.runs.compare import compare as compare
    from ragcaliper.runs.compare import compare_all as compare_all
    from ragcaliper.runs.custom import function_metric as function_metric
    from ragcaliper.runs.evaluate import aevaluate as aevaluate
    from ragcaliper.runs.evaluate import arejudge as arejudge
    from ragcaliper.runs.evaluate import evaluate as evaluate
    from ragcaliper.runs.evaluate import rejudge as rejudge
    from ragcaliper.runs.gate import gate as gate
    from ragcaliper.runs.pairwise import apairwise as apairwise
    from ragcaliper.runs.pairwise import pairwise as pairwise
    from ragcaliper.runs.repeat import arepeat as arepeat
    from ragcaliper.runs.repeat import repeat as repeat
    from ragcaliper.runs.result import Result as Result
    from ragcaliper.runs.result import load_run as load_run
    from ragcaliper.runs.retrieval import aevaluate_retrieval as aevaluate_retrieval
    from ragcaliper.runs.retrieval import evaluate_retrieval as evaluate_retrieval
    from ragcaliper.runs.trend import trend as trend
    from ragcaliper.samples.sample import Sample as Sample
    from ragcaliper.samples.score import Score as Score

# Each name loads when it is first used, so that importing the package costs nothing.
_HOMES = {
    "Guard": "guard",
    "InputError": "errors",
    "RagcaliperError": "errors",
    "Result": "runs.result",
    "Sample": "samples.sample",
    "Score": "samples.score",
    "acheck_gold": "gold.check",
    "add_action": "diagnosis.actions",
    "aestimate": "runs.batch",
    "aevaluate": "runs.evaluate",
    "aevaluate_batch": "runs.batch",
    "aevaluate_retrieval": "runs.retrieval",
    "agenerate_gold": "gold.generate",
    "aimport_gold": "gold.collect",
    "apairwise": "runs.pairwise",
    "arejudge": "runs.evaluate",
    "arepeat": "runs.repeat",
    "assign_tiers": "gold.tiers",
    "bad_cases": "diagnosis.library",
    "check_gold": "gold.check",
    "collect_cases": "diagnosis.library",
    "compare": "runs.compare",
    "compare_all": "runs.compare",
    "diagnose": "diagnosis.diagnose",
    "diff_gold": "gold.diff",
    "estimate": "runs.batch",
    "evaluate": "runs.evaluate",
    "evaluate_batch": "runs.batch",
    "evaluate_retrieval": "runs.retrieval",
    "function_metric": "runs.custom",
    "gate": "runs.gate",
    "generate_gold": "gold.generate",
    "import_gold": "gold.collect",
    "list_actions": "diagnosis.actions",
    "load_run": "runs.result",
    "overrule": "diagnosis.library",
    "pairwise": "runs.pairwise",
    "promote_case": "gold.tiers",
    "rejudge": "runs.evaluate",
    "repeat": "runs.repeat",
    "retire_cases": "gold.tiers",
    "rubric": "metrics.rubrics",
    "sample_gold": "gold.collect",
    "save_baseline": "runs.baseline",
    "trend": "runs.trend",
    "verify_action": "diagnosis.actions",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
