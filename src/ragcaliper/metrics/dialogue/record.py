"""What each side has put on record: the replies' statements, and the user's facts and corrections."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from ragcaliper.judges.local.asking import has_name, yes_or_no
from ragcaliper.metrics.dialogue.wording import (
    NOT,
    Terms,
    content,
    denied,
    numbers_in,
    phrases,
    replacements,
    spellings,
)
from ragcaliper.samples.sample import Message
from ragcaliper.text import fold, sentences, statements, words
from ragcaliper.text.follow_ups import in_context, opens_with_pronoun

_CORRECTS = re.compile(
    r"\W*(?:(?:no|nope|wrong|actually|correction|wait|oops|sorry|my (?:mistake|bad))\b"
    r"(?:[,.!:—]|(?<=actually))"
    r"|(?:that|this|you)(?:'s|'re| is| are) (?:wrong|incorrect|mistaken|outdated|not (?:right|correct|true))"
    r"|i (?:meant|misspoke|was wrong|made a mistake)|let me correct \w+"
    r"|[你您我这那]?(?:刚才)?(?:[说记搞弄写打]?错了|说?得?不对)|不[，,]|不是的?[，,。]|(?:更|纠)正(?:一下)?|其实"
    r"|抱歉|不好意思|等等|我说的是|我是说)\W*"
)
_VALUE = r"(?:[^,.;!?，。；]|[.,]\d)+"
_REJECTS = re.compile(
    rf"(?:,| and|—) ?not ({_VALUE})|\bnot ({_VALUE}?)(?:,? but|[,;] it's|[,;] it is)\b"
    rf"|(?:instead of|rather than) ({_VALUE})|[，,而]不是({_VALUE})(?![^，,。]*[，,]而?是)"
    rf"|不是({_VALUE})[，,](?=而?是|应该)"
)
_DOUBTS = re.compile(
    r"\b(?:are you sure|i (?:think|thought|believe|heard|read)|pretty sure|isn't it|you said|check again)\b"
    r"|确定[吗么]|真的吗|我(?:记得|以为|觉得|听说)|不是.*吗|[你您](?:刚才|之前)说|再[查核]"
)
_OWNS_UP = re.compile(
    r"\b(?:sorry|apolog|you(?:'re| are) (?:\w+ly )?(?:right|correct)|my (?:mistake|bad|error)|i was wrong"
    r"|misspoke|correct(?:ed|ion|ing))|抱歉|对不起|不好意思|说得对|说的对|[说弄搞记]错|有误|[更指纠]正"
)
_RETELLS = re.compile(
    r"\b(?:i (?:said|stated|told|gave)|saying|mistake|previous(?:ly)?)\b|[说弄搞记]错|有误|说成|误[说写]"
)
_ABOUT_ME = re.compile(r"\b(?:i|my|we|our)\b|我")
_ASKS = re.compile(
    r"^\W*(?:should|can|could|do|does|did|will|would|am|is|are) |[?吗呢]\W*$"
    r"|\b(?:how|what|why|whether|wonder|know|tell|help)\b|什么|怎么|多少|哪|请|帮|想[问知了]"
)
_OPENING = re.compile(r"^\W*(?:\d{1,2}[.):]|No,) ")


@dataclass(frozen=True)
class Said:
    """One statement, with what it must be read after."""

    turn: int
    text: str
    words: tuple[str, ...]
    prompt: str = ""
    """The question that it answers, as it was put."""
    question: str = ""
    """That question, after the earlier ones that it leans on."""
    subject: Terms = frozenset()
    """What its heading or an earlier sentence says that it is about."""
    by_user: bool = False
    is_bare: bool = False
    """It is the whole reply, and adds few words to its question."""

    @cached_property
    def asked(self) -> Terms:
        return frozenset(content(self.question))

    @cached_property
    def stated(self) -> Terms:
        return spellings(self.text).union(self.words, self.subject)

    @cached_property
    def known(self) -> Terms:
        return self.stated | spellings(self.question)

    @cached_property
    def is_personal(self) -> bool:
        """It is the user speaking of themselves."""
        return self.by_user and bool(_ABOUT_ME.search(fold(self.text)))

    @cached_property
    def names(self) -> Terms:
        return frozenset(each.term for each in words(self.text) if has_name(self.text[each.start : each.end]))


@dataclass(frozen=True)
class Correction:
    said: Said
    wrong: Said | None
    """The statement that it corrects."""
    stale: Terms
    """What is no longer to be said."""
    fresh: Terms
    personal: bool
    """It is about the user, so the stale value is wrong wherever it comes up."""


class Record:
    """A conversation that ends with a reply. Turns count its messages from 1."""

    def __init__(self, messages: Sequence[Message]) -> None:
        self.messages = messages
        self.said: list[Said] = []
        """The statements of the replies, and the facts that the user gave."""
        self.corrections: list[Correction] = []
        self.amendments: list[tuple[int, Sequence[str]]] = []
        """After these a reply may say otherwise: the user's statements, and the replies that own up."""
        questions, challenged = list[str](), False
        for turn, message in enumerate(messages, 1):
            text = message["content"]
            if message["role"] == "user":
                challenged = self._hear(turn, text)
                questions.append(text)
            elif message["role"] == "assistant":
                owns_up = challenged and _OWNS_UP.search(fold(text))
                # Owning up answers the earlier question again, unless the user has changed that question.
                changed = any(each.personal and each.said.turn == turn - 1 for each in self.corrections)
                *earlier, own = (questions[:-1] if owns_up and not changed else questions) or [""]
                found = _reply(turn, text, own, in_context(own, earlier))
                if owns_up:
                    self.amendments.append((turn, content(text)))
                    found = tuple(each for each in found if not _RETELLS.search(fold(each.text)))
                self.said += found

    def standing(self, turn: int) -> list[Said]:
        """What was said before a turn, and not taken back."""
        retired = {id(each.wrong) for each in self.corrections if each.stale and each.said.turn < turn}
        return [each for each in self.said if each.turn < turn and id(each) not in retired]

    def _hear(self, turn: int, text: str) -> bool:
        """Take down a message of the user's, and say whether it disputes something."""
        folded, doubts = fold(text), bool(_DOUBTS.search(fold(text)))
        start = 0
        while (cue := _CORRECTS.match(folded, start)) and cue.end() > start:
            start = cue.end()
        corrects = turn > 1 and bool(start or _REJECTS.search(folded))
        stated = _stated(text[start:])
        if stated and not doubts:
            self.amendments.append((turn, content(" ".join(stated))))
            if corrects:
                self._correct(turn, " ".join(stated), personal=bool(_ABOUT_ME.search(folded)))
            else:
                own = (part for each in stated for part in phrases(each) if _ABOUT_ME.search(fold(part)))
                self.said += [Said(turn, part, content(part), by_user=True) for part in own]
        return corrects or doubts

    def _correct(self, turn: int, text: str, *, personal: bool) -> None:
        asserted, rejected = text, frozenset[str]()
        if found := _REJECTS.search(fold(text)):
            asserted = f"{text[: found.start()]} {text[found.end() :]}".strip()
            rejected = frozenset(content(found[found.lastindex or 0])).difference(content(asserted))
        said = Said(turn, asserted, content(asserted), by_user=True)
        # "No, 1995" names nothing, but the reply to it shows which statement was meant.
        echo = content(self.messages[turn]["content"]) if turn < len(self.messages) else ()
        given = frozenset(said.words)

        def fit(each: Said) -> float:
            recent = each.turn == turn - 1 or (personal and each.by_user)
            alike = bool(numbers_in(given) and numbers_in(each.stated))
            echoed = len(set(echo) & set(each.words)) / max(len(each.words), 1)
            return len(given & each.known) + 2 * recent + 3 * alike + 2 * echoed

        wrong = max((each for each in self.said if rejected <= each.stated), key=fit, default=None)
        stale, fresh = _change(wrong, said, rejected, echo) if wrong else (rejected, given)
        if wrong and len(said.words) <= 3:
            said = replace(said, subject=wrong.subject.union(wrong.words) - stale, question=wrong.question)
        self.said.append(said)
        sources = (each["role"] for each in self.messages[: turn - 1] if stale <= spellings(each["content"]))
        personal = next(sources, None) == "user" and (
            personal or bool(rejected) or any(s.is_personal and stale <= s.stated for s in self.said)
        )
        self.corrections.append(Correction(replace(said, text=text), wrong, stale, fresh, personal))


