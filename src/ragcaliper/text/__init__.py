"""Sentences, words and numbers in Chinese and English. All offsets are code points, with the end excluded."""

from ragcaliper.text.citations import CitationMark, citation_marks
from ragcaliper.text.claims import Statement, claims_of, declines, statements
from ragcaliper.text.numbers import Number, numbers
from ragcaliper.text.passages import passage_pieces
from ragcaliper.text.script import fold, language_of
from ragcaliper.text.splitting import Piece, clauses, sentences
from ragcaliper.text.vocabulary import Word, terms, words

__all__ = [
    "CitationMark",
    "Number",
    "Piece",
    "Statement",
    "Word",
    "citation_marks",
    "claims_of",
    "clauses",
    "declines",
    "fold",
    "language_of",
    "numbers",
    "passage_pieces",
    "sentences",
    "statements",
    "terms",
    "words",
]
