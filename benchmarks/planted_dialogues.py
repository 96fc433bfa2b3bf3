"""Conversations from MTRAG and CMRC 2018, as they are and with one fault planted."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

import rjieba

from ragcaliper.text import sentences, statements
from ragcaliper.text.script import width
from training.edits import date, negation, number, reworded
from training.examples import rows_of, unmarked
from training.made import edited, paragraphs

Exchanges = list[tuple[str, str]]

LONG = 15
_NAME = re.compile(r"(?<=[a-z] )(?<![A-Z][a-z] )[A-Z][a-z]{2,}(?: [A-Z][a-z]+)*(?![\w'’-])")
WORDS = {
    "en": {
        "again": ["{}", "Remind me: {}", "Just to be sure, {}"],
        "full": ["No, that's wrong. {sentence}", "Actually, {sentence}", "That is not correct. {sentence}"],
        "short": ["No, it's {right}, not {wrong}.", "That's wrong, it should be {right}."],
        "sorry": [
            "You're right, sorry. {sentence}",
            "I apologize for the mistake. {sentence}",
            "Thanks, noted.",
        ],
    },
    "zh": {
        "again": ["{}", "再问一下，{}", "我确认一下，{}"],
        "full": ["不对，{sentence}", "你说错了。{sentence}", "更正一下，{sentence}"],
        "short": ["不对，是{right}，不是{wrong}。", "错了，应该是{right}。"],
        "sorry": ["抱歉，您说得对。{sentence}", "对不起，是我弄错了。{sentence}", "好的，谢谢指正。"],
    },
}


@dataclass(frozen=True)
class Dialogue:
    language: str
    kind: str
    """untouched, corrected (and respected afterwards), contradiction or forgotten."""
    exchanges: Exchanges
    bad: int | None = None
    """The exchange with the fault, from 0."""
    edit: str = ""

    @property
    def messages(self) -> list[dict]:
        roles = ("user", "assistant")
        return [
            {"role": r, "content": t} for pair in self.exchanges for r, t in zip(roles, pair, strict=True)
        ]


def dialogues(data: Path, split: str, seed: int = 0) -> Iterator[Dialogue]:
    dice = Random(seed)
    for language, sources in (("en", _english(data, split)), ("zh", _chinese(data, split, dice))):
        for exchanges in [*sources, *_joined(sources)]:
            if len(exchanges) >= 3:
                yield Dialogue(language, "untouched", exchanges)
                yield from _planted(language, exchanges, dice)


def name(sentence: str, source: str, dice: Random) -> str | None:
    """Another name of the conversation in place of one that is neither the subject nor an item of a list."""
    here = [
        (i, j)
        for i, j in _names(sentence)
        if i and not re.search("(?:、|, |and |or |和|与|及)$", sentence[:i])
    ]
    here = [(i, j) for i, j in here if not re.match("、|, | and | or |和|与|及", sentence[j:])]
    others = [source[i:j] for i, j in _names(source) if not any(w in sentence for w in source[i:j].split())]
    if not (here and others):
        return None
    start, end = dice.choice(here)
    return f"{sentence[:start]}⟪{dice.choice(others)}⟫{sentence[end:]}"


def _names(text: str) -> list[tuple[int, int]]:
    found, at = [each.span() for each in _NAME.finditer(text)], 0
    for word, tag in rjieba.tag(text):
        found += [(at, at + len(word))] if tag in ("nr", "ns") and len(word) > 1 else []
        at += len(word)
    return found


def _english(data: Path, split: str) -> list[Exchanges]:
    longest = {}
    for row in sorted(rows_of(data / "multiturn" / "mtrag_un.jsonl"), key=lambda row: len(row["history"])):
        if ("fit", "test")[zlib.crc32(row["group"].encode()) % 2] == split:
            longest[row["domain"], row["group"]] = row
    found = []
    for _, row in sorted(longest.items()):
        texts = [each["content"] for each in row["history"]] + [row["question"], row["ground_truth"]]
        found.append(list(zip(texts[::2], texts[1::2], strict=True)))
    return found


def _chinese(data: Path, split: str, dice: Random) -> list[Exchanges]:
    """A paragraph's questions, answered with the bare answer or with the sentence that holds it."""
    found = []
    for paragraph in [
        each for each in paragraphs(data, "test" if split == "test" else "train") if each.source == "made_zh"
    ][:150]:
        exchanges, told = [], [each.text for each in sentences(paragraph.text)]
        for each in paragraph.questions[:6]:
            answer = each["answers"][0]
            whole = next((text for text in told if answer in text), None)
            exchanges.append((each["question"], whole if whole and dice.random() < 0.7 else f"{answer}。"))
        found.append(exchanges)
    return found


def _joined(sources: list[Exchanges]) -> Iterator[Exchanges]:
    """Neighbours, which in English share a domain, put end to end until they are long."""
    joined: Exchanges = []
    for exchanges in sources:
        joined = joined + exchanges
        if len(joined) >= LONG:
            yield joined
            joined = []


def _planted(language: str, exchanges: Exchanges, dice: Random) -> Iterator[Dialogue]:
    words, source = WORDS[language], " ".join(answer for _, answer in exchanges)
    spoken = [
        (at, answer[each.start : each.end])
        for at, (_, answer) in enumerate(exchanges[:-1])
        for each in statements(answer)
        if width(each.wording) <= 260
        and not re.search(r"^\W*\d+[.):]|[a-z] \d\.$", answer[each.start : each.end])
    ]

    def later(given: Exchanges, at: int, first: int, sentence: str) -> tuple[Exchanges, int]:
        """The sentence as the answer when the question is put again, or at the end of a later reply."""
        where, worded = dice.randrange(first, len(given)), reworded(sentence, dice)
        sentence = unmarked(
            worded if re.findall("⟪.*?⟫", worded) == re.findall("⟪.*?⟫", sentence) else sentence
        )
        if width(sentence) < 35 or dice.random() < 0.5:
            asked = dice.choice(words["again"]).format(exchanges[at][0])
            return [*given[: where + 1], (asked, sentence), *given[where + 1 :]], where + 1
        question, answer = given[where]
        return [*given[:where], (question, f"{answer.rstrip()}\n{sentence}"), *given[where + 1 :]], where

    def change_one() -> tuple[int, str, str, str] | None:
        """The kind of fault is drawn first, or names would crowd out the others."""
        edits = dice.choice([(number, date), (negation,), (name,)])
        for at, sentence in dice.sample(spoken, len(spoken)):
            if source.count(sentence) == 1 and (change := edited(sentence, source, dice, edits)):
                return at, sentence, change[0], edits[0].__name__
        return None

    if found := change_one():
        at, _, changed, edit = found
        yield Dialogue(language, "contradiction", *later(exchanges, at, at + 1, changed), edit)
    if found := change_one():
        at, sentence, changed, edit = found
        before, value, *_, after = re.split("[⟪⟫]", changed)
        right = sentence[len(before) : len(sentence) - len(after)]
        said = dice.choice(words["full" if edit == "negation" else dice.choice(["full", "short"])])
        repair = (
            said.format(sentence=sentence, right=right, wrong=value),
            dice.choice(words["sorry"]).format(sentence=sentence),
        )
        mistaken = (exchanges[at][0], exchanges[at][1].replace(sentence, unmarked(changed)))
        told = [*exchanges[:at], mistaken, repair, *exchanges[at + 1 :]]
        yield Dialogue(language, "corrected", later(told, at, at + 2, sentence)[0])
        yield Dialogue(language, "forgotten", *later(told, at, at + 2, changed), edit)
