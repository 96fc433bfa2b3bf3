"""What tells one sentence or question from a look-alike: its numbers, names and negations."""

import re
from collections.abc import Iterable
from functools import cached_property

from ragcaliper.text import Word, fold, words
from ragcaliper.text.script import HAN

_NEGATION = re.compile(
    r"\b(?:not|no|never|cannot|without|neither|none|unable)\b|n't\b"
    r"|不(?![仅但过同少久断错管论])|[没未](?![来])|无(?![论线锡数])|禁止|非(?![常洲])"
)
_YES_OR_NO = re.compile(rf"([{HAN}]{{1,2}})[{HAN}]?[不没]\1|\bor not\b")
_HAN = re.compile(f"[{HAN}]")
_NAME_TAGS = ("nr", "ns", "nt", "nz")


class Wording:
    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def folded(self) -> str:
        return fold(self.text)

    @cached_property
    def letters(self) -> str:
        return re.sub(r"[^\w+#]+", "", self.folded)

    @cached_property
    def words(self) -> list[Word]:
        return words(self.text)

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(word.term for word in self.words)

    @cached_property
    def negations(self) -> int:
        return len(_NEGATION.findall(_YES_OR_NO.sub("", self.folded)))

    def spelling(self, word: Word) -> str:
        return self.folded[word.start : word.end]

    def missing_from(self, other: "Wording") -> list[Word]:
        """The words that `other` lacks. A word that it has, but divides otherwise, is not one of them."""

        def is_within(word: Word) -> bool:
            spelling = self.spelling(word)
            return not word.is_number and len(spelling.encode()) > 4 and spelling in other.letters

        return [word for word in self.words if word.term not in other.terms and not is_within(word)]

    def share_in(self, other: "Wording") -> float:
        return 1 - len(self.missing_from(other)) / len(self.words) if self.words else 0.0

    def figures(self, among: Iterable[Word]) -> list[Word]:
        """The numbers, except a "one" in words, which is mostly an article or a pronoun."""
        return [w for w in among if w.is_number and self.spelling(w) not in ("one", "一")]

    def names(self, among: Iterable[Word]) -> list[Word]:
        return [word for word in among if not word.is_number and self._is_name(word)]

    def _is_name(self, word: Word) -> bool:
        written = self.text[word.start : word.end]
        if _HAN.match(written):
            import rjieba

            return any(tag.startswith(_NAME_TAGS) for _, tag in rjieba.tag(word.term))
        opens = not re.search(r"[^.!?:\s\"“(][\s\"“(]*$", self.text[max(0, word.start - 6) : word.start])
        capital = not written[1:].islower() and len(written) > 1 if opens else not written.islower()
        return (capital and not self.text.isupper()) or bool(_HAN.search(self.text))
