"""From the tokens of a statement back to the words of the original text."""

from ragcaliper.judges.local.grounding.heads import Floats
from ragcaliper.judges.local.grounding.pairs import Inquiry, Pair
from ragcaliper.text import Piece, Statement
from ragcaliper.text.script import width

_BRIDGED = 12
"""Two faults that are no further apart than this are one."""


def token_positions(statement: Statement, pair: Pair) -> list[int | None]:
    """Where the last character of each token stands in the original text."""
    return [statement.offsets[max(end - 1, start)] for start, end in pair.places]


def tokens_of_claims(statement: Statement, pair: Pair) -> list[list[int]]:
    positions = token_positions(statement, pair)
    everything = list(range(len(positions)))
    return [_tokens_in(claim, positions) or everything for claim in statement.claims]


def fault_spans(
    inquiry: Inquiry, claim: Piece, pair: Pair, faults: Floats, limit: float
) -> list[tuple[int, int]]:
    """The whole words of a claim whose logit is above `limit`, or else its most doubtful one."""
    statement = inquiry.statement
    tokens = [
        token
        for token in _tokens_in(claim, token_positions(statement, pair))
        if any(map(str.isalnum, statement.wording[slice(*pair.places[token])]))
    ]
    limit = min(limit, max((faults[token] for token in tokens), default=limit))
    spans: list[tuple[int, int]] = []
    for token in tokens:
        if faults[token] >= limit:
            start, end = _whole_words(inquiry, *pair.places[token])
            if spans and width(statement.wording[spans[-1][1] : start]) <= _BRIDGED:
                start = spans.pop()[0]
            spans.append((start, end))
    placed = ([at for at in statement.offsets[start:end] if at is not None] for start, end in spans)
    found = [(max(each[0], claim.start), min(each[-1] + 1, claim.end)) for each in placed]
    return found or [(claim.start, claim.end)]


def _tokens_in(claim: Piece, positions: list[int | None]) -> list[int]:
    return [token for token, at in enumerate(positions) if at is not None and claim.start <= at < claim.end]


def _whole_words(inquiry: Inquiry, start: int, end: int) -> tuple[int, int]:
    start = end - len(inquiry.claim.text[start:end].lstrip())
    touched = [word for word in inquiry.claim.words if word.start < end and word.end > start]
    return min([start, *(word.start for word in touched)]), max([end, *(word.end for word in touched)])
