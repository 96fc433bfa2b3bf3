"""What the model reads: a statement after its evidence, with a flag on each token. Training uses this too."""

import math
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING

from ragcaliper.judges.local.grounding.evidence import Index, Search
from ragcaliper.judges.local.grounding.pronouns import antecedent, points_back
from ragcaliper.judges.local.grounding.wording import Wording, exact_keys, is_chinese, loose_keys, phrase_key
from ragcaliper.text import Statement, Word
from ragcaliper.text.script import simplified, width

if TYPE_CHECKING:
    from ragcaliper.judges.local.models import Models
    from ragcaliper.judges.local.runtime.nli import Nli

_TERSE_WORDS = 7
_TERSE_PASSAGE = 60
_LEAD_TOKENS = 48
_CLAIM_TOKENS = 200
_ALL_FITS = 96
"""Passages of no more tokens than this are shown whole."""
_USUAL_NOVELTY = 0.25
_FEW_WORDS = 8
_ENDINGS = tuple('.!?;:。！？；：”"')


class Flag(IntEnum):
    """What the words alone say about a token."""

    EVIDENCE = 0
    EVIDENCE_IN_CLAIM = 1
    LEAD = 2
    LEAD_NOT_SHOWN = 3
    FUNCTION_WORD = 4
    SHOWN_IN_ORDER = 5
    SHOWN = 6
    ELSEWHERE = 7
    IN_QUESTION = 8
    SIMILAR = 9
    ABSENT = 10
    ABSENT_NAME = 11
    ABSENT_NUMBER = 12
    FOREIGN = 13


FEATURES = (
    "missing",
    "missing_count",
    "unshown",
    "reordered",
    "scattered",
    "numbers",
    "names",
    "size",
    "foreign",
)


@dataclass(frozen=True, slots=True)
class Inquiry:
    """A statement, made ready to be paired with evidence."""

    statement: Statement
    claim: Wording
    lead: Wording
    search: Search


@dataclass(frozen=True, slots=True)
class Pair:
    premise: list[int]
    hypothesis: list[int]
    """The lead's tokens, then the statement's."""
    flags: list[int]
    """One for each token of `[CLS] premise [SEP] hypothesis [SEP]`."""
    places: list[tuple[int, int]]
    """Where each token of the statement stands in its wording."""
    features: list[float]
    shown: list[int]
    """The excerpts in the premise, the most telling first."""

    @property
    def statement_rows(self) -> slice:
        return slice(len(self.flags) - 1 - len(self.places), len(self.flags) - 1)


