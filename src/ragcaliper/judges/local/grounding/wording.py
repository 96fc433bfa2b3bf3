"""A text's words as keys, which match across spellings, word boundaries and ways to write a date."""

import re
from functools import cached_property
from itertools import pairwise

from ragcaliper.judges.local.grounding.times import calendar_keys, clock_times, days_meant
from ragcaliper.text import Word, fold, language_of, words
from ragcaliper.text.script import HAN

_HAN_RUN = re.compile(f"[{HAN}]+")
_LATIN_NEIGHBOURS = re.compile(r"\b([a-z]+)(?=[ -]([a-z]+))")
_HYPHENATED = re.compile(r"\b[a-z]+-[a-z]+\b")
_LABEL = re.compile(
    r"\b(?:(?:first|second|third|provided|given) passages?|(?:passage"
    r"|document)s? \d(?:,? (?:and )?\d)*\b|passages)"
    r"(?: (?:also )?(?:state|mention|provide|describe|suggest|explain|note|discusse|highlight)s?\b)?",
    re.IGNORECASE,
)
"""An answer's name for its contexts is no part of what it claims."""
_PREFIX = 4


class Wording:
    def __init__(self, text: str) -> None:
        self.text = text
        times = clock_times(text)
        spans = [label.span() for label in _LABEL.finditer(text)] + [(time.start, time.end) for time in times]
        taken = {at for span in spans for at in range(*span)}
        others = [word for word in words(text) if word.start not in taken]
        self.words = sorted(times + others, key=lambda word: word.start)
        self.language = language_of(text)

    @cached_property
    def keys(self) -> frozenset[str]:
        """All that a word of another text can match here."""
        folded = fold(self.text)
        found = {key for word in self.words for key in (word.term, *loose_keys(word))}
        found.update(phrase_key(*pair) for pair in pairwise(self.words))
        found.update(key for run in _HAN_RUN.findall(folded) for key in (*run, *_bigrams(run)))
        found.update(first + second for first, second in _LATIN_NEIGHBOURS.findall(folded))
        return frozenset(found.union(calendar_keys(folded)))

    @property
    def implied(self) -> list[str]:
        """Keys to look for besides its words: WiFi for "Wi-Fi", and Saturday and Sunday for "weekends"."""
        folded = fold(self.text)
        return [*(word.replace("-", "") for word in _HYPHENATED.findall(folded)), *days_meant(folded)]


def is_chinese(word: Word) -> bool:
    return bool(_HAN_RUN.match(word.term))


def exact_keys(word: Word) -> list[str]:
    """A text holds the word if it has all of these. Chinese goes by pairs, however it was segmented."""
    return _bigrams(word.term) if is_chinese(word) and len(word.term) > 1 else [word.term]


def loose_keys(word: Word) -> list[str]:
    """A text holds something like the word if it has one of these."""
    if is_chinese(word):
        return list(word.term)
    return [] if word.is_number or len(word.term) < _PREFIX else [word.term[:_PREFIX] + "*"]


def phrase_key(first: Word, second: Word) -> str:
    return f"{first.term} {second.term}"


def _bigrams(run: str) -> list[str]:
    return [first + second for first, second in pairwise(run)]
