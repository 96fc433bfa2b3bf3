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
from training.parallel import parallel_examples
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
_LAST_DRAWS = _DRAWS | {"made_zh": 750, "made_cross": 1200, "parallel": 2400, "uhgeval_unfaithful": 100}
"""The last round dwells on answers in another language than their contexts, which are learnt slowest."""


@dataclass(frozen=True, slots=True)
class Item:
    example: Example
    pair: Pair
    supported: bool
    contradicted: bool | None
    faults: list[bool] | None
    """For each token of the statement, where known."""
    clauses: list[list[int]]


def drawn(data: Path, part: Part, dice: Random, scale: float = 1, last: bool = False) -> list[Example]:
    draws = _LAST_DRAWS if last else _DRAWS
    labelled = [each for each in (*public(data), *written()) if part_of(each.group) == part]
    # An edit to a sentence about reviews or a long web page is too often harmless.
    editable = [each for each in labelled if each.source not in ("ragtruth_data2txt", "wice")]
    plentiful = [
        *made(paragraphs(data, part), dice),
        *edited_answers(editable, dice),
        *role_examples(_DRAWS["roles"] // 2 if part == "train" else 0, dice),
        *record_examples(_DRAWS["records"] // 2 if part == "train" else 0, dice),
        *parallel_examples(draws.get("parallel", 0) // 2, part, dice),
        *(each for each in short_references(data) if part_of(each.group) == part),
    ]
    examples = [each for each in labelled if each.source not in draws]
    for source, count in draws.items():
        pool = [each for each in labelled + plentiful if each.source == source]
        examples += dice.sample(pool, min(len(pool), round(count * scale)))
    return examples


def items_of(models: Models, examples: list[Example], dice: Random, share: float = 1) -> Iterator[Item]:
    """Nine in ten of RAGTruth's statements are supported, so training keeps only a `share` of those."""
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
            if supported and not _wanted(example, dice, share):
                continue
            pair = pairing.pair(inquiry, pairing.evidence_for(inquiry))
            positions = token_positions(inquiry.statement, pair)
            tokens = [at is not None and any(f.start <= at < f.end for f in faults) for at in positions]
            known = supported or (any(tokens) and example.source != "uhgeval_unfaithful")
            contradicted = faults[0].contradicted if faults else None
            clauses = tokens_of_claims(inquiry.statement, pair)
            yield Item(example, pair, supported, contradicted, tokens if known else None, clauses)


def _wanted(example: Example, dice: Random, share: float) -> bool:
    """Whether to keep a supported statement of this example."""
    if example.source in ("edited", "uhgeval_unfaithful"):
        return False
    return not example.source.startswith("ragtruth") or dice.random() < share


def _faults_in(statement: Statement, example: Example) -> list[Fault]:
    def touches(fault: Fault) -> bool:
        shared = example.answer[max(fault.start, statement.start) : min(fault.end, statement.end)]
        return any(map(str.isalnum, shared))

    return list(filter(touches, example.faults))
