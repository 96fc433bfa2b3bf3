"""Examples made by rule from paragraphs with questions (CMRC 2018 and the parallel XQuAD)."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Any

from ragcaliper.text import clauses, language_of, sentences, statements
from ragcaliper.text.script import simplified, width
from training.edits import EDITS, Edit, name, reworded, roles, swapped_numbers, unit
from training.examples import Example, Part, marked, part_of, rows_of, unmarked

_TEST_SHARE = 20
_BLANK = re.compile(
    r"(?:什么时候|何时|哪一?年|哪里|哪儿|何处|什么地方|谁|多少|(?:什么|多[长大高久])(?=[？?]))"
)
_AUXILIARY = re.compile(r"((?:[\w'-]+ ){1,5}?)(is|was|are|were|can|will) ([^,;]*)\.")
_YES = {"en": ["Yes.", "Yes", "yes"], "zh": ["是", "是的。", "对。"]}
_NO = {"en": ["No.", "No", "no"], "zh": ["不是", "不是。", "否", "不对。"]}


@dataclass(frozen=True, slots=True)
class Paragraph:
    """What is said in `text` is supported by `context`: itself, or its translation."""

    source: str
    group: str
    text: str
    context: str
    questions: Sequence[dict[str, Any]]

    def example(self, answer: str, kind: str, question: str = "") -> Example:
        return marked(self.source, self.group, question, [self.context], answer, kind)

    def sentences(self) -> list[str]:
        found = [sentence.text for sentence in sentences(self.text)]
        return [each for each in found if 35 <= width(each) <= 230 and len(statements(each)) == 1]


def paragraphs(data: Path, part: Part) -> list[Paragraph]:
    cmrc, english, chinese = (
        rows_of(data / "corpus" / f"{n}.jsonl") for n in ("cmrc2018", "xquad_en", "xquad_zh")
    )
    couples = [("zh", row, row) for row in cmrc + chinese] + [("en", row, row) for row in english]
    for one, other in zip(english, chinese, strict=True):
        couples += [("cross", one, other), ("cross", other, one)]
    return [
        Paragraph(f"made_{kind}", row["group"], simplified(row["text"]), context["text"], row["questions"])
        for kind, row, context in couples
        if part_of(row["group"], _TEST_SHARE) == part
    ]


def edited(sentence: str, source: str, dice: Random, edits: Sequence[Edit] = EDITS) -> tuple[str, str] | None:
    """The sentence with one fault of a kind that suits it, and the name of that kind."""
    for edit in dice.sample(edits, len(edits)):
        if (changed := edit(sentence, source, dice)) and "⟪" in changed:
            return changed, edit.__name__
    return None


def made(found: Sequence[Paragraph], dice: Random) -> Iterator[Example]:
    for paragraph in found:
        stranger = dice.choice(
            [p for p in found if language_of(p.text[:60]) == language_of(paragraph.text[:60])]
        )
        for sentence in paragraph.sentences():
            yield from _from_sentence(paragraph, sentence, stranger, dice)
        for question in paragraph.questions[:6]:
            yield from _from_question(paragraph, question, dice)


def edited_answers(examples: Sequence[Example], dice: Random) -> Iterator[Example]:
    """Faults put into faithful answers, whose wording already differs from their contexts."""
    for example in examples:
        if example.faithful and (found := statements(example.answer)):
            chosen = dice.choice(found)
            context = " ".join(example.contexts)
            if change := edited(
                example.answer[chosen.start : chosen.end], f"{context} {example.answer}", dice
            ):
                answer = example.answer[: chosen.start] + change[0]
                yield marked("edited", example.group, example.question, example.contexts, answer, change[1])


def _from_sentence(
    paragraph: Paragraph, sentence: str, stranger: Paragraph, dice: Random
) -> Iterator[Example]:
    said = reworded(sentence, dice) if dice.random() < 0.7 else sentence
    yield paragraph.example(said, "unedited")
    if said != sentence and dice.random() < 0.5:
        yield paragraph.example(sentence, "unedited")
    change = edited(said, paragraph.text + (stranger.text if dice.random() < 0.3 else ""), dice)
    if change:
        yield paragraph.example(*change)
        if dice.random() < 0.15 and paragraph.context == paragraph.text:
            # The same words the other way round, so that "not" is no fault in itself.
            context = paragraph.text.replace(sentence, unmarked(change[0]))
            yield replace(paragraph, context=context).example(unmarked(change[0]), "unedited")
    # These apply to few sentences, so each chance is taken.
    if rare := edited(said, paragraph.text, dice, (roles, unit, swapped_numbers)):
        yield paragraph.example(*rare)
    if paragraph.source == "made_cross" and (renamed := edited(said, paragraph.text, dice, (name,))):
        yield paragraph.example(sentence, "unedited")
        yield paragraph.example(*renamed)
    lot = dice.random()
    if lot < 0.08 and (others := stranger.sentences()) and stranger.group != paragraph.group:
        extra = clauses(sentences(dice.choice(others))[0])[-1].text
        joint = "，" if language_of(said) == "zh" else ", "
        yield paragraph.example(f"{said.rstrip('.。；')}{joint}⟦{extra}⟧", "added")
    elif lot < 0.16 and len(rest := paragraph.context.replace(sentence, "")) in range(
        80, len(paragraph.context)
    ):
        yield replace(paragraph, context=rest).example(f"⟦{said}⟧", "unsourced")
    elif lot < 0.5 and width(said) < 110:
        yield from _yes_or_no(paragraph, change[0] if change and dice.random() < 0.5 else said, dice)


def _from_question(paragraph: Paragraph, asked: dict[str, Any], dice: Random) -> Iterator[Example]:
    question, right = asked["question"], simplified(str(asked["answers"][0]))
    others = [str(other["answers"][0]) for other in paragraph.questions]
    others = [other for other in others if not set(other.lower().split()) & set(right.lower().split())]
    others = [
        other for other in others if other not in right and right not in other and other not in question
    ]
    change = edited(right, paragraph.text, dice, EDITS[1:6])
    wrong = change[0] if change and dice.random() < 0.7 else f"⟪{dice.choice(others)}⟫" if others else None
    if len(blanks := list(_BLANK.finditer(question))) == 1 and dice.random() < 0.7:
        before, after = question[: blanks[0].start()], question[blanks[0].end() :].rstrip("？?")
        after = next((after[n:] for n in (4, 3, 2, 1) if right.endswith(after[:n])), after)
        full = [f"{before}{answer.rstrip('。')}{after}。" for answer in (right, wrong) if answer]
        yield from (paragraph.example(answer, "statement") for answer in full)
        if dice.random() < 0.15:
            yield from (
                replace(paragraph, context=right).example(each, "reference", question) for each in full
            )
        elif dice.random() < 0.4:
            yield from _yes_or_no(paragraph, dice.choice(full), dice)
    elif dice.random() < 0.3:
        yield from (paragraph.example(answer, "terse", question) for answer in (right, wrong) if answer)


def _yes_or_no(paragraph: Paragraph, statement: str, dice: Random) -> Iterator[Example]:
    language, plain = language_of(statement), unmarked(statement)
    if re.search(r"\bnot\b|n't|never|[不没未非无]", plain):
        return  # "Yes" to a negative question is ambiguous.
    if language == "zh":
        question = plain.rstrip("。；") + "吗？"
    elif parts := _AUXILIARY.fullmatch(plain):
        question = f"{parts[2].capitalize()} {re.sub('^The ', 'the ', parts[1])}{parts[3]}?"
    else:
        question = f"Is it true that {plain.rstrip('.')}?"
    right, wrong = (_YES, _NO) if plain == statement else (_NO, _YES)
    yield paragraph.example(dice.choice(right[language]), "yes-no", question)
    yield paragraph.example(f"⟪{dice.choice(wrong[language])}⟫", "yes-no", question)
