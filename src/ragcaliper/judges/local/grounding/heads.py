"""From the model's last layer and the lexical evidence to probabilities."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from ragcaliper.judges.local.grounding.pairs import FEATURES, Pair

if TYPE_CHECKING:
    from ragcaliper.judges.local.runtime.nli import Nli

Floats = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Logits:
    """What one reading of a pair gives, before calibration."""

    support: float
    contradiction: float
    """That a fault is a contradiction, and not just a lack of support."""
    faults: Floats
    """One for each token of the statement."""


@dataclass(frozen=True, slots=True)
class Heads:
    fault: Floats | None
    """Reads a token's last state. A model without the adapter has only the flags to go by."""
    fault_by_flag: Floats
    support: Floats
    """Weighs the NLI margin, the pooled faults, the lexical features and a constant."""

    def read(self, nli: "Nli", pair: Pair) -> Logits:
        reading = nli.run(pair.premise, pair.hypothesis, None if self.fault is None else pair.flags)
        faults = self.fault_by_flag[pair.flags[pair.statement_rows]]
        if self.fault is not None:
            faults = faults + reading.states[pair.statement_rows] @ self.fault
        entailed, neutral, contradicted = reading.logits
        inputs = [entailed - np.logaddexp(neutral, contradicted), pooled(faults), *pair.features, 1]
        return Logits(float(self.support @ inputs), float(contradicted - neutral), faults)


@dataclass(frozen=True, slots=True)
class Calibration:
    statement: Mapping[str, float]
    """The weights of a logistic model of a statement's `signals`."""
    clause: tuple[float, float]
    """A slope and an intercept, for the pooled faults of a clause that is not the worst of its statement."""
    fault: float
    """In an unsupported claim, the tokens whose logit is above this are at fault."""
    novelty: float = 0
    """What a whole text's `Pairing.novelty` adds to the logit of its weakest claim."""

    def of_text(self, weakest: float, novelty: float) -> float:
        """A doubt is more often founded in a text that strays from its passages throughout."""
        odds = weakest * math.exp(self.novelty * novelty)
        return odds / (odds + 1 - weakest)

    def probability(self, pair: Pair, logits: Logits) -> float:
        known = signals(pair, logits)
        return logistic(sum(weight * known[name] for name, weight in self.statement.items()))


def signals(pair: Pair, logits: Logits) -> dict[str, float]:
    return {"bias": 1, "support": logits.support, **dict(zip(FEATURES, pair.features, strict=True))}


def pooled(faults: Floats) -> float:
    """A soft maximum that does not grow with the number of tokens."""
    return float(np.logaddexp.reduce(faults)) - math.log(len(faults))


def logistic(value: float, curve: tuple[float, float] = (1, 0)) -> float:
    return (1 + math.tanh((curve[0] * value + curve[1]) / 2)) / 2


@cache
def load_heads(adapter: Path | None) -> Heads:
    if adapter is None:
        # Set by hand: the NLI model leads, so that shared words never outvote a negation.
        by_flag = [-3] * 8 + [-2, -1, 0, 1, 2, -1]
        support = [0.55, -0.3, -2.5, -0.5, -0.5, 0, -0.3, -2, -0.7, 0.6, 0, 0.2]
        return Heads(None, np.array(by_flag, np.float32), np.array(support, np.float32))
    tensors = load_file(adapter)
    return Heads(*(tensors[name].astype(np.float32) for name in ("fault", "fault_by_flag", "support")))


@cache
def load_calibration(adapter: Path | None) -> Calibration:
    if adapter is None:
        return Calibration(statement={"support": 1}, clause=(-2, -3), fault=-1.5)
    return Calibration(**json.loads(adapter.with_suffix(".json").read_text()))
