"""Every metric, by name."""

import difflib
import re
from collections.abc import Collection, Iterable, Sequence, Set

import polars as pl

from ragcaliper.advice import advice
from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.metrics import (
    attacks,
    citations,
    consistency,
    correctness,
    coverage,
    dialogue,
    generation,
    ranking,
    rubrics,
)
from ragcaliper.metrics.base import Metric, in_words
from ragcaliper.samples.sample import FIELDS
from ragcaliper.settings import Settings

_FIXED: tuple[Metric, ...] = (
    coverage.gold_coverage,
    generation.faithfulness,
    generation.groundedness,
    generation.answer_relevancy,
    correctness.answer_correctness,
    correctness.answer_similarity,
    generation.context_precision,
    generation.context_recall,
    generation.context_utilization,
    citations.citation_precision,
    citations.citation_recall,
    citations.structured_consistency,
    consistency.self_consistency,
    rubrics.answer_review,
    *dialogue.METRICS,
    generation.refusal_rate,
    generation.latency,
)

_OF_CITATIONS = (citations.citation_precision, citations.citation_recall)
_OTHER_COLUMNS = ("claims", "reasons", "needless_refusal", "missed_refusal", "failure_rate")
_OTHER_SPELLINGS = {"answer_relevance": "answer_relevancy", "semantic_similarity": "answer_similarity"}


def listed(settings: Settings) -> list[Metric]:
    """The metrics with a name of their own, in the order that reports show them."""
    return [*ranking.listed(settings.retrieval), *_built_in(settings), *_rubrics(settings)]


def find(name: str, settings: Settings) -> Metric | None:
    name = canonical(name)
    if found := ranking.find(name, settings.retrieval):
        return found
    return next((each for each in (*_built_in(settings), *_rubrics(settings)) if each.name == name), None)


def canonical(name: str) -> str:
    name = name.strip().lower()
    return _OTHER_SPELLINGS.get(name, name)


def nearest_names(name: str, known: Collection[str]) -> str:
    """What to suggest for a name that is not known."""
    return ", ".join(difflib.get_close_matches(canonical(name), known) or known)


def resolve(wanted: Sequence[str | Metric], settings: Settings) -> list[Metric]:
    """The metrics that the user asked for, each once."""
    metrics = (each if isinstance(each, Metric) else _named(each, settings) for each in wanted)
    return list({each.name: each for each in metrics}.values())


def choose(
    wanted: Sequence[Metric], fields: Set[str], settings: Settings, batches: Iterable[pl.DataFrame] = ()
) -> list[Metric]:
    """What to compute on samples with these fields: `wanted`, or else all that the fields allow."""
    idle = () if wanted or any(map(citations.in_use, batches)) else _OF_CITATIONS
    candidates = list(wanted) or [each for each in listed(settings) if each.by_default and each not in idle]
    possible = [each for each in candidates if not each.lacks(fields)]
    if possible:
        return candidates if wanted else possible
    nearest = min(candidates, key=lambda each: len(each.lacks(fields)))
    missing = ", ".join(map(in_words, nearest.lacks(fields)))
    raise InputError(
        tr(
            f"No metric can be computed. {nearest.name} needs the column {missing}.",
            f"没有可计算的指标。{nearest.name} 需要 {missing} 列。",
        )
        + advice(
            "--column",
            "If it has another name, give --column FIELD=NAME.",
            "如果该列用了别的名字，请用 --column 字段=列名 指定。",
        )
        + advice(
            "--target",
            "To get answers from your application, give --target.",
            "如需调用应用获取回答，请用 --target。",
        )
    )


def check_new_name(name: str, settings: Settings) -> None:
    """Refuse a name for the user's own metric that could not be typed, or that stands for something else."""
    taken = {*FIELDS, *_OTHER_COLUMNS, *(each.name for each in _built_in(settings))}
    if (
        not re.fullmatch(r"[\w-]+", name)
        or canonical(name) in taken
        or ranking.find(name, settings.retrieval)
    ):
        raise InputError(
            tr(
                f"A metric cannot be called {name!r}. Use letters, digits and _, and no built-in name.",
                f"指标不能命名为 {name!r}。名称只能包含文字、数字和下划线，且不能与内置名称相同。",
            )
        )


def _built_in(settings: Settings) -> list[Metric]:
    return [*_FIXED, *attacks.listed(settings)]


def _rubrics(settings: Settings) -> list[Metric]:
    for name in settings.rubrics:
        check_new_name(name, settings)
    return [rubrics.rubric(name, **each.model_dump()) for name, each in settings.rubrics.items()]


def _named(name: str, settings: Settings) -> Metric:
    if found := find(name, settings):
        return found
    hint = nearest_names(name, [each.name for each in listed(settings)])
    raise InputError(
        tr(f"There is no metric {name!r}. Try: {hint}. ", f"没有名为 {name!r} 的指标。可选：{hint}。")
        + ranking.naming_rule()
    )
