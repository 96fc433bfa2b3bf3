"""Events in both languages, with names drawn at random: only reading tells who did what."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from random import Random

from training.examples import WRITTEN, Example, Part, marked, part_of

_SLOT = re.compile(r"\{([PLOYN]\d)\}")
Name = tuple[str, str]
"""In English and in Chinese."""


def event_examples(count: int, part: Part, dice: Random, english: bool = False) -> Iterator[Example]:
    """`count` times a sentence that its context supports, and the same with a wrong name or figure."""
    if not count:
        return
    names = names_by_kind()
    texts = (WRITTEN / "events.txt").read_text(encoding="utf-8").strip().split("\n\n")
    topics = [(f"events-{n}", text) for n, text in enumerate(texts) if part_of(f"events-{n}") == part]
    for group, text in dice.choices(topics, k=count):
        lines = [line.split(" = ") for line in dice.sample(text.splitlines(), dice.randint(1, 3))]
        cast = {f"{kind}{n}": name for kind in names for n, name in enumerate(dice.sample(names[kind], 5))}
        told = 0 if english else dice.randrange(2)
        said = told if english or dice.random() < 0.12 else 1 - told
        context = " ".join(_filled(line[told], cast, told) for line in lines)
        sentence = dice.choice(lines)[said]
        slots = _SLOT.findall(sentence)
        slot = dice.choice([each for each in slots if each[0] in "PLO"] * 2 + slots)
        # Another of the same sentence changes places with it. Any other just stands in for it.
        rivals = [each for each in slots if each[0] == slot[0] and each != slot]
        other = dice.choice(rivals * 3 + [each for each in cast if each[0] == slot[0] and each != slot])
        wrong = {slot: cast[other]} | ({other: cast[slot]} if other in slots else {})
        faulty = cast | {key: (f"⟪{name[0]}⟫", f"⟪{name[1]}⟫") for key, name in wrong.items()}
        for kind, names_used in (("unedited", cast), ("edited", faulty)):
            answer = _filled(sentence, names_used, said)
            yield marked("events", group, "", [context], answer, kind, family=context)


def names_by_kind() -> dict[str, list[Name]]:
    names = defaultdict(list)
    for line in (WRITTEN / "names.txt").read_text(encoding="utf-8").splitlines():
        kind, english, chinese = line.split("|")
        names[kind].append((english, chinese))
    figures = {"Y": range(1890, 2025), "N": range(3, 900)}
    return names | {kind: [(str(n), str(n)) for n in values] for kind, values in figures.items()}


def _filled(sentence: str, cast: Mapping[str, Name], language: int) -> str:
    return _SLOT.sub(lambda slot: cast[slot[1]][language], sentence)
