"""Where gold evidence lies in passages, whatever their whitespace, punctuation, width and case.

Texts are compared by their letters and digits alone. A passage holds all of the evidence, or the pieces that
a chunker could have left: those that begin and end where a text, a line or a sentence does. So a passage that
only shares a phrase with the evidence, or says the same with another number, holds none of it.
"""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, islice

_NOT_LETTERS = re.compile(r"[\W_]+")
_ASCII_NOT_LETTERS = bytes(code for code in range(128) if not chr(code).isalnum())
_BREAK = re.compile(r"[\n。！？!?：…]|[.:][\"'”’)]*\s")
_SEED_BYTES = 12  # of UTF-8: twelve Latin letters, or four Chinese characters
_TRIES_PER_SEED = 8  # bounds the work on text that repeats itself


class Letters:
    """A text reduced to its letters and digits. Offsets count those."""

    def __init__(self, original: str) -> None:
        self.original = original
        self.text = _letters(original)

    @cached_property
    def breaks(self) -> list[int]:
        """The offsets at which the text, its lines and its sentences begin and end."""
        return [0, *accumulate(len(_letters(part)) for part in _BREAK.split(self.original))]

    @cached_property
    def seed_size(self) -> int:
        """Half the length from which a shared stretch is no accident."""
        return max(1, _SEED_BYTES * len(self.text) // max(1, len(self.text.encode())))

    def original_offset(self, offset: int) -> int:
        """Where the letter at `offset` stands in the original."""
        return bisect_right(list(accumulate(len(_letters(char)) for char in self.original)), offset)


@dataclass(frozen=True, slots=True)
class Piece:
    """The evidence's letters from `start` to `end`, as held by the passage at index `passage`."""

    passage: int
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Location:
    """Where one piece of evidence was found."""

    share: float
    """How much of it the passages hold between them, from 0 to 1."""
    whole: bool
    """Some passage holds all of it."""
    matches: tuple[int, ...]
    """The passages, in order, that hold at least half of it or consist at least half of it."""
    pieces: tuple[Piece, ...]


def locate(evidence: Sequence[str], passages: Sequence[str]) -> list[Location]:
    """Find each evidence text in the passages. One with no letter or digit is found nowhere."""
    reduced = [Letters(passage) for passage in passages]
    return [locate_letters(Letters(text), reduced) for text in evidence]


def distinct_evidence(evidence: Iterable[str] | None) -> list[str]:
    """The evidence that can be looked for: each text once, and none without a letter or digit."""
    return [text for text in dict.fromkeys(evidence or ()) if _letters(text)]


def locate_letters(evidence: Letters, passages: Sequence[Letters]) -> Location:
    """`locate` for a caller that reduces each text once and uses it many times."""
    size = len(evidence.text)
    if not size:
        return Location(0.0, whole=False, matches=(), pieces=())
    pieces = [Piece(i, *span) for i, passage in enumerate(passages) for span in _spans(evidence, passage)]
    if _covered(pieces) < size:
        pieces += _completing_scraps(evidence, passages, pieces)
    by_passage: dict[int, list[Piece]] = {}
    for piece in pieces:
        by_passage.setdefault(piece.passage, []).append(piece)
    held = {i: _covered(own) for i, own in sorted(by_passage.items())}
    matches = tuple(i for i, count in held.items() if _is_match(count, evidence, passages[i]))
    whole = any(piece.end - piece.start == size for piece in pieces)
    return Location(_covered(pieces) / size, whole, matches, tuple(pieces))


def _is_match(held: int, evidence: Letters, passage: Letters) -> bool:
    fills_passage = held >= 2 * evidence.seed_size and 2 * held >= len(passage.text)
    return fills_passage or 2 * held >= len(evidence.text)


def _fold(text: str) -> str:
    # Decomposed, so that a character folds the same on its own as in a text.
    return unicodedata.normalize("NFKD", text).casefold()


def _letters(text: str) -> str:
    # Deleting bytes is many times faster than the pattern, and is all that English needs.
    rest = _fold(text).encode(errors="ignore").translate(None, _ASCII_NOT_LETTERS).decode()
    return rest if rest.isascii() else _NOT_LETTERS.sub("", rest)


def _covered(pieces: Iterable[Piece]) -> int:
    count = reached = 0
    for start, end in sorted((piece.start, piece.end) for piece in pieces):
        count += max(0, end - max(start, reached))
        reached = max(reached, end)
    return count


def _spans(evidence: Letters, passage: Letters) -> Iterator[tuple[int, int]]:
    """The stretches of the evidence that the passage holds beyond doubt."""
    shortest = 2 * evidence.seed_size
    if evidence.text in passage.text:
        if len(evidence.text) >= evidence.seed_size or _stands_alone(evidence, passage):
            yield 0, len(evidence.text)
        return
    for start, end, shift in _shared_runs(evidence, passage):
        if end - start < shortest:
            continue
        cuts = _between(evidence.breaks, start, end)
        cuts += [cut - shift for cut in _between(passage.breaks, start + shift, end + shift)]
        if cuts and max(cuts) - min(cuts) >= shortest:
            yield min(cuts), max(cuts)


def _between(offsets: list[int], low: int, high: int) -> list[int]:
    return offsets[bisect_left(offsets, low) : bisect_right(offsets, high)]


def _stands_alone(evidence: Letters, passage: Letters) -> bool:
    """Whether short evidence is more than part of a longer word or number, as "308" is of "1308"."""
    pattern = r"[\W_]*".join(evidence.text)
    for kind in ("[0-9]", "[a-z]"):
        if re.match(kind, evidence.text[0]):
            pattern = f"(?<!{kind}){pattern}"
        if re.match(kind, evidence.text[-1]):
            pattern = f"{pattern}(?!{kind})"
    return re.search(pattern, _fold(passage.original)) is not None


def _shared_runs(evidence: Letters, passage: Letters) -> Iterator[tuple[int, int, int]]:
    """The start and end of each longest stretch that both share, and how much later it is in the passage."""
    ours, theirs, size = evidence.text, passage.text, evidence.seed_size
    at = 0
    while at + size <= len(ours):
        reached = at + size
        for there in islice(_occurrences(ours[at : at + size], theirs), _TRIES_PER_SEED):
            before = _alike(ours[:at][::-1], theirs[:there][::-1])
            end = at + _alike(ours[at:], theirs[there:])
            reached = max(reached, end)
            yield at - before, end, there - at
        at = reached


def _alike(one: str, other: str) -> int:
    """For how many characters two texts begin alike."""
    return bisect_left(range(1, len(one) + 1), True, key=lambda count: not other.startswith(one[:count]))


def _occurrences(seed: str, text: str) -> Iterator[int]:
    at = text.find(seed)
    while at >= 0:
        yield at
        at = text.find(seed, at + 1)


def _completing_scraps(evidence: Letters, passages: Sequence[Letters], pieces: list[Piece]) -> list[Piece]:
    """The few letters that a cut left at the edge of a passage.

    They could be there by chance, so they count only if they make the evidence complete.
    """
    size = len(evidence.text)
    longest = min(2 * evidence.seed_size, size) - 1
    if size - _covered(pieces) > 2 * longest:
        return []
    heads, tails = [], []
    for i, passage in enumerate(passages):
        for count in range(1, longest + 1):
            if passage.text.endswith(evidence.text[:count]):
                heads.append(Piece(i, 0, count))
            if passage.text.startswith(evidence.text[-count:]):
                tails.append(Piece(i, size - count, size))
    best = [max(side, key=lambda piece: piece.end - piece.start) for side in (heads, tails) if side]
    needed = [scrap for scrap in best if _covered([*pieces, scrap]) > _covered(pieces)]
    return needed if _covered(pieces + needed) == size else []
