"""Finds the few pieces of the passages that bear on a statement, however long the passages are."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ragcaliper.judges.local.grounding.pronouns import points_back
from ragcaliper.judges.local.grounding.wording import Wording, exact_keys, loose_keys, phrase_key
from ragcaliper.text import Piece, passage_pieces
from ragcaliper.text.script import simplified

Embed = Callable[[Sequence[str]], NDArray[np.float32]]
Query = Mapping[str, float]
"""Keys, and how much it counts to find each."""

_SHORTLIST = 48
_FOUND_AGAIN = 0.25
"""What a key is still worth once a chosen piece has it."""
_WORTH_A_TOKEN = 0.08 / 30
"""The least that a further excerpt must add for each token, as a share of what the first one gave."""
_NEIGHBOUR = 1.5
"""An excerpt is worth this much more if it stands next to a chosen one."""
_POOR_COVER = 0.5
_TOO_FAR = 0.5


@dataclass(frozen=True, slots=True)
class Excerpt:
    passage: int
    piece: Piece
    wording: Wording


@dataclass(frozen=True, slots=True)
class Search:
    """What is looked for, and the excerpts that may hold it."""

    query: Query
    shortlist: Sequence[int]
    closeness: Mapping[int, float]
    """In meaning. Empty where the shared words were a good enough guide."""


class Index:
    def __init__(self, passages: Sequence[str], embed: Embed) -> None:
        self.excerpts = [
            Excerpt(number, piece, Wording(simplified(piece.text)))
            for number, passage in enumerate(passages)
            for piece in passage_pieces(passage)
        ]
        self.holders: dict[str, list[int]] = defaultdict(list)
        self._sizes: Counter[str] = Counter()
        for at, excerpt in enumerate(self.excerpts):
            self._sizes[excerpt.wording.language] += len(excerpt.wording.words)
            for key in excerpt.wording.keys:
                self.holders[key].append(at)
        self._embed = embed
        self._vectors: dict[int, NDArray[np.float32]] = {}

    def is_foreign_to(self, claim: Wording) -> bool:
        """Whether so much is in the other language that a missing word means nothing."""
        return self._sizes[claim.language] < 0.6 * self._sizes.total() and self.cover(claim) < 0.7

    def cover(self, claim: Wording) -> float:
        """The share of the claim's words that are somewhere in the passages."""
        found = sum(all(key in self.holders for key in exact_keys(word)) for word in claim.words)
        return found / max(len(claim.words), 1)

    def query(self, wording: Wording, weight: float = 1) -> Counter[str]:
        """A text's keys, the rarer the heavier."""
        shares: dict[str, float] = {phrase_key(*pair): 0.35 for pair in pairwise(wording.words)}
        shares |= dict.fromkeys(wording.implied, 0.7)
        for word in wording.words:
            loose, exact = loose_keys(word), exact_keys(word)
            shares |= {key: max(shares.get(key, 0), 0.3 / len(loose)) for key in loose}
            shares |= dict.fromkeys(exact, 1 / math.sqrt(len(exact)))
        return Counter({key: weight * share * self._rarity(key) for key, share in shares.items()})

    def search(self, claim: Wording, lead: Wording) -> Search:
        """`lead` is what the claim is read after: the question, a heading or its subject."""
        terse = len(claim.words) <= 3
        query = self.query(claim) | self.query(lead, 0.8 if terse else 0.3)
        scores: dict[int, float] = defaultdict(float)
        for key, weight in query.items():
            for at in self.holders.get(key, ()):
                scores[at] += weight
        ranked = sorted(range(len(self.excerpts)), key=lambda at: -scores.get(at, 0))
        sought = Wording(f"{lead.text} {claim.text}") if terse else claim
        foreign = self.is_foreign_to(sought)
        if not foreign and (self.cover(sought) >= _POOR_COVER or len(ranked) == 1):
            return Search(query, ranked[:_SHORTLIST], {})
        closeness = self._closeness(sought.text, ranked if foreign else ranked[:_SHORTLIST])
        closest = sorted(closeness, key=lambda at: -closeness[at])
        return Search(query, list(dict.fromkeys(closest[:_SHORTLIST] + ranked[:_SHORTLIST])), closeness)

    def choose(self, search: Search, budget: int, cost: Callable[[int], int]) -> list[int]:
        """Excerpts that together cover the most within `budget`, the most telling first."""
        weights = {key: weight for key, weight in search.query.items() if key in self.holders}
        held = {
            at: [key for key in weights if key in self.excerpts[at].wording.keys] for at in search.shortlist
        }
        bonus = _bonuses(search, scale=max(sum(weights.values()), 2))
        chosen: list[int] = []
        floor = -1.0
        costs = {at: cost(at) for at in held}

        def gain_of(at: int) -> float:
            gain = sum(map(weights.__getitem__, held[at])) + bonus.get(at, 0)
            return gain * _NEIGHBOUR if at - 1 in chosen or at + 1 in chosen else gain

        while gains := {
            at: gain
            for at in held
            if (not chosen or costs[at] <= budget) and (gain := gain_of(at)) > floor * min(costs[at], 30)
        }:
            best = max(gains, key=lambda at: gains[at] / (60 + costs[at]))
            floor = floor if chosen else _WORTH_A_TOKEN * gains[best]
            needed = not chosen and self._points_back(best) and cost(best - 1) <= (budget - costs[best]) / 2
            new = [best, best - 1] if needed else [best]
            chosen += new
            budget -= sum(map(cost, new))
            weights |= {key: weights[key] * _FOUND_AGAIN for key in held[best]}
            said = {self.excerpts[at].wording.text for at in new}
            held = {at: keys for at, keys in held.items() if self.excerpts[at].wording.text not in said}
        return chosen

    def completion(
        self, claim: Wording, query: Query, chosen: Sequence[int], cost: Callable[[int], int]
    ) -> list[int]:
        """One more excerpt, whatever the budget, if words of the claim are only in those not chosen."""
        seen = frozenset[str]().union(*(self.excerpts[at].wording.keys for at in chosen))
        lacking = {key for word in claim.words for key in exact_keys(word)} - seen
        holders = {at for key in lacking for at in self.holders.get(key, [])[:_SHORTLIST]}

        def worth(at: int) -> float:
            held = (key for key in query if key in self.excerpts[at].wording.keys)
            return sum(query[key] * (1 if key in lacking else _FOUND_AGAIN) for key in held) / (60 + cost(at))

        return [max(sorted(holders), key=worth)] if holders else []

    def _points_back(self, at: int) -> bool:
        excerpt = self.excerpts[at]
        return at > 0 and self.excerpts[at - 1].passage == excerpt.passage and points_back(excerpt.piece.text)

    def _rarity(self, key: str) -> float:
        return math.log(1 + (len(self.excerpts) + 1) / len(self.holders.get(key, "?")))

    def _closeness(self, text: str, among: Sequence[int]) -> dict[int, float]:
        new = [at for at in among if at not in self._vectors]
        sought, *vectors = self._embed([text, *(self.excerpts[at].wording.text for at in new)])
        self._vectors.update(zip(new, vectors, strict=True))
        return {at: float(self._vectors[at] @ sought) for at in among}


def _bonuses(search: Search, scale: float) -> dict[int, float]:
    """The closest excerpt in meaning gains as much as one with every shared word; the far ones, nothing."""
    top = max([*search.closeness.values(), 0.01])
    return {
        at: scale * max(0, value / top - _TOO_FAR) / (1 - _TOO_FAR) for at, value in search.closeness.items()
    }
