"""Each gold id, followed from the retriever through the reranker to the contexts."""

import polars as pl

from ragcaliper.diagnosis.causes import CAUSES
from ragcaliper.metrics.ranking.gold import RETRIEVER
from ragcaliper.settings import Settings
from ragcaliper.settings.diagnosis import DiagnosisSettings

_KEY = ["row", "document"]
_LISTS = {"retrieved_ids": "first", "reranked_ids": "second", "context_ids": "placed"}


def rank_facts(samples: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """For each sample: how many `golds` were followed and `lost`, and the one that was lost earliest.

    That one has its `document`, `stage` (a cause), and its `first` and `second` ranks, before and after the
    reranker. `needed` is the top-k that would have kept them all. `golds` is null if no id can be followed.
    """
    cuts, rows = settings.diagnosis, _lists(samples, settings.diagnosis)
    gold = _needed(_ranks(samples).join(rows, "row"), settings).with_columns(stage=_stage(cuts))
    lost, final = pl.col("stage").is_not_null(), pl.col("final")
    traced = (
        gold.sort("row", "stage", "final", nulls_last=True)
        .group_by("row")
        .agg(
            pl.col("document", "stage", "first", "second").first(),
            golds=pl.len(),
            lost=lost.sum(),
            needed=pl.when(~(lost & final.is_null()).any()).then(final.filter(lost).max()),
        )
    )
    return rows.join(traced, "row", "left", maintain_order="left").cast({"stage": pl.String}).drop("row")


def _lists(samples: pl.DataFrame, cuts: DiagnosisSettings) -> pl.DataFrame:
    """How much of each sample's ranking is known."""
    depth = pl.max_horizontal(pl.col("retrieved_ids", "reranked_ids").list.len())
    ranks = pl.col("relevant_ranks")  # a run of TREC files keeps no lists, which were at least this long
    depth = depth.fill_null(pl.when(ranks.is_not_null()).then(ranks.list.max().max()))
    # Where others are recorded in full, a list that ends part of the way down has run out of matches.
    ran_out = (depth == 0) | ((depth > cuts.top_k) & (depth.max() >= cuts.candidates))
    return samples.select(
        row=pl.int_range(pl.len(), dtype=pl.UInt32),
        depth=depth,
        deep=((depth >= cuts.candidates) | ran_out).fill_null(False),
        reranked=pl.col("reranked_ids").is_not_null(),
        by_id=pl.col("context_ids").is_not_null(),
        seen=pl.coalesce(pl.col("contexts").list.len(), pl.col("context_ids").list.len()),
    )


def _ranks(samples: pl.DataFrame) -> pl.DataFrame:
    """The rank of each gold id in each of the three lists."""
    gold = None
    for field, name in _LISTS.items():
        stored = ["relevant_ranks"] if field == "retrieved_ids" else []
        lists = samples.select("relevant_ids", "relevant_grades", *stored, retrieved_ids=field)
        found = RETRIEVER.ranks(lists).rename({"rank": name})
        gold = found if gold is None else gold.join(found, [*_KEY, "grade"], "full", coalesce=True)
    assert gold is not None
    return gold.sort(_KEY)


def _needed(gold: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """The gold of the top grade. More of it than could ever fit are alternatives, and the best will do."""
    grade = pl.col("grade")
    room = pl.max_horizontal("seen", settings.diagnosis.top_n)
    relevant = (grade > 0) & (grade >= (settings.retrieval.min_grade or 0))
    return (
        gold.filter(relevant, grade == grade.max().over("row"))
        .with_columns(final=pl.when("reranked").then("second").otherwise("first"))
        .sort("row", "placed", "final", "first", "document", nulls_last=True)
        .filter((pl.len().over("row") <= room) | pl.col("row").is_first_distinct())
    )


def _stage(cuts: DiagnosisSettings) -> pl.Expr:
    """Where a gold id was lost, or null. Contexts without ids are taken to be the top of the ranking."""
    final, best = pl.col("final"), pl.min_horizontal("first", "second")
    presumed = final <= pl.col("seen").fill_null(cuts.top_n)
    return (
        pl.when(pl.when("by_id").then(pl.col("placed").is_not_null()).otherwise(presumed))
        .then(None)
        .when(final <= pl.max_horizontal("seen", cuts.top_n))
        .then(pl.lit("packing_loss"))
        .when(best <= cuts.top_k)
        .then(pl.lit("rerank_suboptimal"))
        .when(best <= cuts.candidates)
        .then(pl.lit("topk_truncation"))
        .when("deep")
        .then(pl.lit("upstream_retrieval_miss"))
        .otherwise(pl.lit("not_in_contexts"))
        .cast(pl.Enum(CAUSES))
    )
