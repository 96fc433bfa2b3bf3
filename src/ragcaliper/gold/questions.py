"""Whether two questions ask the same thing, and what kind of question one is."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cached_property
from itertools import pairwise
from typing import Literal

import polars as pl

from ragcaliper.corpus.shortlist import shortlist
from ragcaliper.gold.wording import Wording
from ragcaliper.settings.gold import Kind
from ragcaliper.text import Word

Likeness = Literal["same", "unsure", "different"]

_ASKS_FOR = {
    "why": r"\bwhy\b|how come|\breasons?\b|为什么|为何|为啥|原因",
    "when": r"\bwhen\b|(?:what|which) (?:year|date|day|time|month|century)"
    r"|何时|时候|啥时|哪一?[年天月日]|几[点月号]|什么时间|年份",
    "amount": r"how (?:many|much|long|old|far|big|often)|多少|多[大久长远高重]|(?<!哪)几",
    "who": r"\bwho(?:m|se)?\b|谁|何人|哪位",
    "where": r"\bwhere\b|哪里|哪儿|何[处地]|什么地方|在哪(?![个一些])",
}
_PADDING = re.compile(
    r"\b(?:please|pls|hi|hey|hello|thanks|thank you|quick question|question|just|exactly|um+|actually|anyone"
    r"|(?:tell|let) me(?: know)?|(?:want|like|need) to know|you (?:happen to )?know|wondering|curious"
    r"|whats)\b"
    r"|请问|问一?下|想知道|想问|想了解|告诉我|你知道|麻烦|你好|您好|谢谢|请教|一下|到底|究竟|来着|问题(?=[:：])|[呀啦哈嘛哦嗯啥咋]"
    r"|(?:什么|啥)(?:时候|时间|地方)|哪一?[年种类位个儿]|哪几[种个类]|何[时处地]|\b(?:what|which) year\b"
)
_COMPARES = re.compile(
    r"compar|differ|\bvs\b|versus|\bbetter\b|\b(?:more|less|\w+er) than\b|区别|不同|相比|对比|哪个更"
)
_SEVERAL = re.compile(r"\?[^?]+\?|\band (?:what|how|wh[eo])|分别")
_ALIKE = 0.25


class Question(Wording):
    @cached_property
    def words(self) -> list[Word]:
        """Without the words of politeness, and those that only say what kind of thing is asked for."""
        frames = [found.span() for found in _PADDING.finditer(self.folded)]
        return [
            w for w in super().words if not any(start <= w.start and w.end <= end for start, end in frames)
        ]

    @cached_property
    def asks_for(self) -> frozenset[str]:
        return frozenset(name for name, pattern in _ASKS_FOR.items() if re.search(pattern, self.folded))

    @property
    def kind(self) -> Kind:
        """By its words alone, for a question that has no tag."""
        if _COMPARES.search(self.folded):
            return "comparison"
        if _SEVERAL.search(self.folded):
            return "multi-passage"
        return "negation" if self.negations else "fact"

    def differences(self, other: "Question") -> tuple[list[Word], list[Word]]:
        """The words of each that the other lacks, even mistyped or, in Chinese, taken apart."""
        ours, theirs = self.missing_from(other), other.missing_from(self)
        return self._unmatched(ours, other, theirs), other._unmatched(theirs, self, ours)

    def _unmatched(self, ours: list[Word], other: "Question", theirs: list[Word]) -> list[Word]:
        spare = [other.spelling(word) for word in theirs]

        def is_there(spelling: str) -> bool:
            return _is_typo(spelling, spare) if spelling.isascii() else set(spelling) <= set(other.letters)

        return [word for word in ours if word.is_number or not is_there(self.spelling(word))]

    def overlap(self, other: "Question") -> float:
        ours, theirs = self.differences(other)
        return 1 - (len(ours) + len(theirs)) / max(1, len(self.words) + len(other.words))

    def asks_otherwise(self, other: "Question") -> bool:
        """As "when" and "where" do."""
        return bool(self.asks_for and other.asks_for and not self.asks_for & other.asks_for)

    def likeness(self, other: "Question") -> Likeness:
        """What the words alone can tell."""
        ours, theirs = self.differences(other)
        if self.figures(ours) or other.figures(theirs):
            return "different"
        if self.letters == other.letters:
            return "same"
        if self._conflicts(other, ours, theirs) or self.overlap(other) < _ALIKE:
            return "different"
        return "unsure" if ours or theirs or self.asks_for != other.asks_for else "same"

    def swap(self, other: "Question") -> tuple[str, str] | None:
        """The words of each, where the two questions are the same but for those."""
        our_words, their_words = self.differences(other)
        ours, theirs = " ".join(map(self.spelling, our_words)), " ".join(map(other.spelling, their_words))
        blocks = SequenceMatcher(None, self.letters, other.letters, autojunk=False).get_matching_blocks()
        ends = {(0, 0), (len(self.letters), len(other.letters))}
        shared = sum(b.size for b in blocks if ends & {(b.a, b.b), (b.a + b.size, b.b + b.size)})
        in_place = len(self.letters) - len(ours) <= shared >= len(other.letters) - len(theirs)
        return (ours, theirs) if ours and theirs and in_place else None

    def _conflicts(self, other: "Question", ours: list[Word], theirs: list[Word]) -> bool:
        negated = bool(self.negations) != bool(other.negations)
        renamed = bool(self.names(ours) and other.names(theirs))
        renamed = renamed or self._has_variant(ours, theirs) or other._has_variant(theirs, ours)
        return self.asks_otherwise(other) or negated or renamed or self._is_reversed(other)

    def _has_variant(self, ours: list[Word], theirs: list[Word]) -> bool:
        """Nothing differs but a name that follows a model number, as in "12 Pro"."""
        before = [first for first, second in pairwise(self.words) if [second] == ours]
        return not theirs and bool(self.names(ours) and self.figures(before) and ours[0].term.isascii())

    def _is_reversed(self, other: "Question") -> bool:
        """From A to B, and from B to A: the same frame with two words swapped."""
        ours, theirs = ([word.term for word in each.words] for each in (self, other))
        if len(ours) != len(theirs) or sum(a != b for a, b in zip(ours, theirs, strict=True)) != 2:
            return False
        return self._frame == other._frame and not re.search(r"\b(?:and|or)\b|[和与或]|还是", self.folded)

    @property
    def _frame(self) -> list[str]:
        edges = [0, *(edge for word in self.words for edge in (word.start, word.end)), len(self.text)]
        return [
            self.folded[start:end].strip(" ?？") for start, end in zip(edges[::2], edges[1::2], strict=True)
        ]


def _is_typo(spelling: str, others: Sequence[str]) -> bool:
    """One letter left out or two swapped. One letter for another is too often a different name."""
    return len(spelling) > 3 and any(
        spelling[0] == other[0]
        and (sorted(spelling) == sorted(other) or abs(len(spelling) - len(other)) == 1)
        and SequenceMatcher(None, spelling, other).ratio() >= 0.75 + 0.1 * (len(spelling) != len(other))
        for other in others
    )


def near(questions: Sequence[Question], others: Sequence[Question], k: int = 5) -> list[list[int]]:
    """For each question, the few `others` worth comparing with it; an exact copy comes first."""
    copies = {other.letters: at for at, other in reversed(list(enumerate(others)))}
    leads = shortlist([each.folded for each in questions], pl.Series([each.folded for each in others]), k)
    return [
        list(dict.fromkeys([copies[each.letters], *lead])) if each.letters in copies else lead
        for each, lead in zip(questions, leads, strict=True)
    ]