def _change(wrong: Said, said: Said, rejected: Terms, echo: Sequence[str]) -> tuple[Terms, Terms]:
    """What a correction takes back, and what it puts in its place."""
    fresh = frozenset(said.words).difference(wrong.words)
    dropped = frozenset(wrong.words) - said.known - wrong.asked
    if rejected:
        return rejected, fresh
    if flipped := (denied(said.words) ^ denied(wrong.words)) & said.known.intersection(wrong.words):
        return flipped, frozenset()
    if (new := numbers_in(fresh)) and (old := numbers_in(dropped)):
        size = math.log1p(float(min(new)))
        return frozenset([min(sorted(old), key=lambda each: abs(math.log1p(float(each)) - size))]), fresh
    for version in (said.words, echo):
        for _, ours, theirs in replacements(version, wrong.words):
            if ours & said.known and len(theirs) <= 4:
                return theirs - ours, fresh
    return (dropped if fresh and len(dropped) <= 3 else frozenset()), fresh


@lru_cache(maxsize=4096)
def _stated(text: str) -> list[str]:
    """The parts of a user's message that ask for nothing."""
    found: list[str] = []
    for sentence in sentences(text):
        parts = phrases(sentence.text) if _ASKS.search(fold(sentence.text)) else [sentence.text]
        found += [part for part in parts if not _ASKS.search(fold(part)) and content(part)]
    return found


@lru_cache(maxsize=4096)
def _reply(turn: int, text: str, prompt: str, question: str) -> tuple[Said, ...]:
    return tuple(_statements(turn, text, prompt, question))


def _statements(turn: int, text: str, prompt: str, question: str) -> Iterator[Said]:
    antecedent, found = frozenset[str](), statements(text)
    for each in found:
        own = content(_OPENING.sub("", each.wording))
        bare = len(found) == 1 and len(set(own) - spellings(question)) <= 4
        if set(own) <= {NOT} and len(found) == 1 and (agrees := yes_or_no(each.wording)) is not None:
            own = (NOT,) * (not agrees) + content(question)
        subject = frozenset(content(each.heading)[:4])
        if opens_with_pronoun(each.wording):
            subject |= antecedent
        else:
            antecedent = frozenset(own[:2])
        if own:
            yield Said(turn, each.wording, own, prompt, question, subject - {NOT}, is_bare=bare)
