"""Which passages a claim may rest on."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ragcaliper.judges.local.grounding.evidence import Index, Query, Search
from ragcaliper.judges.local.grounding.pairs import Inquiry
from ragcaliper.judges.local.grounding.wording import Wording
from ragcaliper.text import Piece

_NEEDED = 0.2
"""An excerpt is needed if it adds this share of what the first one covers."""
_RIVAL = 0.55
"""A passage may suffice alone if it covers this share of what the best one does."""
_RIVAL_IN_MEANING = 0.8
_TWIN = 0.8


@dataclass(frozen=True, slots=True)
class Candidate:
    passage: int
    excerpts: list[int]
    search: Search
    """The statement's search, kept to this passage."""
    used: bool
    """The statement was read with it, and the claim needs it."""
    in_doubt: bool
    """Only reading it alone can tell whether it supports the claim."""


def candidates(index: Index, inquiry: Inquiry, claim: Piece, shown: Sequence[int]) -> list[Candidate]:
    """The closest first. There is always one."""
    search = inquiry.search
    query = search.query if len(inquiry.statement.claims) == 1 else index.query(Wording(claim.text))
    by_meaning = search.closeness if index.is_foreign_to(inquiry.claim) else {}
    used = shown[:1] if by_meaning else _cover(index, query, shown)[0]
    first = index.excerpts[used[0]].passage
    groups: dict[int, list[int]] = defaultdict(list, {first: []})
    for at in dict.fromkeys([*shown, *search.shortlist]):
        groups[index.excerpts[at].passage].append(at)
    covers = {passage: _cover(index, query, group) for passage, group in groups.items()}
    if by_meaning:
        closest = {
            passage: max(group, key=lambda at: by_meaning.get(at, 0)) for passage, group in groups.items()
        }
        covers = {passage: ([at], by_meaning.get(at, 0)) for passage, at in closest.items()}
    enough = (_RIVAL_IN_MEANING if by_meaning else _RIVAL) * max(weight for _, weight in covers.values())
    runner_up = max((weight for passage, (_, weight) in covers.items() if passage != first), default=0)
    found = []
    for passage, (excerpts, weight) in covers.items():
        needed = [at for at in used if at in groups[passage]]
        # The first passage is in doubt only beside a twin, which may be the one that is right.
        in_doubt = runner_up >= _TWIN * weight > 0 if passage == first else weight >= enough > 0
        if needed or in_doubt:
            within = Search(search.query, groups[passage], search.closeness)
            found.append(Candidate(passage, needed or excerpts, within, bool(needed), in_doubt))
    return found


def _cover(index: Index, query: Query, among: Sequence[int]) -> tuple[list[int], float]:
    """The few excerpts that hold most of the query, and how much they hold."""
    held = {at: query.keys() & index.excerpts[at].wording.keys for at in among}
    chosen: list[int] = []
    weights: list[float] = []
    while held:
        gains = {at: sum(query[key] for key in sorted(keys)) for at, keys in held.items()}
        best = max(gains, key=gains.__getitem__)
        if chosen and gains[best] <= _NEEDED * weights[0]:
            break
        chosen.append(best)
        weights.append(gains[best])
        taken = held.pop(best)
        held = {at: keys - taken for at, keys in held.items()}
    return chosen, sum(weights)
