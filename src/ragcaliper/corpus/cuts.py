"""Which gold evidence the boundaries of a chunked corpus cut."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from ragcaliper.corpus.locate import Letters, Location, Piece, locate_letters

Fate = Literal["whole", "cut", "missing"]


@dataclass(frozen=True, slots=True)
class Placement:
    """What a chunking did to one evidence text."""

    fate: Fate
    """In one chunk; all there, but in no single chunk; or not all there."""
    share: float
    """How much of it the corpus holds."""
    chunks: tuple[int, ...]
    """The chunks that hold it whole, or else those that hold its pieces, in the evidence's order."""
    cuts: tuple[int, ...]
    """The offsets in the evidence at which one of those chunks ends and another must go on."""


def place(evidence: Sequence[str], chunks: Sequence[str]) -> list[Placement]:
    """Look for each evidence text in all of a corpus."""
    corpus = [Letters(chunk) for chunk in chunks]
    texts = pl.Series([chunk.text for chunk in corpus], dtype=pl.String)
    wanted = {text: Letters(text) for text in evidence}
    placed: dict[str, Placement] = {}
    # Most evidence is whole, and a search for all of it has few false leads. Only the rest needs seeds.
    for seeds_of in (_all_of, _seeds):
        left = [
            letters for text, letters in wanted.items() if text not in placed or placed[text].fate != "whole"
        ]
        for letters, leads in zip(left, _leads([seeds_of(letters) for letters in left], texts), strict=True):
            # A neighbour may hold a scrap that is shorter than any seed.
            near = sorted({i for lead in leads for i in (lead - 1, lead, lead + 1) if 0 <= i < len(corpus)})
            location = locate_letters(letters, [corpus[i] for i in near])
            placed[letters.original] = _placement(letters, location, near)
    return [placed[text] for text in evidence]


def _all_of(evidence: Letters) -> set[str]:
    return {evidence.text} - {""}


def _seeds(evidence: Letters) -> set[str]:
    """Stretches of which every piece beyond doubt holds one, as does one side of any single cut."""
    text = evidence.text
    size = max(1, min(evidence.seed_size * 3 // 2, len(text) // 2))
    starts = [*range(0, len(text) - size, max(1, size // 3)), len(text) - size]
    return {text[start : start + size] for start in starts} - {""}


def _leads(seeds: Sequence[set[str]], texts: pl.Series) -> list[set[int]]:
    """For each set of seeds, the texts that hold one of them, from a single pass over all texts."""
    patterns = pl.Series(list(set().union(*seeds)), dtype=pl.String)
    found = texts.str.extract_many(patterns.implode(), overlapping=True)
    holders: dict[str, set[int]] = {}
    for i, held in enumerate(found.to_list()):
        for seed in held:
            holders.setdefault(seed, set()).add(i)
    return [set().union(*(holders.get(seed, ()) for seed in own)) for own in seeds]


def _placement(evidence: Letters, location: Location, chunks: Sequence[int]) -> Placement:
    size = len(evidence.text)
    if whole := [piece for piece in location.pieces if piece.end - piece.start == size]:
        return Placement("whole", 1.0, tuple(chunks[piece.passage] for piece in whole), ())
    chain: list[Piece] = []
    for piece in sorted(location.pieces, key=lambda piece: (piece.start, -piece.end)):
        if not chain or piece.end > chain[-1].end:
            chain.append(piece)
    holders = tuple(dict.fromkeys(chunks[piece.passage] for piece in chain))
    cuts = tuple(evidence.original_offset(piece.end) for piece in chain[:-1])
    return Placement("cut" if location.share == 1 else "missing", location.share, holders, cuts)
