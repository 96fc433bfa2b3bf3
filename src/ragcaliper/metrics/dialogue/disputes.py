"""Whether two statements speak of one thing and differ in one point.

An NLI model calls "Pro costs $10" a contradiction of "Basic costs $5", and a long conversation holds hundreds
of such pairs. So it reads only the pairs that pass these rules.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ragcaliper.judges.local.asking import asks_for
from ragcaliper.judges.local.likeness import share
from ragcaliper.metrics.dialogue.record import Said
from ragcaliper.metrics.dialogue.wording import (
    NOT,
    YEAR,
    Terms,
    content,
    denied,
    names_in,
    numbers_in,
    replacements,
    telling,
)
from ragcaliper.text import fold
from ragcaliper.text.follow_ups import is_elliptical

_FREE = {"free", "免费", "免收", "包邮"}
_ASKS_FOR_MORE = re.compile(r"\b(?:other|another|else|more|next)\b|还有|其他|别的|另")


@dataclass(frozen=True)
class Dispute:
    cover: float
    """The share of the later statement, its value aside, that the earlier one speaks of."""
    value: Terms
    """What the later one puts in the disputed place, or what just one of them denies."""
    plain: bool
    """The wording alone shows the conflict, so the judge need only find the later one unsupported."""


def other_subject(words: Sequence[str], new: Said, old: Said) -> bool:
    """Whether `words`, a part of the later statement, are about something that the earlier one is not."""
    prompt = frozenset(content(new.prompt))
    ours, theirs = telling(prompt) - old.known, telling(old.asked) - new.known
    if telling(new.subject) - old.known:
        return True
    if not names_in(ours) and not (ours and (numbers_in(theirs) or is_elliptical(new.prompt))):
        return False  # "Is it 3 years?" asks about a value, and names no other thing
    if not ours.isdisjoint(words) or is_elliptical(new.prompt):
        return True
    parallel = not prompt.isdisjoint(old.asked) and asks_for(new.prompt) != "explanation"
    if not theirs:
        return parallel and new.is_bare and new.prompt == new.question and asks_for(new.prompt) != "yes or no"
    return len(names_in(old.stated.intersection(words))) < (4 if parallel else 2)


def dispute(words: Sequence[str], new: Said, old: Said) -> Dispute | None:
    """`words` are those of `new`, or of one of its phrases."""
    if old.known.isdisjoint(words) and not (new.is_bare and new.asked & old.asked):
        return None
    pair = _Pair(words, new, old)
    if not (pair.near_copy or old.is_personal) and other_subject(words, new, old):
        return None
    return pair.of_numbers() if numbers_in(pair.fresh) else pair.of_negation() or pair.of_words()


class _Pair:
    def __init__(self, words: Sequence[str], new: Said, old: Said) -> None:
        self.words, self.new, self.old = words, new, old
        self.own, self.theirs = frozenset(words) - {NOT}, frozenset(old.words) - {NOT}
        self.asked_again = share(new.asked, old.known) >= 0.75 and share(old.asked, new.known) >= 0.6
        self.asks_for_more = bool(_ASKS_FOR_MORE.search(fold(new.prompt)))
        self.asked_again &= not (new.asked.isdisjoint(old.asked) or self.asks_for_more)
        known = old.known if self.asked_again or len(self.theirs) <= 8 else old.stated
        self.shared = (self.own | new.subject | (new.asked if new.is_bare else set())) & known
        self.fresh = self.own - known | numbers_in(self.own - self.theirs)
        self.gone = self.theirs - new.stated
        self.near_copy = len(self.own & self.theirs) >= 5 and share(self.own, self.theirs) >= 0.8
        self.near_copy &= (self.own - self.theirs).isdisjoint(new.asked)
        self.in_passing = share(self.theirs, new.stated) < 0.5 and not (self.near_copy or self.asked_again)

    def of_numbers(self) -> Dispute | None:
        value, former = numbers_in(self.fresh), numbers_in(self.gone)
        cover = self._cover(value)
        if not former:
            was_free = self.gone & _FREE and cover >= 0.75 and self._enough(3)
            return Dispute(cover, value, plain=False) if was_free else None
        old_words = self.old.words
        in_place = any(_neighbours(self.words, a) & _neighbours(old_words, b) for a in value for b in former)
        too_many = len(value) > 1 and not (self.near_copy or self.asked_again)
        if too_many or self._renamed() or cover < (0.55 if in_place else 0.75 if self.asked_again else 1):
            return None
        if not self._one_quantity(in_place, cover):
            return None
        return Dispute(cover, value, plain=(in_place or self.asked_again) and cover >= 0.75)

    def _renamed(self) -> bool:
        """Standard shipping and express shipping: another word stands before the same noun."""
        ours, theirs = _qualified(self.words, self.fresh), _qualified(self.old.words, self.gone)
        return bool(names_in(ours & theirs))

    def _one_quantity(self, in_place: bool, cover: float) -> bool:
        """Whether they share enough to show that both numbers measure one thing."""
        if self.asked_again and (in_place or self.new.is_bare):
            return True
        names = names_in(self.shared)
        if names.isdisjoint(self.own) and not self.new.is_bare and self.words != self.new.words:
            return False
        close = (cover == 1 or not self.in_passing) and (len(self.shared) > 1 or self.old.is_personal)
        return len(names) >= (1 if in_place and close else 2)

    def of_negation(self) -> Dispute | None:
        ours, theirs = denied(self.words), denied(self.old.words)
        flipped = (ours - theirs) & self.old.stated if ours else (theirs - denied(self.new.words)) & self.own
        cover = self._cover(frozenset())
        if not flipped or cover < (1 if self.in_passing else 0.75) or not self._enough(3 + self.in_passing):
            return None
        return Dispute(cover, flipped, plain=cover == 1 and (self.near_copy or self.asked_again))

    def of_words(self) -> Dispute | None:
        new, old = self.new, self.old
        told = self.own - new.asked
        same_question = min(share(new.asked, old.asked), share(old.asked, new.asked)) >= 0.6
        same_question &= old.is_bare or asks_for(new.prompt) == "name"
        if self.asked_again and same_question and new.is_bare and told and told <= self.fresh and self.gone:
            return Dispute(1, told, plain=old.is_bare and told <= new.names)
        if len(swaps := replacements(self.words, old.words)) != 1:
            return self._of_order()
        start, ours, theirs = swaps[0]
        named = ours <= new.names and not theirs.isdisjoint(old.names) and len(ours) <= 4
        named &= self.near_copy or (
            ours.isdisjoint(old.known) and (len(names_in(self.own - ours)) > 2 or not self.in_passing)
        )
        # Other words than names mostly differ because they are synonyms, so little else may differ.
        opposed = len(ours) == 1 and len(theirs) <= 2 and self.own - ours <= self.theirs
        opposed &= share(self.theirs - theirs, self.own) >= 0.6
        opposed &= self.words == new.words or old.is_personal
        listing = self.asks_for_more and not self.near_copy
        as_subject = start == 0 and not self.asked_again
        differs = (named or opposed) and ours - theirs and not (listing or as_subject)
        cover = self._cover(ours)
        if differs and cover >= 0.85 and self._enough(3):
            return Dispute(cover, ours - theirs, plain=named and cover == 1)
        return self._of_order()

    def _of_order(self) -> Dispute | None:
        """A number that the earlier statement has, but for something else."""
        joins = set(pairwise(self.old.words))
        moved = any(pair not in joins and numbers_in(set(pair)) for pair in pairwise(self.words))
        same_words = self.own <= self.theirs and len(self.own) >= 3 and len(numbers_in(self.theirs)) > 1
        same_words &= self.words == self.new.words and not self.in_passing
        return Dispute(0.5, numbers_in(self.own), plain=False) if moved and same_words else None

    def _cover(self, value: Terms) -> float:
        return len(self.shared - value) / max(len(self.shared - value | telling(self.own) - value), 1)

    def _enough(self, terms: int) -> bool:
        """Short statements share few terms even when they say the same."""
        whole = self.theirs <= self.shared | self.gone and len(self.gone) <= 2
        one_subject = self.old.is_personal or self.asked_again
        if one_subject or whole:
            terms = 1 if self.old.is_personal or len(self.theirs) <= 3 else 2
        return len(self.shared) >= terms and (one_subject or bool(names_in(self.shared & self.own)))


def _neighbours(words: Sequence[str], number: str) -> Terms:
    """What shows what a number counts: the terms on either side, and whether it could be a year."""
    at = words.index(number)
    marks = [f"{words[at - 1]}<" for _ in words[:at][-1:]] + [f">{after}" for after in words[at + 1 : at + 2]]
    return frozenset(marks + ["year"] * bool(YEAR.fullmatch(number)))


def _qualified(words: Sequence[str], own: Terms) -> Terms:
    """The shared terms that follow a name which the other statement lacks."""
    return frozenset(term for before, term in pairwise(words) if before in names_in(own) and term not in own)
