"""Whether today's corpus still supports a case.

Only the sentences that bear the reference count, so an edit beside them raises no alarm. Where they have
changed, their successor is found and compared with them; the judge is asked only if the words leave a doubt.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from ragcaliper.corpus.locate import distinct_evidence, locate
from ragcaliper.corpus.shortlist import shortlist
from ragcaliper.gold.evidence import bearing, find_evidence
from ragcaliper.gold.wording import Wording
from ragcaliper.judges.protocol import Judge
from ragcaliper.language import tr
from ragcaliper.samples.sample import Sample
from ragcaliper.text import Word, language_of, sentences
from ragcaliper.text.script import width

_CANDIDATES, _MOST_OWN = 4, 20
_NEIGHBOUR = 400
"""How much of the chunks on either side is read, where a boundary falls in mid-sentence."""
_ENDED = re.compile(r"(?:[。！？!?]|[^\dA-Z]\.)\s*$")
_SHORTEST_EVIDENCE, _BARE_WORDS = 15, 4
_HOME_BONUS = 0.4
_GONE, _SAME_SENTENCE, _SMALL_EDIT = 0.3, 0.55, 0.8
"""Shares of an old sentence's words that its successor holds."""


@dataclass(frozen=True)
class Standing:
    chunks: tuple[int, ...] = ()
    """Where the case's evidence is today."""
    stale: str | None = None
    """Why, if the words alone settle it."""
    doubt: str | None = None
    """The text that the judge must find the reference in."""


