"""One reading for each statement, shared out among its clauses; more only where passages are rivals."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ragcaliper.judges.local.grounding.attribution import Candidate, candidates
from ragcaliper.judges.local.grounding.conclusion import Finding, Source
from ragcaliper.judges.local.grounding.faults import fault_spans, tokens_of_claims
from ragcaliper.judges.local.grounding.heads import Logits, load_calibration, load_heads, logistic, pooled
from ragcaliper.judges.local.grounding.pairs import Inquiry, Pair, Pairing
from ragcaliper.text import Piece, Statement

if TYPE_CHECKING:
    from ragcaliper.judges.local.models import Models

_HOPELESS = 0.2
"""Under this probability, no passage is read alone to see whether it supports the claim."""
_ALONE_TOKENS = 90


class Examiner:
    """Serves one text, on one thread."""

    def __init__(self, models: "Models", passages: Sequence[str], question: str) -> None:
        adapter = models.adapter
        self._nli = models.adapted(adapter)
        self._heads = load_heads(adapter)
        self._calibration = load_calibration(adapter)
        self._pairing = Pairing(models, self._nli, passages, question)
        self._readings: dict[tuple[int, ...], Logits] = {}

    def findings(self, statements: Sequence[Statement]) -> list[Finding]:
        if not self._pairing.index.excerpts:
            return [_baseless(claim) for statement in statements for claim in statement.claims]
        inquiries = list(self._pairing.inquiries(statements))
        found = [finding for inquiry in inquiries for finding in self._examine(inquiry)]
        weakest = min(found, key=lambda finding: finding["probability"])
        whole = round(self._calibration.of_text(weakest["probability"], self._pairing.novelty(inquiries)), 5)
        for finding in found:
            finding["probability"] = whole if finding is weakest else max(whole, finding["probability"])
        return found

    def _examine(self, inquiry: Inquiry) -> list[Finding]:
        statement = inquiry.statement
        pair, logits, probabilities = self._read(inquiry, self._pairing.evidence_for(inquiry))
        findings: list[Finding] = []
        for number, (claim, probability) in enumerate(zip(statement.claims, probabilities, strict=True)):
            found = candidates(self._pairing.index, inquiry, claim, pair.shown)
            findings.append(
                {
                    "text": claim.text,
                    "start": claim.start,
                    "end": claim.end,
                    "probability": probability,
                    "contradiction": round(logistic(logits.contradiction), 4),
                    "faults": fault_spans(inquiry, claim, pair, logits.faults, self._calibration.fault),
                    "sources": [self._source(inquiry, number, each, probability) for each in found],
                }
            )
        return findings

    def _source(self, inquiry: Inquiry, clause: int, candidate: Candidate, together: float) -> Source:
        index, probability = self._pairing.index, None
        if candidate.in_doubt and together >= _HOPELESS:
            shown = index.choose(candidate.search, _ALONE_TOKENS, self._pairing.cost)
            probability = self._read(inquiry, shown, alone=True)[2][clause]
        pieces = [index.excerpts[at].piece for at in candidate.excerpts]
        spans = sorted({(piece.start, piece.end) for piece in pieces})
        return {
            "passage": candidate.passage,
            "spans": spans,
            "probability": probability,
            "used": candidate.used,
        }

    def _read(
        self, inquiry: Inquiry, shown: list[int], alone: bool = False
    ) -> tuple[Pair, Logits, list[float]]:
        """Also gives the probability of each clause. The worst one takes that of the whole statement."""
        pair = self._pairing.pair(inquiry, shown, alone)
        key = (*pair.premise, *pair.hypothesis, *pair.flags)
        logits = self._readings.get(key) or self._readings.setdefault(key, self._heads.read(self._nli, pair))
        whole = self._calibration.probability(pair, logits)
        faults = [pooled(logits.faults[rows]) for rows in tokens_of_claims(inquiry.statement, pair)]
        probabilities = [max(whole, logistic(each, self._calibration.clause)) for each in faults]
        probabilities[np.argmax(faults)] = whole
        return pair, logits, [round(each, 5) for each in probabilities]


def _baseless(claim: Piece) -> Finding:
    return {
        "text": claim.text,
        "start": claim.start,
        "end": claim.end,
        "probability": 0.0,
        "contradiction": 0.0,
        "faults": [(claim.start, claim.end)],
        "sources": [],
    }
