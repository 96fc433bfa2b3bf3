"""What the corpus adds to a diagnosis: whether it holds each sample's facts at all, and in which chunk."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from ragcaliper.corpus.cuts import Placement, place
from ragcaliper.corpus.locate import distinct_evidence
from ragcaliper.corpus.search import Index
from ragcaliper.samples.sample import FIELDS
from ragcaliper.text import fold, terms

_FOUND = pl.Schema(
    {name: FIELDS[name] for name in ("relevant_ids", "relevant_grades", "evidence")}
    | {"gap": pl.Boolean(), "split": pl.Boolean(), "holders": pl.List(pl.UInt32)}
)
_MOST_OF_IT = 0.8
_SEARCHED = 5


def consult(samples: pl.DataFrame, corpus: pl.DataFrame, doubtful: pl.Series) -> pl.DataFrame:
    """The samples with `gap` and `split`, and with gold ids and evidence each filled in from the other.

    `holders` are the rows of the corpus that hold a sample's facts. A `doubtful` sample with neither ids nor
    evidence is a gap if no passage on its subject has the words of its reference.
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
        holders = [
            [at for reference in references for at in _holders(index, texts, question, reference)]
            for question, references in asked
        ]
        searched = pl.DataFrame({"row": unknown, "holders": holders}, schema_overrides=_FOUND)
        searched = searched.with_columns(gap=pl.col("holders").list.len() == 0)
        found = found.with_row_index("row").update(searched, "row").drop("row")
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
        holders = list(dict.fromkeys(each.chunks[0] for each in own if each.fate == "whole"))
        row |= {"gap": "missing" in fates, "split": "cut" in fates, "holders": holders}
        if passages and not present and fates == {"whole"}:
            row |= {"relevant_ids": [ids[at] for at in holders], "relevant_grades": None}
    elif gold and passages:
        row |= {"gap": len(present) < len(gold), "split": _straddles(row["reference"] or (), present)}
        row["evidence"] = present if len(gold) == 1 else None  # several may be alternatives
    return row


def _straddles(references: Sequence[str], chunks: Sequence[str]) -> bool:
    return any(each in "".join(chunks) and each not in "\0".join(chunks) for each in references)


def _holders(index: Index, texts: Sequence[str], question: str, reference: str) -> list[int]:
    wanted = set(terms(reference))

    def holds(text: str) -> bool:
        """Inside a Chinese sentence, the same characters may be split into other words."""
        own, folded = set(terms(text)), fold(text)
        found = sum(term in own or (not term.isascii() and term in folded) for term in wanted)
        return found >= _MOST_OF_IT * len(wanted)

    near = (hit.passage for hit in index.search(f"{question} {reference}", _SEARCHED))
    return [at for at in near if holds(texts[at])]