class Corpus:
    """Today's chunks, as the cases of one gold set see them."""

    def __init__(self, frame: pl.DataFrame, cases: Sequence[Sample]) -> None:
        self._frame, self._ids, self._texts, self._cases = frame, frame["id"], frame["text"], cases
        self._places = {name: at for at, name in enumerate(frame["id"])}
        self._pieces = lru_cache(maxsize=2000)(self._sentences_around)
        homes = [own for own in map(_homes, cases) if own]
        self._kept = set[str]().union(*homes) & set(map(_document, self._places))
        self._renamed = sum(not own & self._kept for own in homes) > len(homes) / 2
        """If most cases' documents seem gone, the corpus has only got new ids."""

    def standings(self) -> list[Standing]:
        """All that can be said without a model. The corpus is searched only for cases that have moved."""
        cases = self._cases
        found = {at: standing for at, case in enumerate(cases) if (standing := self._in_place(case))}
        moved = {at: _key_sentences(case) for at, case in enumerate(cases) if at not in found}
        keys = [(at, key) for at, own in moved.items() for key in own]
        away = [(at, key) for at, key in keys if not self._is_at_home(cases[at], key)]
        queries = [f"{cases[at].question} {key.text}" for at, key in away]
        leads = dict(zip(away, shortlist(queries, self._texts, _CANDIDATES), strict=True))
        for at, key in keys:
            lead = self._without_strangers(cases[at], key, leads.get((at, key), []))
            found[at] = _joined(found.get(at, Standing()), self._follow(cases[at], key, lead))
        bare = {at: cases[at] for at, own in moved.items() if not own}
        searched = find_evidence(list(bare.values()), self._frame, list(map(self._own, bare.values())))
        for at, place in zip(bare, searched, strict=True):
            if place and self._without_strangers(cases[at], Wording(""), [place.chunk]):
                found[at] = Standing((place.chunk,), doubt=None if place.sure else self._texts[place.chunk])
            else:
                found[at] = Standing(stale=_gone())
        return [found[at] for at in range(len(cases))]

    def _is_at_home(self, case: Sample, key: Wording) -> bool:
        successors = (_successor(key, self._pieces(at))[0] for at in self._own(case)[:_MOST_OWN])
        return any(key.share_in(each) >= _SMALL_EDIT for each in successors)

    def _without_strangers(self, case: Sample, key: Wording, lead: list[int]) -> list[int]:
        """Another product's page may say the very same, and must not stand in for a deleted one.

        A chunk that was there before, or is one of several copies, needs all the question's names and
        numbers. Any other may be the old text under a new id, and needs those in its evidence or old name.
        """
        if self._renamed or not case.relevant_ids or _homes(case) & self._kept:
            return lead
        question = Wording(case.question or "")
        former = Wording(" ".join([key.text, *_homes(case)]))
        copies = [at for at in lead if key.text and key.text in self._texts[at]]

        def fits(at: int) -> bool:
            around = " ".join([self._ids[at], *self._texts[max(0, at - 1) : at + 2]])
            lacking = question.missing_from(Wording(around))
            anchors = question.names(lacking) + question.figures(lacking)
            suspect = _document(self._ids[at]) in self._kept or len(copies) > 1
            return not (anchors if suspect else _used(question, anchors, former))

        return list(filter(fits, lead))

    def _own(self, case: Sample) -> list[int]:
        return [self._places[name] for name in case.relevant_ids or () if name in self._places]

    def _in_place(self, case: Sample) -> Standing | None:
        own, evidence = self._own(case), _evidence(case)
        if case.answerable is False or not (evidence or case.reference):
            lost = case.answerable is not False and len(own) < len(case.relevant_ids or ())
            return Standing(tuple(own), _gone() if lost else None)
        texts = [self._texts[at] for at in own]
        intact = evidence and all(any(quote in text for text in texts) for quote in evidence)
        return Standing(tuple(own)) if intact else None

    def _follow(self, case: Sample, key: Wording, lead: list[int]) -> Standing:
        """Find what became of one sentence. The case's own document beats a copy elsewhere."""
        own = self._own(case)
        options = {at: _successor(key, self._pieces(at)) for at in dict.fromkeys([*own[:_MOST_OWN], *lead])}
        shares = {at: key.share_in(successor) for at, (successor, _) in options.items()}
        at_home = [at for at in shares if _document(self._ids[at]) in _homes(case)]
        bonus = {at: _HOME_BONUS for at in at_home if shares[at] >= _SAME_SENTENCE}
        best = max(shares, key=lambda at: shares[at] + bonus.get(at, 0), default=None)
        if best is None or (shares[best] < _GONE and not own):
            return Standing(stale=_gone())
        if shares[best] < _GONE:
            return Standing(tuple(own), doubt="\n".join(self._texts[at] for at in own))
        successor, context = options[best]
        if key.letters in successor.letters and not _lost_figures(key, successor):
            # A neighbour can be listed first, as it is read with the edges of this chunk.
            holders = locate([key.text], [self._texts[at] for at in options])[0].matches
            return Standing(tuple(list(options)[at] for at in holders[:1]) or (best,))
        stale, doubtful = _compare(case, key, successor)
        return Standing((best,), stale, context if doubtful else None)

    def _sentences_around(self, at: int) -> list[Wording]:
        before, text, after = (
            self._texts[i] if 0 <= i < len(self._texts) else "" for i in (at - 1, at, at + 1)
        )
        before = "" if _ENDED.search(before[-4:]) else before[-_NEIGHBOUR:]
        after = "" if _ENDED.search(text[-4:]) else after[:_NEIGHBOUR]
        joined = _spliced(_spliced(before, text), after)
        return [Wording(piece.text) for piece in sentences(joined)]


async def judged_stale(judge: Judge, case: Sample, text: str) -> str | None:
    """Why none of the acceptable references is supported by the text, or None if one is."""
    reason = None
    for reference in case.reference or _evidence(case):
        faults = [reference]
        if not _is_plainly_absent(Wording(reference), Wording(text)):
            claims = (await judge.ground(reference, [text], case.question or "")).claims
            faults = [claim.text for claim in claims if not claim.supported]
        if not faults:
            return None
        reason = reason or tr(
            f"The corpus no longer supports “{faults[0]}”.", f"语料已不再支持“{faults[0]}”。"
        )
    return reason


def _is_plainly_absent(reference: Wording, text: Wording) -> bool:
    """A bare name or number that the text lacks. A judge is at its weakest on so few words."""
    lacking = reference.missing_from(text)
    is_bare = len(reference.words) <= min(_BARE_WORDS, 2 * len(lacking))
    named = language_of(reference.text) == language_of(text.text) and reference.names(lacking)
    return is_bare and bool(named or any(reference.spelling(word)[0].isdigit() for word in lacking))


