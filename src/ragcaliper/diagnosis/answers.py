"""What a run's scores and findings say about each answer."""

import polars as pl

from ragcaliper.results.run import Run
from ragcaliper.runs.sheet import answerable, declines_of

SIGNALS = ("context_recall", "context_precision", "faithfulness", "answer_relevancy", "answer_correctness")
"""The judged metrics that a diagnosis reads."""

_SURELY_RIGHT = 0.8
_MATCH = pl.Struct({"match": pl.Struct({"reference_claims": pl.List(pl.Struct({"verdict": pl.String}))})})


def answer_facts(run: Run, signals: frozenset[str]) -> pl.DataFrame:
    """`SIGNALS` (null unless in `signals`), `declined`, `answerable`, `right`, and why a score `failed`."""
    unknown = pl.Series(dtype=pl.Float64).clear(run.samples.height)
    values = pl.DataFrame({name: run.values[name] if name in signals else unknown for name in SIGNALS})
    return values.with_columns(
        declined=declines_of(run),
        answerable=pl.Series(answerable(run)),
        right=_right(run, values["answer_correctness"]),
        failed=_failures(run),
    )


def _right(run: Run, correctness: pl.Series) -> pl.Series:
    """Whether the answer has all that the reference has. A full sentence scores low against a terse one."""
    right = (correctness >= _SURELY_RIGHT).fill_null(False)
    doubtful = correctness.is_between(0, _SURELY_RIGHT, closed="none").fill_null(False).arg_true()
    if doubtful.is_empty():
        return right
    match = run.findings["details"].gather(doubtful).str.json_decode(_MATCH).struct.field("match")
    supported = match.struct.field("reference_claims").list.eval(
        pl.element().struct.field("verdict") == "supported"
    )
    return right.scatter(doubtful, (supported.list.all() & (supported.list.len() > 0)).fill_null(False))


def _failures(run: Run) -> pl.Series:
    scores = [pl.nth(at).struct for at in range(run.scores.width)]
    reasons = (pl.when(each["status"] == "failed").then(each["reason"].fill_null("")) for each in scores)
    return run.scores.select(pl.coalesce(*reasons, pl.lit(run.field("target_error")))).to_series()
