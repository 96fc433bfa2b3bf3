"""Where a reply goes against an earlier reply, or against what the user has said.

Each statement is judged beside a bounded number of earlier ones, so the calls grow linearly with the turns.
"""

import asyncio
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from ragcaliper.judges.protocol import Judge
from ragcaliper.metrics.dialogue.disputes import Dispute, dispute, other_subject
from ragcaliper.metrics.dialogue.record import Correction, Record, Said
from ragcaliper.metrics.dialogue.wording import (
    NOT,
    YEAR,
    Terms,
    content,
    denied,
    names_in,
    numbers_in,
    phrases,
    spellings,
    telling,
)
from ragcaliper.text import fold

_MOST_RIVALS = 2
_MOST_FOR_AN_LLM = 12
_SUPPOSES = re.compile(r"\W*(?:(?:if|when|unless)\b|如果|若|假如)")
_ABOUT_YOU = re.compile(r"^(?!\W*(?:if|如果)).*(?:\byour?\b|[你您])")
_AS_YOU = {"i am": "you are", "i'm": "you are", "i was": "you were", "i": "you", "my": "your", "我": "您"}
_ME = re.compile(r"\b(?:i am|i'm|i was|i|my)\b|我", re.IGNORECASE)


@dataclass(frozen=True)
class Clash:
    turn: int
    statement: str
    earlier_turn: int
    earlier: str


async def contradictions(record: Record, turn: int, judge: Judge, among: Collection[int] = ()) -> list[Clash]:
    """Where a reply contradicts the messages `among`, or by default the earlier replies."""
    earlier = [each for each in record.standing(turn) if (each.turn in among if among else not each.by_user)]
    return await _clashes(record, turn, earlier, judge)


async def forgotten(record: Record, turn: int, judge: Judge) -> list[Clash]:
    """Where a reply goes against the user's facts, or says again what the user corrected."""
    corrections = [each for each in record.corrections if each.said.turn < turn]
    relapses = [
        Clash(new.turn, new.text, correction.said.turn, correction.said.text)
        for new in record.said
        if new.turn == turn
        for correction in corrections
        if _relapses(record, new, correction)
    ]
    facts = [each for each in record.standing(turn) if each.by_user]
    return relapses or await _clashes(record, turn, facts, judge)


async def _clashes(record: Record, turn: int, earlier: Sequence[Said], judge: Judge) -> list[Clash]:
    said = [each for each in record.said if each.turn == turn]
    if judge.ruler.get("judge") in ("llm", "jury"):
        return await _read_by_llm(record, said, earlier, judge)
    found = await asyncio.gather(*(_first_clash(record, new, earlier, judge) for new in said))
    return [clash for clash in found if clash]


async def _first_clash(record: Record, new: Said, earlier: Sequence[Said], judge: Judge) -> Clash | None:
    rivals = sorted(_rivals(record, new, earlier), key=lambda each: (-each[2].cover, -each[1].turn))
    for clause, old, found in rivals[:_MOST_RIVALS]:
        passage = _ME.sub(lambda me: _AS_YOU[me[0].lower()], old.text) if old.by_user else old.text
        claims = (await judge.ground(clause, [passage], new.question)).claims
        if any(claim.verdict == "contradicted" or (found.plain and not claim.supported) for claim in claims):
            return Clash(new.turn, new.text, old.turn, old.text)
    return None


def _rivals(record: Record, new: Said, earlier: Sequence[Said]) -> Iterator[tuple[str, Said, Dispute]]:
    parts = [(part, content(part)) for part in phrases(new.text) if content(part) != new.words]
    parts = [(part, words) for part, words in parts if len(words) > 1 and not _SUPPOSES.match(fold(part))]
    parts.insert(0, (new.text, new.words))
    parts += [(part, head) for part, words in parts if (head := _up_to_number(words))]
    to_user = [(part, words) for part, words in parts if _ABOUT_YOU.match(fold(part))]
    # A reply that has already said this very thing meant both, whatever else it says.
    agreeing = {old.turn for old in earlier if len(new.words) > 2 and _holds(old.words, new.words)}
    for old in earlier:
        if old.turn in agreeing or new.known.isdisjoint(old.known):
            continue
        for clause, words in to_user if old.is_personal else parts:
            if (found := dispute(words, new, old)) and not _amended(record, old, new, found.value):
                yield clause, old, found


