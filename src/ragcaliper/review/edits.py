"""Synthetic bad answers: a good one with a number, a name or a negation changed."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ragcaliper.samples.sample import Sample
from ragcaliper.text import citation_marks, claims_of, fold, language_of, numbers

Change = tuple[int, int, str]

_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}(?: [A-Z][a-z]{2,})*\b")
_HELPER = re.compile(
    r"\b(?:(cannot)|(is|are|was|were|can|will|must|should)( not)?)\b(?!['’]| not| no\b| never)"
)
_OPPOSITES = {
    "可以": "不可以",
    "支持": "不支持",
    "需要": "不需要",
    "属于": "不属于",
    "是": "不是",
    "会": "不会",
}
_OPPOSITES |= {after: before for before, after in _OPPOSITES.items()} | {"不能": "可以", "无法": "可以"}


def spoiled(samples: Sequence[Sample], seed: int = 0) -> Iterator[tuple[Sample, str, Sample]]:
    """For each sample that allows it: the sample, the kind of change, and a copy whose answer has it."""
    chance = random.Random(seed)
    names = [list(_names(sample.answer or "")) for sample in samples]
    pool = sorted({(kind, name) for found in names for _, name, kind in found})
    for sample, own in zip(samples, names, strict=True):
        answer, known = sample.answer or "", " ".join([*(sample.contexts or ()), *(sample.reference or ())])
        kinds = {
            "number": _numbers(answer, known),
            "name": _swaps(own, fold(known), chance.sample(pool, min(len(pool), 30))),
            "negation": _negations(answer),
        }
        claims = claims_of(answer)
        choices = {
            kind: [each for each in changes if any(c.start <= each[0] and each[1] <= c.end for c in claims)]
            for kind, changes in kinds.items()
        }
        if possible := [kind for kind, changes in choices.items() if changes]:
            start, end, text = chance.choice(choices[kind := chance.choice(possible)])
            yield sample, kind, replace(sample, answer=answer[:start] + text + answer[end:])


def _numbers(answer: str, known: str) -> Iterator[Change]:
    """A number that the passages give becomes one that they do not."""
    given, marks = {each.value for each in numbers(known)}, citation_marks(answer)
    for each in numbers(answer):
        digits = re.fullmatch(r"[\d,.]+", answer[each.start : each.end])
        if digits and each.value in given and not any(m.start <= each.start < m.end for m in marks):
            value = each.value + (7 if 1900 <= each.value <= 2100 else max(2, int(each.value) // 2))
            while value in given:
                value += 1
            yield each.start, each.end, f"{value:f}"


def _names(text: str) -> Iterator[tuple[int, str, str]]:
    """Each name's place, and its kind: in Chinese a person, a place or an organisation."""
    if language_of(text) != "zh":
        yield from ((found.start(), found[0], f"en{found[0].count(' ')}") for found in _NAME.finditer(text))
        return
    import rjieba

    start = 0
    for word, kind in rjieba.tag(text):
        if kind in ("nr", "ns", "nt") and len(word) > 1:
            yield start, word, kind
        start += len(word)


def _swaps(own: list[tuple[int, str, str]], known: str, pool: list[tuple[str, str]]) -> Iterator[Change]:
    strangers = {kind: name for kind, name in pool if fold(name) not in known}
    for start, name, kind in own:
        if fold(name) in known and kind in strangers:
            yield start, start + len(name), strangers[kind]


def _negations(answer: str) -> Iterator[Change]:
    for found in _HELPER.finditer(answer):
        yield *found.span(), "can" if found[1] else found[2] if found[3] else f"{found[2]} not"
    if language_of(answer) == "zh":
        import rjieba

        for word, start, end in rjieba.tokenize(answer):
            if word in _OPPOSITES:
                negated = answer[start - 1 : start] == "不"
                yield (start - 1, end, word) if negated else (start, end, _OPPOSITES[word])
