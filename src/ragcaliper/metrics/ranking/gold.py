"""Where each sample's gold stands in its ranking, by id or else by evidence text."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from ragcaliper.corpus.locate import distinct_evidence, locate
from ragcaliper.language import tr
from ragcaliper.metrics.ranking.order import drop_repeats, find_ranks
from ragcaliper.samples.sample import FIELDS

ENTRIES = pl.Schema(
    {"row": pl.UInt32, "grade": pl.Float64, "rank": pl.UInt32, "credit": pl.UInt32, "skipped": pl.String}
)
"""What `Gold` is made from. A sample that cannot be scored has one entry, which says why it is `skipped`."""


@dataclass(frozen=True)
class Stage:
    """One of a sample's rankings: the retriever's, or the reranker's."""

    needs: tuple[str, ...]
    reranked: bool = False

    def ranks(self, samples: pl.DataFrame) -> pl.DataFrame:
        """The `row`, `document`, `grade` and `rank` of each gold id, for the rows that have ranked ids.

        A rank counts from 1, and is null if the document was not retrieved.
        """
        rows = self._rows(samples)
        stored = _gold(rows.filter(pl.col("relevant_ranks").is_not_null()))
        listed = rows.filter(pl.col("relevant_ranks").is_null(), pl.col("ranked").is_not_null())
        gold = drop_repeats(_gold(listed), "grade")
        ranks, _ = find_ranks(_results(listed), gold)
        return _in_row_order([stored, gold.with_columns(ranks)])

    def entries(self, samples: pl.DataFrame) -> pl.DataFrame:
        """`ENTRIES` for every sample, in order."""
        by_id = self.ranks(samples).drop("document").with_columns(credit=1, skipped=None)
        rest = self._rows(samples).filter(~pl.col("row").is_in(by_id["row"].unique().implode()))
        given = rest.select("row", "evidence", "contexts", pl.col("relevant_ids").list.len())
        others = [(row, *entry) for row, *sample in given.iter_rows() for entry in _by_text(*sample)]
        return _in_row_order([by_id.cast(ENTRIES), pl.DataFrame(others, ENTRIES, orient="row")])

    def warnings(self, samples: pl.DataFrame) -> list[str]:
        rows = self._rows(samples).filter(pl.col("relevant_ids").is_not_null())
        if rows["relevant_ranks"].null_count() < rows.height:
            return []  # the lists are not kept, and were checked when they were read
        results, gold = _results(rows), _gold(rows)
        field = "reranked_ids" if self.reranked else "retrieved_ids"
        notes = []
        for table, value, name in ((results, "score", field), (gold, "grade", "relevant_ids")):
            notes += repeats_warning(name, table.height - drop_repeats(table, value).height)
        return notes + mismatch_warning(gold["document"], results["document"])

    def _rows(self, samples: pl.DataFrame) -> pl.DataFrame:
        """The fields that rankings are scored from, null where the samples or this stage lack them."""

        def field(name: str, applies: bool = True) -> pl.Expr:
            present = applies and name in samples.columns
            return pl.col(name) if present else pl.lit(None, FIELDS[name]).alias(name)

        first = not self.reranked
        nothing = pl.when(field("contexts").list.len() == 0).then(field("contexts"))
        ranked = pl.coalesce(field("retrieved_ids"), field("context_ids"), nothing)
        return samples.select(
            pl.int_range(pl.len(), dtype=pl.UInt32).alias("row"),
            field("relevant_ids"),
            field("relevant_grades"),
            field("relevant_ranks", first),
            field("evidence", first),
            field("contexts"),
            ranked=ranked if first else field("reranked_ids"),
        )


RETRIEVER = Stage(("relevant_ids|evidence", "retrieved_ids|context_ids|contexts|relevant_ranks"))
RERANKER = Stage(("relevant_ids", "reranked_ids"), reranked=True)


def repeats_warning(source: str, count: int) -> list[str]:
    note = tr(
        f"{source}: a document that is repeated for one query counts once, at its best. Repeats: {count:,}.",
        f"{source}：同一查询下重复的文档只计一次（取最好的一条），共有 {count:,} 条重复。",
    )
    return [note] if count else []


def mismatch_warning(gold: pl.Series, retrieved: pl.Series, queries: bool = False) -> list[str]:
    """A warning if the two sides have no id in common."""
    if gold.is_empty() or retrieved.is_empty():
        return []
    # The first few nearly always settle it.
    for ours, theirs in ((gold.head(1_000), retrieved.head(10_000)), (gold, retrieved)):
        if theirs.is_in(ours.implode()).any():
            return []
    kind = tr("query", "查询") if queries else tr("document", "文档")
    ours_shown, theirs_shown = repr(gold[0][:60]), repr(retrieved[0][:60])
    return [
        tr(
            f"No {kind} id matches anywhere, so the two sides probably use different ids: "
            f"the gold has {ours_shown}, and the results have {theirs_shown}.",
            f"没有任何{kind} ID 能对上，两边很可能使用了不同的 ID："
            f"标注中形如 {ours_shown}，检索结果中形如 {theirs_shown}。",
        )
    ]


def _gold(rows: pl.DataFrame) -> pl.DataFrame:
    size = pl.col("relevant_ids").list.len()
    lists = rows.filter(size > 0).select(
        "row",
        document="relevant_ids",
        grade=pl.col("relevant_grades").fill_null(pl.lit(1.0, pl.Float64).repeat_by(size)),
        rank=pl.col("relevant_ranks").fill_null(pl.lit(None, pl.UInt32).repeat_by(size)),
    )
    return lists.explode("document", "grade", "rank")


def _results(rows: pl.DataFrame) -> pl.DataFrame:
    """The ranked lists as scored results. A passage without an id keeps its place."""
    lists = rows.select("row", document="ranked").filter(pl.col("document").list.len() > 0)
    scored = lists.with_columns(score=pl.int_ranges(0, -pl.col("document").list.len().cast(pl.Int64), -1))
    results = scored.explode("document", "score")
    if results["document"].has_nulls():
        results = results.with_columns(pl.col("document").fill_null(pl.format("(no id) {}", "score")))
    return results.cast({"score": pl.Float64})


def _in_row_order(tables: list[pl.DataFrame]) -> pl.DataFrame:
    table = pl.concat(tables)
    return table if table["row"].is_sorted() else table.sort("row", maintain_order=True)


def _by_text(
    evidence: Sequence[str] | None, contexts: Sequence[str] | None, gold_ids: int | None
) -> list[tuple[float | None, int | None, int, str | None]]:
    """An entry for each context that matches some evidence, and for each evidence that none matches."""
    wanted = distinct_evidence(evidence)
    if not wanted or contexts is None:
        return [(None, None, 0, _why_skipped(bool(wanted), bool(gold_ids)))]
    found = [location.matches for location in locate(wanted, list(dict.fromkeys(contexts)))]
    firsts = Counter(matches[0] for matches in found if matches)
    return [
        *((1.0, passage + 1, firsts[passage], None) for passage in sorted(set().union(*found))),
        *((1.0, None, 1, None) for matches in found if not matches),
    ]


def _why_skipped(has_evidence: bool, has_ids: bool) -> str:
    if has_ids:
        return tr("no retrieved_ids, and the contexts have no ids", "缺少 retrieved_ids，上下文也没有 ID")
    if has_evidence:
        return tr("no contexts to look for the evidence in", "缺少 contexts，无法查找证据")
    return tr("the gold list is empty", "标注列表为空")
