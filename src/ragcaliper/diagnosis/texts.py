"""What the contexts hold of each sample's evidence, reference and question, word for word."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, product

import polars as pl

from ragcaliper.corpus.locate import Letters, distinct_evidence, locate_letters

_FATES = ("absent", "part", "pieces", "whole")
_TEXT = pl.Schema({"text": pl.String, "share": pl.Float64, "mid_sentence": pl.Boolean, "cut": pl.String})
_NO_ACCIDENT = 6  # bytes; a shorter reference turns up in unrelated passages
_SENTENCE_END = re.compile(r"[\n。！？]|[.!?]\s")

Fate = tuple[str | None, float | None, bool, str | None]


def text_facts(samples: pl.DataFrame, coverage: pl.Series | None) -> pl.DataFrame:
    """The fate of each sample's worst-served evidence: `text` is one of `_FATES`, or null if unknown.

    Of a part, `cut` says what is missing: the `head`, the `tail`, or the tail at the `end` of all contexts.
    `coverage`, the run's `gold_coverage`, saves looking again for evidence that is known to be absent.
    """
    rows = samples.select("evidence", "contexts", coverage=pl.lit(coverage, pl.Float64)).with_row_index("row")
    known = rows.drop_nulls(["evidence", "contexts"]).filter(pl.col("evidence").list.len() > 0)
    pairs = known.explode("evidence").with_row_index("text").explode("contexts")  # this copies no text
    verbatim = pl.col("contexts").str.contains(pl.col("evidence"), literal=True).fill_null(False)
    pairs = pairs.select(
        "row", "text", held=verbatim & (pl.col("evidence").str.len_bytes() >= 2 * _NO_ACCIDENT)
    )
    counts = pairs.group_by("row", "text").agg(pl.any("held")).group_by("row").agg(pl.mean("held"))
    held = pl.col("held")
    plain = known.join(counts, "row").with_columns(
        text=pl.when(held == 1).then(pl.lit("whole")).when(held == pl.col("coverage")).then(pl.lit("absent"))
    )
    unclear, reduce = plain.filter(pl.col("text").is_null()), lru_cache(10_000)(Letters)
    fates = [
        _worst_fate(evidence, [reduce(context) for context in contexts])
        for evidence, contexts in unclear.select("evidence", "contexts").iter_rows()
    ]
    looked = pl.DataFrame(fates, _TEXT, orient="row").with_columns(unclear["row"])
    found = pl.concat([looked, plain.select("row", "text").drop_nulls()], how="diagonal")
    counted = rows.select("row", texts=pl.col("evidence").list.len())
    return counted.join(found, "row", "left", maintain_order="left").drop("row")


def quotes_reference(samples: pl.DataFrame) -> list[bool]:
    """Whether a reference stands in the contexts as it is: in the gold ones, where they are known."""

    def quoted(references: list[str], contexts: list[str], ids: list[str], gold: list[str]) -> bool:
        own = [text for text, name in zip(contexts, ids, strict=False) if name in gold]
        text, least = "\0".join(own or contexts).lower(), 1 if own else _NO_ACCIDENT
        bare = (reference.strip(" .。").lower() for reference in references)
        return any(len(each.encode()) >= least and each in text for each in bare)

    fields = samples.select(pl.col("reference", "contexts", "context_ids", "relevant_ids").fill_null([]))
    return [quoted(*row) for row in fields.iter_rows()]


def shares_question(samples: pl.DataFrame) -> list[bool]:
    """Whether some context has half of the question's terms."""
    from ragcaliper.text import terms

    def shared(question: str | None, contexts: list[str] | None) -> bool:
        wanted, texts = set(terms(question or "")), map(str.lower, contexts or ())
        return any(2 * sum(term in text for term in wanted) >= len(wanted) for text in texts)

    return [shared(*row) for row in samples.select("question", "contexts").iter_rows()]


def breaks_off(samples: pl.DataFrame) -> list[bool]:
    """Whether a context ends in the first words of the evidence: too few of them to count as a part."""

    def opens(evidence: str, context: str) -> bool:
        ending = _SENTENCE_END.split(context.rstrip().removesuffix("...").rstrip("…"))[-1].strip()
        return len(ending.encode()) >= 2 * _NO_ACCIDENT and evidence.startswith(ending) and evidence != ending

    rows = samples.select("evidence", "contexts").iter_rows()
    return [any(opens(*pair) for pair in product(evidence, contexts)) for evidence, contexts in rows]


def cut_short(samples: pl.DataFrame, passages: pl.Series) -> list[bool]:
    """Whether a context is the beginning of one of the `holders`, without the evidence or the reference."""
    wanted = pl.coalesce("evidence", "reference")
    rows = samples.select(pl.col("holders", "contexts").fill_null([]), wanted.fill_null([])).iter_rows()
    return [
        any(_stops_before(*each) for each in product(contexts, facts, passages.gather(holders)))
        for holders, contexts, facts in rows
    ]


def _stops_before(context: str, fact: str, passage: str) -> bool:
    """The context may lack a heading. One that is another paragraph of the passage was never cut."""
    kept, wanted = Letters(context.strip().rpartition("\n\n")[2]).text, Letters(fact).text
    if len(kept.encode()) < 2 * _NO_ACCIDENT or wanted in kept:
        return False
    for paragraph in passage.split("\n\n"):
        lines = [Letters(line).text for line in paragraph.splitlines()]
        whole = "".join(lines)
        if (start := whole.find(kept)) in accumulate(map(len, lines), initial=0) and wanted in whole[start:]:
            return True
    return False


def _worst_fate(evidence: Sequence[str], contexts: Sequence[Letters]) -> Fate:
    fates = [_fate(Letters(text), contexts) for text in distinct_evidence(evidence)]
    return min(fates, key=lambda fate: _FATES.index(fate[0]), default=(None, None, False, None))


def _fate(evidence: Letters, contexts: Sequence[Letters]) -> Fate:
    found = locate_letters(evidence, contexts)
    if found.whole or not found.share:
        return "whole" if found.whole else "absent", found.share, False, None
    mid_sentence = any(at not in evidence.breaks for piece in found.pieces for at in (piece.start, piece.end))
    heads = [piece.passage for piece in found.pieces if piece.start == 0]
    cut = "head" if not heads else "end" if len(contexts) - 1 in heads else "tail"
    return "pieces" if found.share == 1 else "part", found.share, mid_sentence, cut
