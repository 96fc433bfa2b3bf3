"""What each of several chunkings does to a gold set's evidence."""

from collections.abc import Mapping
from typing import Any, get_args

import polars as pl

from ragcaliper.corpus.cuts import Fate, place
from ragcaliper.corpus.locate import distinct_evidence
from ragcaliper.corpus.reading import read_corpus
from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.samples.reader import Dataset

_PLACEMENTS = pl.Schema(
    {"fate": pl.String(), "share": pl.Float64(), "chunks": pl.List(pl.String), "cuts": pl.List(pl.Int64)}
)


def compare_chunkings(gold: Dataset, corpora: Mapping[str, Any], encoding: str | None = None) -> pl.DataFrame:
    """A row for each named `corpus` and each sample's `id` and `evidence`, with its placement."""
    evidence, tables = _evidence_of(gold), []
    for name, source in corpora.items():
        corpus = read_corpus(source, encoding)
        ids = corpus["id"].to_list()
        placed = place(evidence["evidence"].to_list(), corpus["text"].to_list())
        rows = [(each.fate, each.share, [ids[i] for i in each.chunks], list(each.cuts)) for each in placed]
        placements = pl.DataFrame(rows, _PLACEMENTS, orient="row")
        tables.append(evidence.select(pl.lit(name).alias("corpus"), pl.all(), *placements))
    return pl.concat(tables)


def count_fates(placements: pl.DataFrame) -> pl.DataFrame:
    """For each corpus, how many evidence texts there are, and how many are whole, cut and missing."""
    counts = {fate: (pl.col("fate") == fate).sum() for fate in get_args(Fate)}
    return placements.group_by("corpus", maintain_order=True).agg(evidence=pl.len(), **counts)


def _evidence_of(gold: Dataset) -> pl.DataFrame:
    samples = gold.samples
    rows = samples.select("id", "evidence").iter_rows() if "evidence" in samples.columns else ()
    texts = [(key, text) for key, own in rows for text in distinct_evidence(own)]
    if not texts:
        raise InputError(
            tr(
                f"{gold.source} has no evidence. Give the gold passages as text in a column named evidence, "
                "or name their column with --column evidence=NAME.",
                f"{gold.source} 中没有证据。请在 evidence 列中给出证据原文，"
                "或用 --column evidence=列名 指定该列。",
            )
        )
    return pl.DataFrame(texts, ["id", "evidence"], orient="row")
