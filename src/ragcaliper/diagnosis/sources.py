"""What the corpus adds to a diagnosis: whether it holds each sample's facts at all, and in which chunk."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from ragcaliper.corpus.cuts import Placement, place
from ragcaliper.corpus.locate import distinct_evidence
from ragcaliper.corpus.search import Index
from ragcaliper.samples.sample import FIELDS
from ragcaliper.text import terms

_FOUND = pl.Schema(
    {name: FIELDS[name] for name in ("relevant_ids", "relevant_grades", "evidence")}
    | {"gap": pl.Boolean(), "split": pl.Boolean()}
)
_MOST_OF_IT = 0.8
_SEARCHED = 5


def consult(samples: pl.DataFrame, corpus: pl.DataFrame, doubtful: pl.Series) -> pl.DataFrame:
    """The samples with `gap` and `split`, and with gold ids and evidence each filled in from the other.

    A `doubtful` sample with neither is a gap if no passage on its subject has the words of its reference.
    """
    ids, texts = corpus["id"].to_list(), corpus["text"].to_list()
    evidence = distinct_evidence(samples["evidence"].explode().drop_nulls().unique().to_list())
    placed = dict(zip(evidence, place(evidence, texts) if evidence else (), strict=True))
    passages = dict(zip(ids, texts, strict=True)) if _shares_ids(samples, corpus["id"]) else {}
    rows = samples.select("relevant_ids", "relevant_grades", "evidence", "reference").iter_rows(named=True)
    found = pl.DataFrame([_look_up(row, placed, passages, ids) for row in rows], _FOUND)
    unknown = (found["gap"].is_null() & samples["reference"].is_not_null() & doubtful).arg_true()
    if len(unknown):
        index = Index(texts)
        asked = samples[unknown].select(pl.col("question").fill_null(""), "reference").iter_rows()
        gaps = [
            not any(_has(index, texts, question, each) for each in answers) for question, answers in asked
        ]
        found = found.with_columns(found["gap"].scatter(unknown, gaps))
    return samples.with_columns(found)


def _shares_ids(samples: pl.DataFrame, ids: pl.Series) -> bool:
    """A corpus with ids of its own, such as row numbers, says nothing about the run's ids."""
    lists = (samples[name].explode() for name in ("relevant_ids", "context_ids", "retrieved_ids"))
    return any(each.is_in(ids.implode()).any() for each in lists)


def _look_up(
    row: dict[str, Any], placed: Mapping[str, Placement], passages: Mapping[str, str], ids: Sequence[str]
) -> dict[str, Any]:
    named = row["relevant_ids"] or []
    grades = row["relevant_grades"] or [1] * len(named)
    gold = [name for name, grade in zip(named, grades, strict=True) if grade == max(grades) > 0]
    present = [passages[name] for name in gold if name in passages]
    if own := [placed[text] for text in row["evidence"] or () if text in placed]:
        fates = {each.fate for each in own}
        row |= {"gap": "missing" in fates, "split": "cut" in fates}
        if passages and not present and fates == {"whole"}:
            holders = list(dict.fromkeys(ids[each.chunks[0]] for each in own))
            row |= {"relevant_ids": holders, "relevant_grades": None}
    elif gold and passages:
        row |= {"gap": len(present) < len(gold), "split": _straddles(row["reference"] or (), present)}
        row["evidence"] = present if len(gold) == 1 else None  # several may be alternatives
    return row


def _straddles(references: Sequence[str], chunks: Sequence[str]) -> bool:
    return any(each in "".join(chunks) and each not in "\0".join(chunks) for each in references)


def _has(index: Index, texts: Sequence[str], question: str, reference: str) -> bool:
    wanted = set(terms(reference))
    near = (texts[hit.passage] for hit in index.search(f"{question} {reference}", _SEARCHED))
    return any(len(wanted & set(terms(text))) >= _MOST_OF_IT * len(wanted) for text in near)
