"""Examples as the labelled pairs that the model reads, built by the judge's own code."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

from ragcaliper.judges.local.grounding.faults import token_positions, tokens_of_claims
from ragcaliper.judges.local.grounding.pairs import Pair, Pairing
from ragcaliper.judges.local.models import Models
from ragcaliper.text import Statement, statements
from training.examples import Example, Fault, Part, part_of, public, short_references, written
from training.made import edited_answers, made, paragraphs
from training.records import record_examples
from training.roles import role_examples

_DRAWS = {
    "made_zh": 1300,
    "made_en": 750,
    "made_cross": 1000,
    "roles": 400,
    "records": 350,
    "edited": 600,
    "references": 150,
    "references_hard": 250,
    "references_reversed": 120,
    "uhgeval_unfaithful": 180,
}
"""How many examples a round draws from each plentiful source. The other sources are used whole."""
_SUPPORTED_SHARE = 0.45
"""Nine in ten of RAGTruth's statements are supported, so a round draws only this share of those."""


@dataclass(frozen=True, slots=True)
class Item:
    example: Example
    pair: Pair
    supported: bool
    contradicted: bool | None
    faults: list[bool] | None
    """For each token of the statement, where known."""
    clauses: list[list[int]]


def drawn(data: Path, part: Part, dice: Random, scale: float = 1) -> list[Example]:
    labelled = [each for each in (*public(data), *written()) if part_of(each.group) == part]
    # An edit to a sentence about reviews or a long web page is too often harmless.
    editable = [each for each in labelled if each.source not in ("ragtruth_data2txt", "wice")]
    plentiful = [
        *made(paragraphs(data, part), dice),
        *edited_answers(editable, dice),
        *role_examples(_DRAWS["roles"] // 2 if part == "train" else 0, dice),
        *record_examples(_DRAWS["records"] // 2 if part == "train" else 0, dice),
        *(each for each in short_references(data) if part_of(each.group) == part),
    ]
    examples = [each for each in labelled if each.source not in _DRAWS]
    for source, count in _DRAWS.items():
        pool = [each for each in labelled + plentiful if each.source == source]
        examples += dice.sample(pool, min(len(pool), round(count * scale)))
    return examples


def items_of(models: Models, examples: list[Example], dice: Random | None = None) -> Iterator[Item]:
    """With `dice`, the supported statements of long answers are thinned out."""
    pairing, last = None, None
    for example in examples:
        if pairing is None or last != (example.contexts, example.question):
            pairing = Pairing(models, models.nli, example.contexts, example.question)
            last = example.contexts, example.question
        found = statements(example.answer)
        # Without spans, a fault is known to be in a statement only if there is no other.
        if not pairing.index.excerpts or (not example.faithful and not example.faults and len(found) > 1):
            continue
        for inquiry in pairing.inquiries(found):
            faults = _faults_in(inquiry.statement, example)
            supported = example.faithful or (bool(example.faults) and not faults)
            if supported and not _wanted(example, dice):
                continue
            pair = pairing.pair(inquiry, pairing.evidence_for(inquiry))
            positions = token_positions(inquiry.statement, pair)
            tokens = [at is not None and any(f.start <= at < f.end for f in faults) for at in positions]
            known = supported or (any(tokens) and example.source != "uhgeval_unfaithful")
            contradicted = faults[0].contradicted if faults else None
            clauses = tokens_of_claims(inquiry.statement, pair)
            yield Item(example, pair, supported, contradicted, tokens if known else None, clauses)


def _wanted(example: Example, dice: Random | None) -> bool:
    """Whether to keep a supported statement of this example."""
    if example.source in ("edited", "uhgeval_unfaithful"):
        return False
    return dice is None or not example.source.startswith("ragtruth") or dice.random() < _SUPPORTED_SHARE


def _faults_in(statement: Statement, example: Example) -> list[Fault]:
    def touches(fault: Fault) -> bool:
        shared = example.answer[max(fault.start, statement.start) : min(fault.end, statement.end)]
        return any(map(str.isalnum, shared))

    return list(filter(touches, example.faults))