class Pairing:
    """Pairs statements with their evidence from one set of passages."""

    def __init__(self, models: "Models", nli: "Nli", passages: Sequence[str], question: str) -> None:
        self.index = Index(passages, lambda texts: models.encoder.embed(texts))
        self._nli = nli
        self._question = Wording(simplified(question.strip()))
        # A bare "1889" means nothing until it is read as the answer to the question.
        self._terse = sum(map(width, passages)) <= _TERSE_PASSAGE
        self._tokens: dict[int, tuple[list[int], list[tuple[int, int]]]] = {}

    def inquiries(self, statements: Sequence[Statement]) -> Iterator[Inquiry]:
        before = None
        for number, statement in enumerate(statements):
            claim = Wording(simplified(statement.wording))
            terse = len(claim.words) <= _TERSE_WORDS
            if points_back(claim.text):
                lead = antecedent(claim, before) if before else self._question.text
            else:
                asked = self._question.text if terse and (number == 0 or len(claim.words) <= 3) else ""
                lead = statement.heading if statement.heading and len(claim.words) <= 12 else asked
                before = claim
            context = Wording(simplified(lead))
            yield Inquiry(statement, claim, context, self.index.search(claim, context))

    def novelty(self, inquiries: Sequence[Inquiry]) -> float:
        """The share of a text's distinct words that no passage holds, less the usual share.

        A few words say little, and words in another language than the passages' say nothing.
        """
        claims = [each.claim for each in inquiries if not self.index.is_foreign_to(each.claim)]
        held = {word.term: _holds(self.index.holders, word) for claim in claims for word in claim.words}
        return sum(1 - _USUAL_NOVELTY - found for found in held.values()) / (len(held) + _FEW_WORDS)

    def evidence_for(self, inquiry: Inquiry) -> list[int]:
        everything = range(len(self.index.excerpts))
        chosen = self.index.choose(inquiry.search, min(90 + 5 * len(inquiry.claim.words), 220), self.cost)
        chosen += self.index.completion(inquiry.claim, inquiry.search.query, chosen, self.cost)
        if len(everything) <= 12 and sum(map(self.cost, everything)) <= _ALL_FITS:
            chosen += [at for at in everything if at not in chosen]
        return chosen

    def cost(self, at: int) -> int:
        return len(self._excerpt_tokens(at)[0])

    def pair(self, inquiry: Inquiry, shown: list[int], alone: bool = False) -> Pair:
        """With `alone`, what the other excerpts hold counts for nothing."""
        claim, lead = inquiry.claim, inquiry.lead
        seen = frozenset[str]().union(*(self.index.excerpts[at].wording.keys for at in shown))
        foreign = self.index.is_foreign_to(claim)
        known = seen if alone else self.index.holders
        marks = [self._flag(claim, at, seen, known, foreign) for at in range(len(claim.words))]
        lead_marks = [Flag.LEAD if _holds(seen, word) else Flag.LEAD_NOT_SHOWN for word in lead.words]
        before, said = self._nli.tokenize(lead.text), self._nli.tokenize(claim.text)
        places = said.offsets[:_CLAIM_TOKENS]
        hypothesis = before.ids[-_LEAD_TOKENS:] + said.ids[:_CLAIM_TOKENS]
        premise, premise_flags = self._premise(shown, claim.keys | lead.keys)
        room = self._nli.window - len(hypothesis) - 3
        flags = [
            *(Flag.EVIDENCE, *premise_flags[:room], Flag.EVIDENCE),
            *_spread(lead.words, lead_marks, before.offsets[-_LEAD_TOKENS:], Flag.LEAD),
            *_spread(claim.words, marks, places, Flag.FUNCTION_WORD),
            Flag.EVIDENCE,
        ]
        most = max(sum(_holds(self.index.excerpts[at].wording.keys, w) for w in claim.words) for at in shown)
        return Pair(premise[:room], hypothesis, list(map(int, flags)), places, _features(marks, most), shown)

    def _premise(self, shown: list[int], wanted: frozenset[str]) -> tuple[list[int], list[Flag]]:
        ids = self._nli.tokenize(self._question.text).ids[-_LEAD_TOKENS:] if self._terse else []
        flags = [Flag.LEAD] * len(ids)
        for at in sorted(shown):
            tokens, offsets = self._excerpt_tokens(at)
            words = self.index.excerpts[at].wording.words
            marks = [Flag.EVIDENCE_IN_CLAIM if _holds(wanted, word) else Flag.EVIDENCE for word in words]
            ids += tokens
            flags += _spread(words, marks, offsets, Flag.EVIDENCE)
        return ids, flags

    def _excerpt_tokens(self, at: int) -> tuple[list[int], list[tuple[int, int]]]:
        if at not in self._tokens:
            wording = self.index.excerpts[at].wording
            stop = "" if wording.text.endswith(_ENDINGS) else "。" if wording.language == "zh" else "."
            tokens = self._nli.tokenize(wording.text + stop)
            self._tokens[at] = tokens.ids, tokens.offsets
        return self._tokens[at]

    def _flag(
        self, claim: Wording, at: int, seen: Container[str], known: Container[str], foreign: bool
    ) -> Flag:
        word = claim.words[at]
        neighbours = claim.words[max(at - 1, 0) : at + 2]
        if _holds(seen, word):
            in_order = at == 0 or phrase_key(claim.words[at - 1], word) in seen
            return Flag.SHOWN_IN_ORDER if in_order else Flag.SHOWN
        if any(
            key in seen for other in neighbours for key in (word.term + other.term, other.term + word.term)
        ):
            return Flag.SHOWN  # Wi-Fi and WiFi
        if _holds(known, word):
            return Flag.ELSEWHERE
        if _holds(self._question.keys, word):
            return Flag.IN_QUESTION
        if word.is_number and (word.term != "1" or claim.text[word.start] == "1"):
            return Flag.ABSENT_NUMBER
        if foreign:
            return Flag.FOREIGN
        if at and claim.text[word.start].isupper():
            return Flag.ABSENT_NAME
        similar = any(key in (seen if is_chinese(word) else known) for key in loose_keys(word))
        return Flag.SIMILAR if similar else Flag.ABSENT


def _holds(keys: Container[str], word: Word) -> bool:
    return all(key in keys for key in exact_keys(word))


def _spread(
    words: Sequence[Word], marks: Sequence[Flag], places: Sequence[tuple[int, int]], default: Flag
) -> list[Flag]:
    """The flag of each token: the gravest among the words that it touches."""
    by_character = {
        at: mark for word, mark in zip(words, marks, strict=True) for at in range(word.start, word.end)
    }
    return [max((by_character.get(at, default) for at in range(*place)), default=default) for place in places]


def _features(marks: list[Flag], in_one_excerpt: int) -> list[float]:
    """The values of `FEATURES`, each from 0 to about 1."""
    foreign = Flag.FOREIGN in marks
    size = max(len(marks), 1)
    missing = sum(Flag.SIMILAR <= mark < Flag.FOREIGN for mark in marks)
    by_words = [
        missing / size,
        math.log1p(missing) / 2,
        sum(mark >= Flag.ELSEWHERE for mark in marks) / size,
        marks.count(Flag.SHOWN) / size,
        1 - in_one_excerpt / size,
    ]
    return [
        *(0 if foreign else value for value in by_words),
        min(marks.count(Flag.ABSENT_NUMBER), 2) / 2,
        min(marks.count(Flag.ABSENT_NAME), 2) / 2,
        math.log1p(size) / 3,
        float(foreign),
    ]
