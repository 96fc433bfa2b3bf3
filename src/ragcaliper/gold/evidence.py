"""Finding the passage, and the sentences in it, that a question and its reference rest on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from ragcaliper.corpus.shortlist import shortlist
from ragcaliper.gold.wording import Wording
from ragcaliper.samples.sample import Sample
from ragcaliper.text import sentences

_CANDIDATES = 6
_RANK_COST = 0.06
_ON_TOPIC = 0.35
_UNRELATED = 0.2


@dataclass(frozen=True)
class Place:
    chunk: int
    quotes: list[str]
    sure: bool
    """The reference stands there word for word, and the passage is about the question."""


def find_evidence(
    cases: Sequence[Sample], corpus: pl.DataFrame, hints: Sequence[Sequence[int]] = ()
) -> list[Place | None]:
    """The best chunk for each case, if any is near. `hints` are chunks that are known to be a case's own."""
    texts = corpus["text"]
    searched = [at for at in range(len(cases)) if not (hints and hints[at])]
    queries = [" ".join([cases[at].question or "", *(cases[at].reference or ())[:1]]) for at in searched]
    leads = dict(zip(searched, shortlist(queries, texts, _CANDIDATES), strict=True))

    @lru_cache(maxsize=2000)
    def read(chunk: int) -> tuple[Wording, list[Wording]]:
        return Wording(texts[chunk]), [Wording(piece.text) for piece in sentences(texts[chunk])]

    def best(case: Sample, chunks: Sequence[int]) -> Place | None:
        question, references = Wording(case.question or ""), [Wording(each) for each in case.reference or ()]
        options, best_topic = [], max((question.share_in(read(chunk)[0]) for chunk in chunks), default=0)
        for rank, chunk in enumerate(chunks):
            whole, pieces = read(chunk)
            held = max((_held(each, whole) for each in references), default=0.0)
            quotes = bearing(case, pieces) or pieces
            topic = question.share_in(whole)
            near = max((question.share_in(each) for each in quotes), default=0.0)
            place = Place(chunk, [each.text for each in quotes], held > 1 and topic >= _ON_TOPIC)
            if max(topic, held) > _UNRELATED and topic >= best_topic / 2:
                options.append((held + topic + near / 2 - rank * _RANK_COST, place))
        return max(options, key=lambda option: option[0])[1] if options else None

    return [best(case, leads[at] if at in leads else hints[at]) for at, case in enumerate(cases)]


def bearing(case: Sample, pieces: Sequence[Wording]) -> list[Wording]:
    """The few sentences that hold the reference; of several that do, the one nearest the question."""
    question, references = Wording(case.question or ""), [Wording(text) for text in case.reference or ()]
    if not (references and pieces):
        return []
    whole = [piece for piece in pieces if any(_held(each, piece) > 1 for each in references)]
    if whole:
        return [max(whole, key=question.share_in)]
    wanted, chosen = set(references[0].terms), set[Wording]()
    while True:
        piece = max(pieces, key=lambda piece: (len(wanted & piece.terms), question.share_in(piece)))
        found = wanted & piece.terms
        if not found or (chosen and len(found) < 2 and not any(term[0].isdigit() for term in found)):
            return [piece for piece in pieces if piece in chosen]
        chosen.add(piece)
        wanted -= found


def _held(reference: Wording, text: Wording) -> float:
    """The share of the reference's words in the text; over 1 if they stand there as they are."""
    if reference.letters and reference.letters in text.letters:
        lacking = reference.missing_from(text)
        if not (lacking and (reference.text.isascii() or reference.figures(lacking))):
            return 1.3
    return reference.share_in(text)
