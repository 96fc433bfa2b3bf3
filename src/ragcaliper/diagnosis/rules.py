"""From a run to the earliest cause of each bad sample. The first rule that holds decides."""

from collections.abc import Callable, Sequence

import polars as pl

from ragcaliper.diagnosis.answers import answer_facts
from ragcaliper.diagnosis.ranks import rank_facts
from ragcaliper.diagnosis.texts import breaks_off, cut_short, quotes_reference, shares_question, text_facts
from ragcaliper.results.run import Run, fields_of
from ragcaliper.samples.sample import FIELDS
from ragcaliper.settings import Settings
from ragcaliper.settings.diagnosis import DiagnosisSettings

Rule = tuple[pl.Expr, str | pl.Expr | None]
"""A condition and its finding: a cause, then after a colon what showed it. None finds no fault."""

_FULL = 0.999
_BEYOND_DOUBT = 0.9


def trace(run: Run, settings: Settings, signals: frozenset[str], corpus: pl.DataFrame | None) -> pl.DataFrame:
    """A row for each sample: its `cause`, whether it was `checked`, and the facts behind them."""
    cuts = settings.diagnosis
    facts = _facts(run, settings, signals, corpus).with_columns(**_symptoms(cuts))
    facts = facts.with_columns(loss=_first(_losses(cuts))).with_columns(finding=_first(_findings()))
    cause = pl.col("finding").str.split(":").list.first()
    known = pl.any_horizontal(pl.col("golds", "text", "declined", *signals, "finding").is_not_null())
    return facts.with_columns(cause=cause, checked=known)


def _facts(
    run: Run, settings: Settings, signals: frozenset[str], corpus: pl.DataFrame | None
) -> pl.DataFrame:
    samples = fields_of(run.samples, list(FIELDS))
    answers = answer_facts(run, signals)
    recall = answers["context_recall"]
    coverage = run.values.get_column("gold_coverage", default=None)
    if corpus is None:
        samples = samples.with_columns(gap=False, split=pl.lit(None, pl.Boolean))
    else:
        from ragcaliper.diagnosis.sources import consult

        samples = consult(samples, corpus, (recall < settings.diagnosis.context_recall).fill_null(True))
    facts = answers.with_columns(
        *rank_facts(samples, settings),
        *text_facts(samples, coverage),
        *samples.select("id", "gap", "split", "target_error"),
        empty=samples.select(
            ~pl.col("contexts").list.eval(pl.element().str.contains(r"\S")).list.any()
        ).to_series(),
    )

    def where(condition: pl.Expr, test: Callable[[pl.DataFrame], list[bool]]) -> pl.Series:
        """A test that reads the texts, on only the rows whose cause it can change."""
        rows = facts.select(condition.fill_null(False)).to_series()
        return rows.clone().scatter(rows.arg_true(), test(samples.filter(rows))) if rows.any() else rows

    no_text, judged = pl.col("text").is_null(), pl.col("context_recall")
    in_doubt = (judged < _FULL) | (pl.col("stage").is_not_null() & ~pl.col("by_id"))
    short_of_gold = pl.col("stage").is_not_null() | (pl.col("text") != "whole")
    blind_refusal = pl.col("declined") & no_text & pl.col("golds").is_null() & judged.is_null()
    # With no id to follow, only the texts tell a passage that was cut from one that was never found.
    absent = pl.col("golds").is_null() & (pl.col("text") == "absent")
    unfound = absent | (pl.col("golds").is_null() & no_text & (judged < _FULL))
    return facts.with_columns(
        broken_off=where(absent, breaks_off),
        shortened=False if corpus is None else where(unfound, lambda rows: cut_short(rows, corpus["text"])),
        quoted=where((no_text & in_doubt) | (pl.col("right") & short_of_gold), quotes_reference),
        near=where(blind_refusal & pl.col("answerable"), shares_question),
        blind_refusal=blind_refusal,
    )


def _symptoms(cuts: DiagnosisSettings) -> dict[str, pl.Expr]:
    """What is wrong on the face of it. A score that is missing shows nothing."""

    def low(metric: str) -> pl.Expr:
        return pl.col(metric).lt(getattr(cuts, metric)).fill_null(False)

    right, correctness = pl.col("right"), pl.col("answer_correctness")
    fair = right | (correctness >= cuts.answer_correctness).fill_null(False)
    faults = {
        "unfaithful": low("faithfulness"),
        "astray": low("answer_relevancy") & ~fair,
        "wrong": low("answer_correctness") & ~right,
    }
    bad = pl.any_horizontal(*faults.values(), pl.col("declined").fill_null(False))
    return faults | {"bad_answer": bad, "lacking": low("context_recall") & ~pl.col("quoted")}