def _compare(case: Sample, old: Wording, new: Wording) -> tuple[str | None, bool]:
    """Why the edit makes the case stale, if that is plain; and whether the judge must look."""
    lost, gained = _dropped(old, new), _dropped(new, old)
    question, references = (
        Wording(case.question or ""),
        [Wording(text) for text in case.reference or [old.text]],
    )
    answered = min(
        (_used(old, lost, each) for each in references if each.share_in(old)), key=len, default=lost
    )
    asked = _used(old, lost, question)
    share = old.share_in(new)
    figures = old.figures(answered + asked) if new.figures(gained) and share >= _SAME_SENTENCE else []
    kept = 1 - (len(lost) - len(answered)) / max(1, len(old.words) - len(answered))
    names = old.names(answered) if kept >= _SMALL_EDIT else []
    if changed := figures or names:
        was = old.text[changed[0].start : changed[0].end]
        return tr(
            f"“{was}” has changed. It now says: {new.text}", f"“{was}”已有改动，现为：{new.text}"
        ), False
    anchors = old.figures(asked) + old.names(asked)
    return None, bool(answered or anchors) or old.negations != new.negations or share < _SAME_SENTENCE


def _dropped(old: Wording, new: Wording) -> list[Word]:
    """The words that `new` lacks, and the numbers that it has less often."""
    fewer = Counter(w.term for w in old.figures(old.words)) - Counter(w.term for w in new.words)
    return list(dict.fromkeys([*old.missing_from(new), *(word for word in old.words if word.term in fewer)]))


def _used(old: Wording, words: list[Word], by: Wording) -> list[Word]:
    unused = set(old.missing_from(by))
    return [word for word in words if word not in unused]


def _lost_figures(old: Wording, new: Wording) -> bool:
    """Letters alone do not tell 3.5 from 35, or 30 from 130."""
    return bool(old.figures(old.missing_from(new)))


def _successor(key: Wording, pieces: list[Wording]) -> tuple[Wording, str]:
    """The one to three adjacent sentences most like `key`, and the same with the sentence before."""
    held = [key.terms & piece.terms for piece in pieces]

    def fit(span: tuple[int, int]) -> float:
        start, end = span
        return len(frozenset().union(*held[start:end])) - (end - start) * max(1.1, len(key.terms) / 8)

    spans = [(start, start + size) for size in (1, 2, 3) for start in range(len(pieces) - size + 1)]
    start, end = max(spans, key=fit, default=(0, 0))
    texts = [piece.text for piece in pieces]
    successor = pieces[start] if end - start == 1 else Wording(" ".join(texts[start:end]))
    return successor, " ".join(texts[max(0, start - 1) : end])


def _spliced(left: str, right: str) -> str:
    """Two adjacent chunks as one text, without what they overlap by."""
    at = left.rfind(right[:12])
    return left[:at] + right if at >= 0 and right.startswith(left[at:]) else f"{left} {right}"


def _evidence(case: Sample) -> list[str]:
    """A word or two, as in a bare answer span, cannot be followed through edits."""
    return [text for text in distinct_evidence(case.evidence) if width(text) >= _SHORTEST_EVIDENCE]


def _key_sentences(case: Sample) -> list[Wording]:
    pieces = [Wording(piece.text) for text in _evidence(case) for piece in sentences(text)]
    return (bearing(case, pieces) if pieces else []) or pieces


def _joined(one: Standing, other: Standing) -> Standing:
    doubt = "\n".join(dict.fromkeys(filter(None, (one.doubt, other.doubt))))
    return Standing((*one.chunks, *other.chunks), one.stale or other.stale, doubt or None)


def _document(chunk_id: str) -> str:
    return chunk_id.rpartition("#")[0] or chunk_id


def _homes(case: Sample) -> set[str]:
    return set(map(_document, case.relevant_ids or ()))


def _gone() -> str:
    return tr("Its passage is no longer in the corpus.", "语料中已找不到它依据的段落。")
