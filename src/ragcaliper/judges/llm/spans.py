"""A model's entries as claims, tied to their places in the user's texts."""

import functools
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import cast

from ragcaliper.judges.findings import Claim, Evidence, Span, Verdict
from ragcaliper.judges.llm.replies import Entry
from ragcaliper.text import Piece, sentences
from ragcaliper.text.script import HAN

_UNIT = re.compile(rf"[{HAN}]|[^\W{HAN}]+")


def claims_from(
    entries: Sequence[Entry], pieces: Mapping[int, Piece], passages: Sequence[str] = ()
) -> tuple[Claim, ...]:
    """The claims about `pieces`, in the text's order. One that the model repeats counts once."""
    by_sentence: dict[int, dict[str, Entry]] = {number: {} for number in pieces}
    for entry in entries:
        if entry.is_claim and entry.sentence in pieces:
            by_sentence[entry.sentence].setdefault(entry.claim, entry)
    return tuple(
        _claim(entry, pieces[number], len(found) == 1, passages)
        for number, found in by_sentence.items()
        for entry in found.values()
    )


def _claim(entry: Entry, sentence: Piece, alone: bool, passages: Sequence[str]) -> Claim:
    quoted, supported = _quoted(entry.quote, sentence), entry.verdict == "supported"
    text, place = entry.claim.strip() or quoted.text, sentence if alone else quoted
    cited = sorted(set(entry.evidence)) if passages else []
    return Claim(
        text,
        place.start,
        place.end,
        cast(Verdict, entry.verdict),
        float(supported),
        tuple(_evidence(text, number - 1, passages[number - 1]) for number in cited),
        entry.reason,
        () if supported else (Span(quoted.start, quoted.end),),
    )


def _quoted(quote: str, sentence: Piece) -> Piece:
    """Where a quote stands, whatever became of its case and punctuation; the whole sentence if nowhere."""
    if quote.strip() and (start := sentence.text.find(quote)) >= 0:
        return sentence.part(start, start + len(quote))
    pattern = r"\W*".join(_UNIT.findall(quote))
    found = re.search(pattern, sentence.text, re.IGNORECASE) if pattern else None
    return sentence.part(*found.span()) if found else sentence


def _evidence(claim: str, index: int, passage: str) -> Evidence:
    """The model names the passage; within it, the sentence that shares the most wording is pointed out."""
    wanted = _wording(claim)
    shared, start, end = max(
        ((len(wanted & wording), piece.start, piece.end) for piece, wording in _indexed(passage)),
        key=lambda candidate: candidate[0],
        default=(0, 0, 0),
    )
    return Evidence(index, start, end) if shared else Evidence(index, 0, len(passage))


@functools.lru_cache(maxsize=256)
def _indexed(passage: str) -> list[tuple[Piece, set[object]]]:
    return [(piece, _wording(piece.text)) for piece in sentences(passage)]


def _wording(text: str) -> set[object]:
    """Words or characters, and their pairs. Segmenting Chinese would load a dictionary for no gain."""
    units = _UNIT.findall(text.lower())
    return {*units, *pairwise(units)}
