"""What a sentence that opens with a pronoun is read after."""

import re

from ragcaliper.judges.local.grounding.wording import Wording
from ragcaliper.text import fold
from ragcaliper.text.script import width

_CONNECTIVE = (
    r"\W*(?:(?:also|however|then|later|additionally|in \d+),? |(?:此外|另外|同时|随后|但是?|而且?)，?)?"
)
_PERSONAL = re.compile(
    rf"{_CONNECTIVE}(?:(?:he|she|they|his|her|its|their"
    r"|it(?!(?:'s| is) (?:\w+ ){1,2}(?:to|that|noting)\b))\b|[他她它]|其(?![他它次实]))"
)
_DEMONSTRATIVE = re.compile(rf"{_CONNECTIVE}(?:(?:this|these|those)\b|[该这此])")
# Only before verbs that take no object: after "The hotel has a pool", "it" may be either.
_ENGLISH_SUBJECT = re.compile(
    r"(?!There |Here )(?:(?:The )?[A-Z][\w'-]*(?: [A-Z\d][\w'-]*){0,3}(?: [a-z]+)??)"
    r"(?= (?:is|was|are|were|costs|weighs)\b)"
)
_CHINESE_SUBJECT = re.compile(r"(?![在根据对从如若当由])\w{2,12}?(?=[是于]|位于|[产生]于|出生|成立|售价)")
_OPENING_WIDTH = 90


def points_back(text: str) -> bool:
    """Whether a sentence opens with a pronoun, and so needs the one before it."""
    opening = fold(text[:40])
    return bool(_PERSONAL.match(opening) or _DEMONSTRATIVE.match(opening))


def antecedent(claim: Wording, before: Wording) -> str:
    """The bare subject of the earlier statement where that is plain to see; otherwise its opening.

    After a whole sentence, the model overlooks that "it" takes a fact from a passage on something else.
    """
    chinese = before.language == "zh"
    subject = (_CHINESE_SUBJECT if chinese else _ENGLISH_SUBJECT).match(before.text)
    if subject and _PERSONAL.match(fold(claim.text[:40])):
        return subject[0] + ("，" if chinese else ",")
    ends = [word.end for word in before.words if width(before.text[: word.end]) <= _OPENING_WIDTH]
    return before.text[: max(ends, default=0)] + ("。" if chinese else ".")
