"""Sentences in both languages with words to choose. Any choice can be the true one, so only reading tells."""

import re
from collections.abc import Iterator
from dataclasses import replace
from random import Random

from training.examples import WRITTEN, Example, Part, marked, part_of

_SLOT = re.compile(r"([{\[<])([^}\]>]*)[}\]>]")
Choices = dict[str, int]


def parallel_examples(count: int, part: Part, dice: Random) -> Iterator[Example]:
    """`count` times a sentence that its context supports, and the same with one other choice."""
    texts = (WRITTEN / "parallel.txt").read_text(encoding="utf-8").strip().split("\n\n")
    topics = [(f"parallel-{number}", text) for number, text in enumerate(texts)]
    topics = [(group, text) for group, text in topics if part_of(group) == part]
    for group, text in dice.choices(topics, k=count):
        lines = [line.split(" = ") for line in dice.sample(text.splitlines(), dice.randint(1, 4))]
        sizes = [{slot: options.count("|") + 1 for slot, options in _SLOT.findall(en)} for en, _ in lines]
        truths = [{slot: dice.randrange(size) for slot, size in each.items()} for each in sizes]
        told = dice.randrange(2)
        context = " ".join(_filled(line[told], truth) for line, truth in zip(lines, truths, strict=True))
        at = dice.randrange(len(lines))
        said, truth = lines[at][1 - told if dice.random() < 0.85 else told], truths[at]
        slot, size = dice.choice(list(sizes[at].items()))
        wrong = truth | {slot: (truth[slot] + dice.randrange(1, size)) % size}
        yield marked("parallel", group, "", [context], _filled(said, truth), "unedited")
        faulty = marked("parallel", group, "", [context], _filled(said, wrong, slot), "edited")
        # Two words in braces are mostly opposites. Another item of a list may be merely unsupported.
        opposed = True if (slot, size) == ("{", 2) else None
        yield replace(faulty, faults=[replace(fault, contradicted=opposed) for fault in faulty.faults])


def _filled(sentence: str, choices: Choices, at_fault: str = "") -> str:
    def choose(slot: re.Match[str]) -> str:
        option = slot[2].split("|")[choices[slot[1]]]
        return f"⟪{option}⟫" if slot[1] == at_fault else option

    return _SLOT.sub(choose, sentence)