def _up_to_number(words: tuple[str, ...]) -> tuple[str, ...]:
    """A figure that is given in passing, without the rest of what the sentence goes on to say."""
    end = next((at + 4 for at, term in enumerate(words) if numbers_in({term})), len(words))
    return words[:end] if 0 < len(words) - end <= 5 and not YEAR.fullmatch(words[end - 4]) else ()


def _holds(whole: Sequence[str], part: Sequence[str]) -> bool:
    return f" {' '.join(part)} " in f" {' '.join(whole)} " and (NOT in whole) == (NOT in part)


async def _read_by_llm(
    record: Record, said: Sequence[Said], earlier: Sequence[Said], judge: Judge
) -> list[Clash]:
    """One call: the whole reply, against the earlier statements that share most with it."""
    spoken = frozenset[str]().union(*(each.known for each in said))
    rivals = sorted(earlier, key=lambda old: (-len(old.known & spoken), -old.turn))[:_MOST_FOR_AN_LLM]
    if not (said and rivals):
        return []
    passages = [f"User: {old.text}" if old.by_user else f"Q: {old.question}\nA: {old.text}" for old in rivals]
    found = await judge.ground("\n".join(each.text for each in said), passages, said[0].question)
    clashes = []
    for claim in found.claims:
        if claim.verdict == "contradicted":
            old = rivals[claim.evidence[0].passage if claim.evidence else 0]
            new = max(said, key=lambda each: len(set(each.words) & set(content(claim.text))))
            value = frozenset(new.words) - old.known - {NOT} or denied(new.words) ^ denied(old.words)
            if not _amended(record, old, new, value):
                clashes.append(Clash(new.turn, new.text, old.turn, old.text))
    return list(dict.fromkeys(clashes))


def _amended(record: Record, old: Said, new: Said, value: Terms) -> bool:
    """Whether the new version came from the user, or from a reply that owned up when it was challenged."""
    value = numbers_in(value) or value
    return any(
        (told := value.intersection(given)) and denied(given) & told == denied(new.words) & told
        for turn, given in record.amendments
        if old.turn < turn <= new.turn
    )


def _relapses(record: Record, new: Said, correction: Correction) -> bool:
    stale, wrong, words = correction.stale, correction.wrong, frozenset(new.words)
    fresh = numbers_in(correction.fresh) or correction.fresh
    if not stale or not stale <= new.stated or (fresh and fresh <= new.stated):
        return False
    if denied(new.words) & stale != denied(wrong.words if wrong else ()) & stale:
        return False
    word_for_word = wrong and len(words) > 3 and words <= set(wrong.words)
    if word_for_word and not _holds(correction.said.words, new.words):
        return True
    since = record.messages[correction.said.turn : new.turn]
    if any(stale <= spellings(each["content"]) for each in since if each["role"] == "user"):
        return False
    if (NOT in words) != (wrong is not None and NOT in wrong.words):
        return False
    about = telling(words | new.subject | (new.asked if len(words) <= 2 else set())) - stale
    shared = about & (correction.said.known | (wrong.known if wrong else set()))
    if correction.personal:
        return bool(shared) or stale != numbers_in(stale)
    if wrong is None:
        return False
    all_of_it = numbers_in(stale) and frozenset() < names_in(set(wrong.words)) <= words
    if all_of_it and not _narrows(new, wrong):
        return True
    return 2 * len(shared) >= len(about) > 0 and not other_subject(new.words, new, wrong)


def _narrows(new: Said, wrong: Said) -> bool:
    """Whether it opens by naming something else, as "The battery warranty" does after "The warranty"."""
    return bool(names_in(set(new.words[:1])) - wrong.known) and new.words[1:2] == wrong.words[:1]
