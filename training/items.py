"""Examples as the labelled pairs that the model reads, built by the judge's own code."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

from ragcaliper.judges.local.grounding.faults import token_positions, tokens_of_claims
from ragcaliper.judges.local.grounding.pairs import Pair, Pairing
from ragcaliper.judges.local.models import Models
from ragcaliper.text import Statement, statements
from ragcaliper.text.english import all_english
from training.events import event_examples
from training.examples import Example, Fault, Part, part_of, public, short_references, written
from training.made import edited_answers, made, paragraphs
from training.parallel import parallel_examples
from training.plans import Round
from training.records import record_examples
from training.roles import role_examples
from training.subjects import subject_examples
from training.twins import twin_examples


@dataclass(frozen=True, slots=True)
class Item:
    example: Example
    pair: Pair
    supported: bool
    contradicted: bool | None
    faults: list[bool] | None
    """For each token of the statement, where known."""
    clauses: list[list[int]]
    novelty: float
    """Of the whole answer."""


def drawn(data: Path, part: Part, round_: Round, dice: Random, scale: float = 1) -> list[Example]:
    draws = {source: round(count * scale) for source, count in round_.draws.items()}
    labelled = [*(public(data) if round_.public else ()), *written()]
    labelled = [each for each in labelled if part_of(each.group) == part]
    # An edit to a sentence about reviews or a long web page is too often harmless.
    editable = [each for each in labelled if each.source not in ("ragtruth_data2txt", "wice")]
    others = [
        *made(paragraphs(data, part), dice),
        *edited_answers(editable, dice),
        *role_examples(draws["roles"] if part == "train" else 0, dice),
        *record_examples(draws["records"] if part == "train" else 0, dice),
        *parallel_examples(draws["parallel"] // 2, part, dice),
        *event_examples(draws["events"] // 2, part, dice, bool(round_.english)),
        *subject_examples(draws["subjects"] // 2 if part == "train" else 0, dice, bool(round_.english)),
        *(each for each in short_references(data) if part_of(each.group) == part),
        *(each for each in twin_examples(data, *round_.twins) if part_of(each.group) == part),
    ]
    pools = defaultdict(list)
    for each in labelled + others:
        if round_.english in (None, all_english([each.answer, *each.contexts, each.question])):
            pools[each.source].append(each)
    return [
        each
        for source, pool in pools.items()
        for each in (dice.sample(pool, draws[source]) if draws.get(source, len(pool)) < len(pool) else pool)
    ]


def items_of(models: Models, examples: list[Example], dice: Random, share: float = 1) -> Iterator[Item]:
    """Of RAGTruth's supported statements, only a `share` is kept."""
    pairing, last = None, None
    for example in examples:
        if pairing is None or last != (example.contexts, example.question):
            pairing = Pairing(models, models.nli, example.contexts, example.question)
            last = example.contexts, example.question
        found = statements(example.answer)
        # Without spans, a fault is known to be in a statement only if there is no other.
        if not pairing.index.excerpts or (not example.faithful and not example.faults and len(found) > 1):
            continue
        inquiries = [each for each in pairing.inquiries(found) if each.statement.end > example.judged_from]
        novelty = pairing.novelty(inquiries)
        for inquiry in inquiries:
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
            yield Item(example, pair, supported, contradicted, tokens if known else None, clauses, novelty)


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