def _losses(cuts: DiagnosisSettings) -> list[Rule]:
    """Where the evidence was lost: by its text, by its ids, or else by the judged metrics."""
    text, stage, bad, lacking = map(pl.col, ("text", "stage", "bad_answer", "lacking"))
    traced, unanswered = pl.col("golds").is_not_null(), pl.col("declined").is_null()
    supported, ragged = pl.col("context_recall") >= _FULL, pl.col("mid_sentence")
    by_rank = stage + ":rank"
    buried = (pl.col("context_precision") < cuts.context_precision) & (pl.col("context_precision") > 0)
    return [
        (text == "whole", None),
        ((text == "pieces") & ragged & bad, "chunk_split:pieces"),
        ((text == "pieces") | ((text == "part") & ~ragged & supported), None),
        (pl.col("gap") & (~traced | stage.is_not_null() | text.is_not_null()), "knowledge_gap"),
        (text == "part", _first(_partial_losses(by_rank))),
        (text.is_null() & ~pl.col("by_id") & supported & pl.col("quoted"), None),
        (text.is_null() & pl.col("split") & (pl.col("lost") < pl.col("golds")) & bad, "chunk_split:corpus"),
        (stage.is_not_null(), by_rank),
        (pl.col("split") & text.is_not_null(), "chunk_split:corpus"),
        ((text == "absent") & traced, "packing_loss:text"),
        (pl.col("shortened") & ((text == "absent") | lacking), "packing_loss:corpus"),
        (pl.col("broken_off") & ~pl.col("split"), "packing_loss:opening"),
        (pl.col("broken_off"), "chunk_split:opening"),
        (text == "absent", "not_in_contexts:text"),
        (traced & lacking & (bad | (unanswered & ~pl.col("by_id"))), "packing_loss:judged"),
        (traced, None),
        (pl.col("empty"), "not_in_contexts:empty"),
        (lacking, "not_in_contexts:judged"),
        (buried & (bad | unanswered), "rerank_suboptimal:judged"),
    ]


def _partial_losses(by_rank: pl.Expr) -> list[Rule]:
    """The contexts hold a part of the evidence. Did the chunker cut it, or the packing of the prompt?"""
    lost, cut, split = pl.col("stage").is_not_null(), pl.col("cut"), pl.col("split")
    ranked = pl.min_horizontal("first", "second").is_not_null()
    return [
        (split, "chunk_split:part"),
        (~split & lost, by_rank),
        (~split, "packing_loss:part"),
        (pl.col("golds") > pl.col("texts"), "chunk_split:part"),  # one text lies in several gold chunks
        (lost & ranked, by_rank),  # the part came from a neighbour that overlaps the gold chunk
        (lost | (cut == "head"), "chunk_split:part"),  # packing cuts ends, never beginnings
        (pl.col("golds").is_not_null() | (cut == "end"), "packing_loss:part"),
        (pl.lit(True), "chunk_split:part"),
    ]


def _findings() -> list[Rule]:
    declined, loss, failed = pl.col("declined"), pl.col("loss"), pl.col("failed").is_not_null()
    unanswerable, same = ~pl.col("answerable"), pl.col("answer_correctness") >= _FULL
    has_gold = pl.col("golds").is_not_null() | pl.col("text").is_not_null()
    # Other passages may hold the same facts, and an answer that is right and grounded shows that they did.
    served = pl.col("right") & ~pl.col("bad_answer") & ~(has_gold & pl.col("lacking"))
    # A near miss can pass for right, so lost gold is excused only by the reference itself or a high score.
    served &= ~has_gold | pl.col("quoted") | (pl.col("answer_correctness") >= _BEYOND_DOUBT)
    # Without gold, a failed score may hide a cause that comes before the generator's.
    hidden = failed & ~has_gold & pl.col("context_recall").is_null() & ~pl.col("unfaithful")
    return [
        (pl.col("target_error").is_not_null(), "unexplained:failed"),
        (unanswerable & ~declined, "missed_refusal"),
        (unanswerable | (declined & same), pl.when(failed).then(pl.lit("unexplained:failed"))),
        (loss.is_not_null() & ~served, loss),
        (hidden, "unexplained:failed"),
        (pl.col("blind_refusal") & ~pl.col("near"), "unexplained:refusal"),
        (declined, "needless_refusal"),
        # The gold bears out the reference, and so an answer that is the same, whatever the judge made of it.
        (pl.col("unfaithful") & ~(same & has_gold).fill_null(False), "generation_hallucination"),
        (pl.col("astray"), "off_topic"),
        (pl.col("wrong"), "wrong_answer"),
        (failed, "unexplained:failed"),
    ]


def _first(rules: Sequence[Rule]) -> pl.Expr:
    result = pl.lit(None, pl.String)
    for condition, finding in reversed(rules):
        value = finding if isinstance(finding, pl.Expr) else pl.lit(finding, pl.String)
        result = pl.when(condition).then(value).otherwise(result)
    return result
