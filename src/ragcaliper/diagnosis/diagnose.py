"""Diagnosing a run, alone or against a baseline."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from ragcaliper.diagnosis.answers import SIGNALS
from ragcaliper.diagnosis.causes import FAMILY_OF
from ragcaliper.diagnosis.result import Diagnosis
from ragcaliper.diagnosis.rules import trace
from ragcaliper.errors import InputError
from ragcaliper.language import Language, speaking, tr
from ragcaliper.results.run import Run
from ragcaliper.runs.baseline import RunOrName, is_baseline_file, run_of
from ragcaliper.settings import Settings, load_settings, split_names
from ragcaliper.store import Store
from ragcaliper.store.diagnosis import Cases

_MOST_AT_ONCE = 200_000
GOOD = "good"
"""The ruling that a case is no fault at all."""


def diagnose(
    run: RunOrName,
    *,
    corpus: object = None,
    baseline: RunOrName | None = None,
    metric: str | None = None,
    by: str | Sequence[str] | None = None,
    lang: Language | None = None,
    **settings: Any,
) -> Diagnosis:
    """Give each bad sample of a run its earliest cause. No judge is called.

    Args:
        run: A result, or a run's id or name.
        corpus: The passages that the application searches: a file or a table of `id` and `text`.
        baseline: An earlier run, to explain the change since. Both are read by the metrics that they share.
        metric: Explain the change in this metric. By default, in the share of good samples.
        by: The tags in which to look for hotspots. By default, all that look like categories or times.
        lang: The language of the sentences.
        **settings: `db`, `project`, and the cut-offs as `diagnosis={"top_n": 3}`.
    """
    with speaking(lang):
        if (metric and baseline is None) or (baseline is not None and is_baseline_file(baseline)):
            raise InputError(
                tr(
                    "To explain a change, give --baseline a stored run. A baseline file holds no rankings.",
                    "要解释变化，请用 --baseline 指定一次已保存的评测；基线文件不含排序信息。",
                )
            )
        chosen, passages = load_settings(**settings), None
        runs = [run_of(each, settings) for each in (run, baseline) if each is not None]
        if corpus is not None:
            from ragcaliper.corpus.reading import read_corpus

            passages = read_corpus(corpus)
        signals = frozenset.intersection(*map(signals_of, runs))
        with Store(chosen) as store:
            rulings = Cases(store).all(overruled=True)

        def diagnosed(each: Run) -> Diagnosis:
            facts = _overruled(facts_of(each, chosen, signals, passages), each, rulings)
            family = pl.col("cause").replace_strict(FAMILY_OF, default=None, return_dtype=pl.String)
            facts = facts.with_columns(family=family)
            return Diagnosis(each, facts, chosen.diagnosis, split_names(by) or (), passages is not None)

        new, *base = map(diagnosed, runs)
        if base:
            from ragcaliper.diagnosis.drop import explain

            new.drop = explain(base[0], new, metric)
        return new


def signals_of(run: Run) -> frozenset[str]:
    return frozenset(SIGNALS).intersection(run.info.metrics)


def facts_of(
    run: Run, settings: Settings, signals: frozenset[str], corpus: pl.DataFrame | None = None
) -> pl.DataFrame:
    run.require_scores()
    if run.info.kind == "redteam":  # declining an attack is no fault
        raise InputError(
            tr(
                f"Run {run.info.title} tested robustness, and is not diagnosed. Name a run of `eval`.",
                f"评测 {run.info.title} 是稳健性测试，无法诊断。请指定一次 `eval` 评测。",
            )
        )
    parts = run.batches() if corpus is None and run.info.samples > _MOST_AT_ONCE else [run]
    return pl.concat([trace(part, settings, signals, corpus) for part in parts], how="vertical_relaxed")


def _overruled(facts: pl.DataFrame, run: Run, rulings: Sequence[dict[str, Any]]) -> pl.DataFrame:
    """A person's ruling holds wherever the same question gets the same answer and the same cause."""
    if not rulings:
        return facts
    keys = ["id", "question", "answer", "cause"]
    ruled = pl.DataFrame(rulings, dict.fromkeys([*keys, "ruling"], pl.String))
    samples = facts.select("id", "cause", run.field("question"), run.field("answer"))
    ruling = pl.lit(samples.join(ruled, keys, "left", nulls_equal=True, maintain_order="left")["ruling"])
    return facts.with_columns(
        cause=pl.coalesce(ruling, "cause").replace(GOOD, None),
        finding=pl.when(ruling.is_null()).then("finding").when(ruling != GOOD).then(pl.lit("overruled")),
    )
