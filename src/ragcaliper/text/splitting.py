"""Lines, sentences and clauses, each with its place in the text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from ragcaliper.text.script import HAN, width

# A line goes on past a break where a long line stops in the middle of an English sentence, as in a PDF.
_LINE = re.compile(r"(?:[^\n\r]{40,}[a-z,] ?\r?\n(?=[a-z]{2}))*[^\n\r\u2028\u2029]+")
_WORD = re.compile(r"\w")
_MISSED_END = re.compile(rf"；|[。！？](?=\s*\w)|(?<=[{HAN}])[;!?](?![”」\"）)!?])|(?<=[{HAN}])\.(?=[{HAN}])")
_LIST_NUMBER = re.compile(r"\W*\d{1,2}\.")
_CLAUSE_END = re.compile(
    rf"[，；]|;\s|(?<=[{HAN}]),|,\s(?=(?:and|but|while|whereas|which|so|yet|although|though|with)\s)"
    r"|\s(?=(?:and|but)\s(?:it|its|he|she|they|we|you|there|is|are|was|were|has|have|had|can|will|also)\s)"
)
_DEPENDENT = re.compile(
    r"\W*(?:(?:if|when|although|though|while|because|since|after|before|once|unless|to|in|on|at|for|by"
    r"|according)\b|如[果有需遇]|若|假如|倘若|只要|只有|除非|一旦|虽然|尽管|即使"
    r"|无论|不论|由于|因为|为了|随着|根据|据|当(?![地前])"
    r"|对于|关于|除了|作为|自从|截至|通过)|.*(?:时|后|前|中|下|来说|而言|方面|以来"
    r"|期间|表示|指出|认为|显示|[说称])[，,]\s*$",
    re.IGNORECASE,
)
_BRACKETED = re.compile(r"\([^()]*\)|（[^（）]*）|“[^“”]*”|「[^「」]*」|《[^《》]*》")
_ASIDE = re.compile(r"\([^()]{1,60}(?<![.!?])\)|（[^（）]{1,30}(?<![。！？])）")
_SHORTEST_CLAUSE = 18
_LONGEST_LINE = 10_000
"""sentencex takes quadratic time on some punctuation, so it gets no more than this at once."""
_PAUSES = (re.compile(r"[.!?。！？；;]\W*(?=\D)"), re.compile(r"[，、：]|[,:]\s"), re.compile(r"\s"))


@dataclass(frozen=True, slots=True)
class Piece:
    """A stretch of a longer text."""

    text: str
    start: int
    end: int

    def cut(self, offsets: Iterable[int]) -> list["Piece"]:
        """The parts between `offsets` into this piece, trimmed; a part without a word is left out."""
        parts = (self.part(start, end) for start, end in pairwise([0, *sorted(offsets), len(self.text)]))
        return [part for part in parts if _WORD.search(part.text)]

    def part(self, start: int, end: int | None = None) -> "Piece":
        """A slice of this piece, without the white space around it."""
        text = self.text[start:end].lstrip()
        start = self.start + start + len(self.text[start:end]) - len(text)
        text = text.rstrip()
        return Piece(text, start, start + len(text))


def lines(text: str) -> list[Piece]:
    whole = Piece(text, 0, len(text))
    return [line for found in _LINE.finditer(text) if (line := whole.part(*found.span())).text]


def sentences(text: str) -> list[Piece]:
    """The sentences of a text, which end at their punctuation, at a line break or at the end."""
    return [sentence for line in lines(text) for sentence in sentences_in(line)]


def sentences_in(line: Piece) -> list[Piece]:
    return [sentence for part in bounded(line, _LONGEST_LINE) for sentence in _segmented(part)]


def _segmented(line: Piece) -> list[Piece]:
    import sentencex

    # The English rules know the abbreviations, and Chinese punctuation too.
    found = sentencex.get_sentence_boundaries("en", line.text.replace("\n", " "))
    ends = {each["end_index"] for each in found if not _LIST_NUMBER.fullmatch(each["text"].strip())}
    ends -= {at for aside in _ASIDE.finditer(line.text) for at in range(aside.start() + 1, aside.end())}
    return line.cut(ends | {end.end() for end in _MISSED_END.finditer(_unbracketed(line.text))})


def clauses(sentence: Piece) -> list[Piece]:
    """The parts of a sentence that each state something. A condition stays with what it governs."""
    text, cuts, last = sentence.text, [0], 0
    for pause in _CLAUSE_END.finditer(_unbracketed(text)):
        end = pause.end()
        long_enough = min(width(text[cuts[-1] : end]), width(text[end : end + 40])) >= _SHORTEST_CLAUSE
        if long_enough and not _DEPENDENT.match(
            text[last:end].rsplit(", ", 2)[-2 if ", " in pause[0] else -1]
        ):
            cuts.append(end)
        last = end
    return sentence.cut(cuts)


def bounded(piece: Piece, limit: int) -> Iterator[Piece]:
    """The piece in parts of at most `limit` in `width`, cut at the strongest pauses."""
    start = 0
    while width(window := piece.text[start : start + limit + 1]) > limit:
        while width(window) > limit:
            window = window[: len(window) * 7 // 8]
        ends = ([found.end() for found in pause.finditer(window, len(window) // 3)] for pause in _PAUSES)
        end = start + next((found[-1] for found in ends if found), len(window))
        yield from piece.part(start, end).cut([])
        start = end
    yield from piece.part(start).cut([])


def _unbracketed(text: str) -> str:
    return _BRACKETED.sub(lambda found: "_" * len(found[0]), text)
