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
    said = [statement.wording for statement in statements(answer)]
    with speaking(language_of(question)):
        if not said:
            return Relevance(0.0, tr("the answer states nothing", "回答没有实质内容"), declines(answer))
        if _only_repeats(question, answer):
            return Relevance(0.0, tr("the answer only repeats the question", "回答只是重复了问题"))
        model, features = describe(models, question, said)
        score = probability(model, features)
        return Relevance(round(score, 6), _reason(score, features))


def describe(models: "Models", question: str, said: Sequence[str]) -> tuple[str, Features]:
    """Which model suits an answer with these statements, and what that model weighs."""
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
        "kind": _kind(question, said[0], own - asked),
    }


def _of_phrase(models: "Models", question: str, phrase: str) -> Features:
    own, kind = set(terms(phrase)), asking.asks_for(question)
    is_number = any(term[0].isdigit() for term in own)
    is_yes_or_no = asking.yes_or_no(phrase) is not None
    return {
        "kind": -1 if is_yes_or_no and kind != "yes or no" else _kind(question, phrase, own),
        "unasked number": is_number and kind != "number",
        "name": kind == "name" and not (is_number or is_yes_or_no or phrase.islower()),
        "cosine": cosine(models, question, phrase),
        "shared": bool(own & set(terms(question))),
    }


def _kind(question: str, opening: str, new_terms: Set[str]) -> int:
    """1 if the answer has the number, or the yes or no, that is asked for; -1 if it lacks the number."""
    match asking.asks_for(question):
        case "number":
            return 1 if any(term[0].isdigit() for term in new_terms) else -1
        case "yes or no":
            return int(asking.yes_or_no(opening) is not None)
    return 0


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
    if features["kind"] < 0:
        return tr("not the kind of answer that the question asks for", "不是问题所要的那类答案")
    if score >= 0.3:
        return tr("near the topic, but may not answer the question", "与问题相关，但未必回答了问题")
    return tr("does not address the question", "答非所问")
