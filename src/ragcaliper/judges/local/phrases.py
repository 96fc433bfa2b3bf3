"""Whether a text gives a short answer, such as "1997", "是" or "Anne of Cleves", to a question."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ragcaliper.judges.local import asking
from ragcaliper.judges.local.fitted import Features, probability
from ragcaliper.judges.local.likeness import alignment, fragments, inference, share
from ragcaliper.text import Statement, fold, statements, terms, words

if TYPE_CHECKING:
    from ragcaliper.judges.local.models import Models

_NEGATION_REACH = 16
"""How many characters before a phrase a negation can stand and still deny it."""


class Sighting(NamedTuple):
    phrase: int
    """The index of the phrase that came nearest."""
    start: int
    end: int
    probability: float
    contradicts: bool


def look_for(models: "Models", phrases: Sequence[str], text: str, question: str) -> Sighting | None:
    """The statement that comes nearest to any of the phrases; None if there is nothing to compare."""
    said = statements(text)
    if not said or not phrases:
        return None
    at, statement = nearest(models, phrases, said, question)
    wanted = asking.yes_or_no(phrases[at])
    if fold(phrases[at]).strip(" .。") == fold(text).strip(" .。"):
        return Sighting(at, statement.start, statement.end, 1.0, False)
    if wanted is not None and (given := _yes_or_no(text, said[0].wording, question)) is not None:
        return Sighting(at, said[0].start, said[0].end, float(given == wanted), given != wanted)
    features = describe(models, phrases[at], statement, said, question)
    chance = probability("short answer", features)
    return Sighting(at, statement.start, statement.end, round(chance, 6), features["contradiction"] > 1)


def nearest(
    models: "Models", phrases: Sequence[str], said: Sequence[Statement], question: str
) -> tuple[int, Statement]:
    """By their words, and by meaning where no words are shared."""
    import numpy as np

    asked = set(terms(question))
    wanted = [(set(terms(phrase)) - asked, fragments(phrase)) for phrase in phrases]
    offered = [(set(terms(each.wording)), fragments(each.wording)) for each in said]
    scores = np.array([[share(w[0], o[0]) + share(w[1], o[1]) for o in offered] for w in wanted])
    if scores.max() < 0.8:
        scores += models.encoder.embed(phrases) @ models.encoder.embed([each.wording for each in said]).T
    phrase, statement = divmod(int(scores.argmax()), len(said))
    return phrase, said[statement]


def describe(
    models: "Models", phrase: str, statement: Statement, said: Sequence[Statement], question: str
) -> Features:
    asked, offered = set(terms(question)), {term for each in said for term in terms(each.wording)}
    wanted = set(terms(phrase)) - asked
    numbers = {term for term in wanted if term[0].isdigit()}
    # A long answer usually gives its verdict first, and may only mention the phrase later.
    opening = "" if statement is said[0] else said[0].wording
    entailment, contradiction = inference(
        models, f"{question} {opening} {statement.wording}", f"{question} {phrase}"
    )
    return {
        "terms": share(wanted, offered),
        "fragments": share(fragments(phrase) - fragments(question), fragments(statement.wording)),
        "in the question": not wanted,
        "nothing else": share(offered - asked, wanted),
        "missing number": bool(numbers - offered),
        "denied": _denied(wanted or set(terms(phrase)), statement.wording)
        and not asking.negations(phrase + question),
        "mentioned later": bool(opening),
        "alignment": alignment(models, phrase, statement.wording),
        "entailment": entailment,
        "contradiction": contradiction,
    }


def _denied(wanted: set[str], statement: str) -> bool:
    start = next((word.start for word in words(statement) if word.term in wanted), 0)
    before = re.split("[,，;；]| but |而是", statement[max(0, start - _NEGATION_REACH) : start])[-1]
    return bool(asking.negations(before))


def _yes_or_no(text: str, opening: str, question: str) -> bool | None:
    """Said outright, or by restating the question with or without a negation."""
    if (outright := asking.yes_or_no(text)) is not None:
        return outright
    restates = share(set(terms(question)), set(terms(opening))) >= 0.5
    return not asking.negations(opening) if restates and asking.asks_for(question) == "yes or no" else None
