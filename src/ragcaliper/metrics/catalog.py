"""Every metric, by name."""

import difflib
from collections.abc import Sequence, Set

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.metrics import correctness, coverage, generation, ranking
from ragcaliper.metrics.base import Metric, in_words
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
    generation.refusal_rate,
    generation.latency,
)

_OTHER_SPELLINGS = {"answer_relevance": "answer_relevancy", "semantic_similarity": "answer_similarity"}


def listed(settings: Settings) -> list[Metric]:
    """The metrics with a name of their own, in the order that reports show them."""
    return [*ranking.listed(settings.retrieval), *_FIXED]


def find(name: str, settings: Settings) -> Metric | None:
    name = canonical(name)
    return ranking.find(name, settings.retrieval) or next(
        (each for each in _FIXED if each.name == name), None
    )


def canonical(name: str) -> str:
    name = name.strip().lower()
    return _OTHER_SPELLINGS.get(name, name)


def resolve(wanted: Sequence[str | Metric], settings: Settings) -> list[Metric]:
    """The metrics that the user asked for, each once."""
    metrics = (each if isinstance(each, Metric) else _named(each, settings) for each in wanted)
    return list({each.name: each for each in metrics}.values())


def choose(wanted: Sequence[Metric], fields: Set[str], settings: Settings) -> list[Metric]:
    """What to compute on samples with these fields: `wanted`, or else all that the fields allow."""
    candidates = list(wanted) or [each for each in listed(settings) if each.by_default]
    possible = [each for each in candidates if not each.lacks(fields)]
    if possible:
        return candidates if wanted else possible
    nearest = min(candidates, key=lambda each: len(each.lacks(fields)))
    missing = ", ".join(map(in_words, nearest.lacks(fields)))
    raise InputError(
        tr(
            f"No metric can be computed: {nearest.name} needs the column {missing}. If the data has it under "
            "another name, give --column FIELD=NAME. To get answers from your application, give --target.",
            f"没有可计算的指标：{nearest.name} 需要 {missing} 列。如果该列用了别的名字，"
            "请用 --column 字段=列名 指定；如需调用应用获取回答，请用 --target。",
        )
    )


def _named(name: str, settings: Settings) -> Metric:
    if found := find(name, settings):
        return found
    known = [each.name for each in listed(settings)]
    hint = ", ".join(difflib.get_close_matches(canonical(name), known) or known)
    raise InputError(
        tr(f"There is no metric {name!r}. Try: {hint}. ", f"没有名为 {name!r} 的指标。可选：{hint}。")
        + ranking.naming_rule()
    )
