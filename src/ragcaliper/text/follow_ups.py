"""Questions and statements that lean on what was said before them."""

import re
from collections.abc import Sequence

from ragcaliper.text.script import fold
from ragcaliper.text.vocabulary import terms

_PRONOUN = re.compile(
    r"\b(?:it|its|they|them|their|he|him|his|she|her|this|these|those|(?:that|which|the other) one)\b"
    r"|\bthat\W*$|\b(?:is|was|does|did|do) that\b|(?<![其吉])[他她它]|[这那][个些款种样里位]|(?<!应)该"
)
_ELLIPSIS = re.compile(r"\W*(?:and|what about|how about)\b|\W*(?:那|还有)|.{0,12}呢\W*$")
_MOST_EARLIER = 2


def has_pronoun(text: str) -> bool:
    return bool(_PRONOUN.search(fold(text)))


def opens_with_pronoun(text: str) -> bool:
    return bool(_PRONOUN.match(fold(text)))


def is_elliptical(question: str) -> bool:
    """Whether it only names a new subject for the last question, as "And the frame?" does."""
    return len(terms(question)) <= 3 and bool(_ELLIPSIS.match(fold(question))) and not has_pronoun(question)


def in_context(question: str, earlier: Sequence[str]) -> str:
    """A question, after the earlier ones that it needs: "What is the X1? How much is it?"."""
    kept = [question]
    for before in reversed(earlier[-_MOST_EARLIER:]):
        size = len(terms(kept[0]))
        if size > 1 and not (size <= 4 and (has_pronoun(kept[0]) or is_elliptical(kept[0]))):
            break
        kept.insert(0, before)
    return " ".join(kept)
