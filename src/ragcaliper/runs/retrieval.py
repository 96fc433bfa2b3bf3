"""Scoring a retriever from its results and the relevance judgments. No model is loaded."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from ragcaliper.blocking import blocking
from ragcaliper.errors import InputError
from ragcaliper.language import Language, speaking, tr
from ragcaliper.metrics import catalog, ranking
from ragcaliper.metrics.base import Metric
from ragcaliper.metrics.ranking.gold import mismatch_warning, repeats_warning
from ragcaliper.metrics.ranking.order import drop_repeats, find_ranks
from ragcaliper.report.progress import progress_if
from ragcaliper.report.wording import some
from ragcaliper.runs.evaluate import Metrics
from ragcaliper.runs.job import Job, run_job
from ragcaliper.runs.result import Result
from ragcaliper.samples.identity import version_of
from ragcaliper.samples.rankings import read_pairs, read_queries
from ragcaliper.samples.reader import Dataset
from ragcaliper.settings import Settings, load_settings, split_names
from ragcaliper.settings.retrieval import Gain

_GOLD = {"relevant_ids": "document", "relevant_grades": "grade", "relevant_ranks": "rank"}


async def aevaluate_retrieval(
    qrels: Any,
    run: Any,
    metrics: Metrics = None,
    *,
    gain: Gain | None = None,
    min_grade: float | None = None,
    queries: Any = None,
    name: str | None = None,
    encoding: str | None = None,
    lang: Language | None = None,
    progress: bool = True,
    **settings: Any,
) -> Result:
    """Score ranked results against judgments, store the run and return it. Each judged query is a sample.

    Args:
        qrels: A TREC or BEIR file, a table, or a dict from query to {document: grade} or to [document].
        run: A TREC file, a table, or a dict from query to {document: score} or to [document] in order.
        metrics: By default recall@50, precision@5, mrr and ndcg@10.
        gain: What a grade is worth to NDCG: "exp" (2^grade - 1, the default) or "linear" (trec_eval's).
        min_grade: The lowest grade that is relevant. By default, any above 0.
        queries: A table with each query's id, its text, and tags to slice by.
        name: A name for the run.
        encoding: The files' encoding, if it is not detected rightly.
        lang: The language of reasons and messages. By default, the locale's.
        progress: Whether to show progress and warnings on standard error.
        **settings: Any key of `ragcaliper.toml`, such as `by="topic"`.
    """
    with speaking(lang):
        given = {key: value for key, value in (("gain", gain), ("min_grade", min_grade)) if value is not None}
        loaded = load_settings(**settings | {"retrieval": dict(settings.get("retrieval") or {}) | given})
        wanted = _metrics(metrics, loaded)
        dataset = _read(qrels, run, encoding)
        if queries is not None:
            table = read_queries(queries, encoding, lambda tag: catalog.find(tag, loaded) is not None)
            dataset = _with_queries(dataset, table)
        elif not settings.get("by"):  # the project's tags are those of its samples, not of these files
            loaded = loaded.model_copy(update={"by": []})
        job = Job(dataset, loaded, wanted, name=name, kind="retrieval", progress=progress_if(progress))
        return await run_job(job)


evaluate_retrieval = blocking(aevaluate_retrieval)


def _metrics(names: Metrics, settings: Settings) -> list[Metric]:
    """Those asked for, or else those of the project's that these files allow, or else the defaults."""
    fields = {"id", *_GOLD}
    wanted = catalog.resolve(split_names(names) or (), settings)
    if others := ", ".join(each.name for each in wanted if each.lacks(fields)):
        raise InputError(
            tr(
                f"{others} cannot be computed from qrels and a run; use `ragcaliper eval`. ",
                f"仅凭 qrels 和检索结果无法计算 {others}，请使用 `ragcaliper eval`。",
            )
            + ranking.naming_rule()
        )
    configured = (ranking.find(catalog.canonical(name), settings.retrieval) for name in settings.metrics)
    usual = [each for each in configured if each and not each.lacks(fields)]
    return wanted or usual or catalog.resolve(ranking.DEFAULTS, settings)


def _read(qrels: Any, run: Any, encoding: str | None) -> Dataset:
    """A sample for each judged query. The ranks of its judged documents stand for its whole ranking."""
    qrels_name, run_name = _name_of(qrels, "qrels"), _name_of(run, "run")
    judged, judgments = _in_stretches(read_pairs(qrels, "grade", encoding))
    if judgments.is_empty():
        raise InputError(tr(f"{qrels_name} holds no judgments.", f"{qrels_name} 中没有相关性标注。"))
    ids = judged["query"].unique(maintain_order=True).alias("id")
    gold = drop_repeats(_numbered(judged, judgments, ids), "grade")
    asked, lines = _in_stretches(read_pairs(run, "score", encoding))
    results = _numbered(asked, lines, ids)
    ranks, repeats = find_ranks(results, gold)
    gold = gold.with_columns(ranks)
    lists = gold.group_by("row").agg(**_GOLD).sort("row").drop("row")
    samples = pl.DataFrame([ids, *lists])

    queries = asked["query"].unique(maintain_order=True)
    unanswered, unjudged = _beyond(ids, queries), _beyond(queries, ids)
    warnings = [
        *repeats_warning(qrels_name, judgments.height - gold.height),
        *repeats_warning(run_name, repeats),
        *_counted(
            tr("Judged queries with no results, scored 0: ", "有标注但没有检索结果的查询（记 0 分）："),
            unanswered,
        ),
        *_counted(tr("Unjudged queries, left out: ", "没有标注的查询（不计入）："), unjudged),
        *(mismatch_warning(ids, unjudged, queries=True) if results.is_empty() else ()),
        *mismatch_warning(gold["document"], results["document"]),
    ]
    version = version_of(samples.drop("relevant_ranks"))  # of the judgments, so two retrievers share it
    return Dataset(samples, f"{qrels_name}, {run_name}", {}, version, tuple(warnings))


def _name_of(source: Any, otherwise: str) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else otherwise


def _in_stretches(batches: Iterable[pl.DataFrame]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The `query` and `len` of each stretch of lines, and the lines without their query.

    A query's lines nearly always stand together, so this saves both memory and look-ups.
    """
    stretches, lines = [], []
    for batch in batches:
        stretches.append(batch["query"].rle().struct.unnest().rename({"value": "query"}))
        lines.append(batch.drop("query"))
    return pl.concat(stretches), pl.concat(lines, rechunk=False)


def _numbered(stretches: pl.DataFrame, lines: pl.DataFrame, ids: pl.Series) -> pl.DataFrame:
    """The lines whose query is among `ids`, with its place there as `row`."""
    places = stretches["query"].cast(pl.Enum(ids), strict=False).to_physical().cast(pl.UInt32)
    rows = np.repeat(places.fill_null(len(ids)).to_numpy(), stretches["len"].to_numpy())
    numbered = lines.with_columns(row=rows)
    return numbered.filter(pl.col("row") < len(ids)) if places.has_nulls() else numbered


def _counted(words: str, queries: pl.Series) -> list[str]:
    """A warning about these queries, if there are any."""
    return (
        [f"{words}{len(queries):,} ({some(queries.head().str.head(60).to_list())})"] if len(queries) else []
    )


def _beyond(ids: pl.Series, others: pl.Series) -> pl.Series:
    return ids.filter(~ids.is_in(others.implode()))


def _with_queries(dataset: Dataset, queries: pl.DataFrame) -> Dataset:
    samples = dataset.samples.join(queries, on="id", how="left", maintain_order="left")
    words = tr("Judged queries that the table of queries lacks: ", "查询表中缺少的已标注查询：")
    absent = _counted(words, _beyond(samples["id"], queries["id"]))
    return replace(dataset, samples=samples, warnings=(*dataset.warnings, *absent))
