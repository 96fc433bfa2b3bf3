"""How well a text addresses a question, measured directly."""

import math
from collections.abc import Sequence, Set
from typing import TYPE_CHECKING

from ragcaliper.judges.findings import Relevance
from ragcaliper.judges.local import asking
from ragcaliper.judges.local.fitted import Features, probability
from ragcaliper.judges.local.likeness import alignment, cosine, fragments, inference, share
from ragcaliper.language import speaking, tr
from ragcaliper.text import declines, language_of, statements, terms
from ragcaliper.text.script import width

if TYPE_CHECKING:
    from ragcaliper.judges.local.models import Models

_GIST_WIDTH = 400


def assess(models: "Models", question: str, answer: str) -> Relevance:
    """The reason is in the language of the question."""
    with speaking(language_of(question)):
        if not statements(answer):
            return Relevance(0.0, tr("the answer states nothing", "回答没有实质内容"), declines(answer))
        if _only_repeats(question, answer):
            return Relevance(0.0, tr("the answer only repeats the question", "回答只是重复了问题"))
        model, features = describe(models, question, answer)
        score = probability(model, features)
        return Relevance(round(score, 6), _reason(score, features))


def describe(models: "Models", question: str, answer: str) -> tuple[str, Features]:
    """Which model suits an answer that states something, and what that model weighs."""
    said = [statement.wording for statement in statements(answer)]
    whole = " ".join(said)
    if asking.is_phrase(whole, question):
        return "relevance of a phrase", _of_phrase(models, question, whole)
    asked = set(terms(question))
    gist = _gist(said, asked)
    entailment, _ = inference(models, gist, question)
    own = set(terms(gist))
    return "relevance", {
        "terms": share(asked, own),
        "fragments": share(fragments(question), fragments(gist)),
        "other language": language_of(question) != language_of(whole),
        "alignment": alignment(models, question, gist),
        "cosine": cosine(models, question, whole),
        "entailment": entailment,
        "length": math.log1p(len(own)),
        "number": _number(question, own - asked),
        "yes or no": _yes_or_no(question, answer) or _yes_or_no(question, said[0]),
    }


def _of_phrase(models: "Models", question: str, phrase: str) -> Features:
    own, kind = set(terms(phrase)), asking.asks_for(question)
    return {
        "number": _number(question, own),
        "yes or no": _yes_or_no(question, phrase),
        "unasked number": kind not in ("number", "other") and any(term[0].isdigit() for term in own),
        "name": (kind == "name") * (1 if asking.has_name(phrase) else -1),
        "cosine": cosine(models, question, phrase),
        "chinese": language_of(question) == "zh",  # its short texts all lie closer together
        "shared": bool(own & set(terms(question))),
    }


def _number(question: str, new_terms: Set[str]) -> int:
    """1 if a number is asked for and given, and -1 if it is not given."""
    if asking.asks_for(question) != "number":
        return 0
    return 1 if any(term[0].isdigit() for term in new_terms) else -1


def _yes_or_no(question: str, opening: str) -> int:
    """1 if a yes or no is given and asked for, and -1 if it is not asked for."""
    if asking.yes_or_no(opening) is None:
        return 0
    return 1 if asking.asks_for(question) == "yes or no" else -1


def _gist(said: Sequence[str], asked: Set[str]) -> str:
    """As much as the NLI model should read: the statements with most of the question's words, in order."""
    ranked = sorted(range(len(said)), key=lambda at: -len(asked & set(terms(said[at]))) - (at == 0))
    chosen, room = ranked[:1], _GIST_WIDTH - width(said[ranked[0]])
    for at in ranked[1:]:
        if (room := room - width(said[at])) >= 0:
            chosen.append(at)
    return " ".join(said[at] for at in sorted(chosen))


def _only_repeats(question: str, answer: str) -> bool:
    if asking.asks_for(question) == "yes or no" or asking.offers_choice(question):
        return False
    own = set(terms(answer))
    return bool(own) and own <= set(terms(question))


def _reason(score: float, features: Features) -> str:
    if score >= 0.7:
        return tr("addresses the question", "回答切题")
    if min(features["number"], features["yes or no"]) < 0:
        return tr("not the kind of answer that the question asks for", "不是问题所要的那类答案")
    if score >= 0.3:
        return tr("near the topic, but may not answer the question", "与问题相关，但未必回答了问题")
    return tr("does not address the question", "答非所问")
