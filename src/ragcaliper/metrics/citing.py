"""What an answer cites, and for which of its sentences. Nothing here asks a judge."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ragcaliper.samples.sample import Sample
from ragcaliper.text import CitationMark, Statement, citation_marks, statements

Cited = dict[str, frozenset[int]]
"""Ids as written, each with the indexes of the contexts that it names. An invented id names none."""

_POSITION = re.compile(r"(?:(?:doc(?:ument)?|source|ref|chunk|passage|context)[-_]?)?([0-9]{1,4})", re.I)
_FROM_ZERO = re.compile(r"\WID\s*[:：]|##")
_BREAK = re.compile(r"[\w\n]")


@dataclass(frozen=True)
class Citing:
    sentences: Sequence[Statement]
    inline: Sequence[Cited]
    """The marks of each sentence."""
    listed: Cited
    """The `citations` field."""
    loose: Cited
    """Ids that stand with no sentence. They serve every sentence that has no mark."""
    unplaced: Sequence[str]
    """Names that cannot be looked up, because the contexts have no ids."""

    @property
    def invented(self) -> list[str]:
        everything = (*self.inline, self.loose)
        named = dict.fromkeys(name for cited in everything for name, places in cited.items() if not places)
        return [name for name in named if name not in self.unplaced]


def read_citations(sample: Sample) -> Citing:
    answer, count = sample.answer or "", len(sample.contexts or ())
    ids = [each or "" for each in sample.context_ids or ()]
    marks, sentences = citation_marks(answer, set(filter(None, ids))), statements(answer)
    from_zero = any(_FROM_ZERO.match(answer, mark.start) for mark in marks)
    marked = _look_up([name for mark in marks for name in mark.ids], ids, count, from_zero)
    # A mark may count the contexts whatever their ids are. A field does not, if those are numbers too.
    listed = _look_up(sample.citations or (), ids, 0 if any(map(str.isdigit, ids)) else count, from_zero)

    inline: list[Cited] = [{} for _ in sentences]
    rest = dict(listed)
    for mark, owner in zip(marks, _owners(answer, marks, sentences), strict=True):
        (rest if owner is None else inline[owner]).update({name: marked[name] for name in mark.ids})
    taken = {places or name for cited in inline for name, places in cited.items()}
    loose = {name: places for name, places in rest.items() if (places or name) not in taken}
    unplaced = [] if any(ids) or not count else [n for n in marked | listed if not _POSITION.fullmatch(n)]
    return Citing(sentences, inline, listed, loose, unplaced)


def passages_of(cited: Cited) -> frozenset[int]:
    return frozenset().union(*cited.values())


def _look_up(names: Sequence[str], ids: Sequence[str], count: int, from_zero: bool) -> Cited:
    """An answer's numbers are all ids or all positions: whichever explains more of them."""
    by_id = {name: frozenset(at for at, each in enumerate(ids) if each == name) for name in names}
    numbers = {
        name: int(found[1])
        for name in names
        if (found := _POSITION.fullmatch(name)) and (name.isdigit() or not any(ids))
    }
    first = 0 if from_zero or 0 in numbers.values() else 1
    by_position = by_id | {
        name: frozenset([number - first] if number - first < count else [])
        for name, number in numbers.items()
    }
    return max(by_id, by_position, key=lambda cited: sum(map(bool, cited.values())))


def _owners(
    answer: str, marks: Sequence[CitationMark], sentences: Sequence[Statement]
) -> Iterable[int | None]:
    """A mark goes with the sentence that it is in or closes, or else with the one it opens on its line."""
    starts, reached = [sentence.start for sentence in sentences], (-1, 0)
    for mark in marks:
        at = bisect_right(starts, mark.start) - 1
        end = max(sentences[at].end if at >= 0 else 0, reached[1] if reached[0] == at else 0)
        if at >= 0 and not _BREAK.search(answer, end, mark.start):
            reached = at, mark.end
            yield at
        else:
            opens = at + 1 < len(starts) and answer.find("\n", mark.end, starts[at + 1]) < 0
            yield at + 1 if opens else None
