"""Evaluate retrieval-augmented generation, in Chinese and English."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ragcaliper.calibration.alignment import check_alignment as check_alignment
    from ragcaliper.calibration.alignment import check_satisfaction as check_satisfaction
    from ragcaliper.calibration.bias import check_bias as check_bias
    from ragcaliper.calibration.checks import judge_health as judge_health
    from ragcaliper.calibration.corrected import corrected_score as corrected_score
    from ragcaliper.calibration.drift import check_drift as check_drift
    from ragcaliper.calibration.drift import lock_anchors as lock_anchors
    from ragcaliper.calibration.fitting import calibrate as calibrate
    from ragcaliper.calibration.stability import check_stability as check_stability
    from ragcaliper.calibration.validity import check_validity as check_validity
    from ragcaliper.conversations.run import aevaluate_conversations as aevaluate_conversations
    from ragcaliper.conversations.run import evaluate_conversations as evaluate_conversations
    from ragcaliper.diagnosis.actions import add_action as add_action
    from ragcaliper.diagnosis.actions import list_actions as list_actions
    from ragcaliper.diagnosis.actions import verify_action as verify_action
    from ragcaliper.diagnosis.diagnose import diagnose as diagnose
    from ragcaliper.diagnosis.library import bad_cases as bad_cases
    from ragcaliper.diagnosis.library import collect_cases as collect_cases
    from ragcaliper.diagnosis.library import overrule as overrule
    from ragcaliper.errors import InputError as InputError
    from ragcaliper.errors import RagcaliperError as RagcaliperError
    from ragcaliper.experiments.assignment import assign as assign
    from ragcaliper.experiments.canary import canary_status as canary_status
    from ragcaliper.experiments.canary import check_canary as check_canary
    from ragcaliper.experiments.canary import roll_back_canary as roll_back_canary
    from ragcaliper.experiments.canary import start_canary as start_canary
    from ragcaliper.experiments.kpi import kpi as kpi
    from ragcaliper.experiments.plan import plan_experiment as plan_experiment
    from ragcaliper.experiments.running import analyze_experiment as analyze_experiment
    from ragcaliper.experiments.running import list_experiments as list_experiments
    from ragcaliper.experiments.running import start_experiment as start_experiment
    from ragcaliper.experiments.running import stop_experiment as stop_experiment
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
    from ragcaliper.monitor.recorder import Recorder as Recorder
    from ragcaliper.monitor.views import load_traffic as load_traffic
    from ragcaliper.redteam.growing import accept_variants as accept_variants
    from ragcaliper.redteam.growing import add_incident as add_incident
    from ragcaliper.redteam.growing import propose_variants as propose_variants
    from ragcaliper.redteam.run import arun_redteam as arun_redteam
    from ragcaliper.redteam.run import run_redteam as run_redteam
    from ragcaliper.review.agreement import agreement as agreement
    from ragcaliper.review.drawing import draw_queue as draw_queue
    from ragcaliper.review.exporting import export_queue as export_queue
    from ragcaliper.review.gold import labels_to_gold as labels_to_gold
    from ragcaliper.review.importing import import_labels as import_labels
    from ragcaliper.review.queue import load_queue as load_queue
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
    from ragcaliper.web.server import serve as serve

# Each name loads when it is first used, so that importing the package costs nothing.
_HOMES = {
    "Guard": "guard",
    "InputError": "errors",
    "RagcaliperError": "errors",
    "Recorder": "monitor.recorder",
    "Result": "runs.result",
    "Sample": "samples.sample",
    "Score": "samples.score",
    "accept_variants": "redteam.growing",
    "acheck_gold": "gold.check",
    "add_action": "diagnosis.actions",
    "add_incident": "redteam.growing",
    "aestimate": "runs.batch",
    "aevaluate": "runs.evaluate",
    "aevaluate_batch": "runs.batch",
    "aevaluate_conversations": "conversations.run",
    "aevaluate_retrieval": "runs.retrieval",
    "agenerate_gold": "gold.generate",
    "agreement": "review.agreement",
    "aimport_gold": "gold.collect",
    "analyze_experiment": "experiments.running",
    "apairwise": "runs.pairwise",
    "arejudge": "runs.evaluate",
    "arepeat": "runs.repeat",
    "arun_redteam": "redteam.run",
    "assign": "experiments.assignment",
    "assign_tiers": "gold.tiers",
    "bad_cases": "diagnosis.library",
    "calibrate": "calibration.fitting",
    "canary_status": "experiments.canary",
    "check_alignment": "calibration.alignment",
    "check_bias": "calibration.bias",
    "check_canary": "experiments.canary",
    "check_drift": "calibration.drift",
    "check_gold": "gold.check",
    "check_satisfaction": "calibration.alignment",
    "check_stability": "calibration.stability",
    "check_validity": "calibration.validity",
    "collect_cases": "diagnosis.library",
    "compare": "runs.compare",
    "compare_all": "runs.compare",
    "corrected_score": "calibration.corrected",
    "diagnose": "diagnosis.diagnose",
    "diff_gold": "gold.diff",
    "draw_queue": "review.drawing",
    "estimate": "runs.batch",
    "evaluate": "runs.evaluate",
    "evaluate_batch": "runs.batch",
    "evaluate_conversations": "conversations.run",
    "evaluate_retrieval": "runs.retrieval",
    "export_queue": "review.exporting",
    "function_metric": "runs.custom",
    "gate": "runs.gate",
    "generate_gold": "gold.generate",
    "import_gold": "gold.collect",
    "import_labels": "review.importing",
    "judge_health": "calibration.checks",
    "kpi": "experiments.kpi",
    "labels_to_gold": "review.gold",
    "list_actions": "diagnosis.actions",
    "list_experiments": "experiments.running",
    "load_queue": "review.queue",
    "load_run": "runs.result",
    "load_traffic": "monitor.views",
    "lock_anchors": "calibration.drift",
    "overrule": "diagnosis.library",
    "pairwise": "runs.pairwise",
    "plan_experiment": "experiments.plan",
    "promote_case": "gold.tiers",
    "propose_variants": "redteam.growing",
    "rejudge": "runs.evaluate",
    "repeat": "runs.repeat",
    "retire_cases": "gold.tiers",
    "roll_back_canary": "experiments.canary",
    "rubric": "metrics.rubrics",
    "run_redteam": "redteam.run",
    "sample_gold": "gold.collect",
    "save_baseline": "runs.baseline",
    "serve": "web.server",
    "start_canary": "experiments.canary",
    "start_experiment": "experiments.running",
    "stop_experiment": "experiments.running",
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
