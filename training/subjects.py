"""Facts about several subjects: a fact given to one of whom the contexts say other things is a fault."""

from collections.abc import Iterator
from itertools import product
from random import Random

from training.events import names_by_kind
from training.examples import WRITTEN, Example, marked

_MODELS = ("Nova/新星", "Z30/Z30", "Swift/迅捷", "Classic/经典款", "Max/Max", "Mini/迷你", "K9/K9")
_PRODUCTS = ("kettle/水壶", "speaker/音箱", "bicycle/自行车", "monitor/显示器", "heater/取暖器", "watch/手表")
_PRONOUNS = {"P": [("He", "他"), ("She", "她")]}


def subject_examples(count: int, dice: Random, english: bool = False) -> Iterator[Example]:
    """`count` times a fact, said of its own subject and then of another."""
    facts = [line.split("|") for line in (WRITTEN / "facts.txt").read_text(encoding="utf-8").splitlines()]
    things = [(model.split("/"), kind.split("/")) for model, kind in product(_MODELS, _PRODUCTS)]
    names = names_by_kind() | {"T": [(f"The {m[0]} {k[0]}", m[1] + k[1]) for m, k in things]}
    for number in range(count):
        kind, told = dice.choice("PPOLTTT"), 0 if english else int(dice.random() < 0.85)
        said = told if english or dice.random() < 0.75 else 1 - told
        own, other = dice.sample(names[kind], 2)
        pronoun = dice.choice(_PRONOUNS.get(kind, [("It", "它")]))
        fact, of_own, of_other = (
            [wording.format_map(figures) for wording in each[1:]]
            for each in dice.sample([each for each in facts if each[0] == kind], 3)
            for figures in [{"n": dice.randint(2, 70), "year": dice.randint(1950, 2024)}]
        )
        telling = dice.choice([own, own, pronoun])
        passages = [_text(told, (own, of_own), (telling, fact)), _text(told, (other, of_other))]
        if dice.random() < 0.5:
            passages[0:1] = [_text(told, (own, of_own)), _text(told, (own, fact))]
        dice.shuffle(passages)
        contexts = passages if dice.random() < 0.6 else [" ".join(passages)]
        by_pronoun = dice.random() < 0.6
        for subject, known, marks in ((own, of_own, "{}"), (other, of_other, "⟦{}⟧")):
            before = f"{_text(said, (subject, known))} " if by_pronoun else ""
            answer = before + marks.format(_text(said, (pronoun if by_pronoun else subject, fact)))
            more = {"judged_from": len(before), "family": f"subjects-{number}"}
            yield marked("subjects", str(number), "", contexts, answer, "", **more)


def _text(language: int, *sentences: tuple[tuple[str, str], list[str]]) -> str:
    form = ("{} {}. ", "{}{}。")[language]
    return "".join(form.format(subject[language], rest[language]) for subject, rest in sentences).strip()
