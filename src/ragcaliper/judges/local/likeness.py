"""Measures of how much of one text is found in another."""

import re
from collections.abc import Sequence, Set
from typing import TYPE_CHECKING

from ragcaliper.text import fold
from ragcaliper.text.script import HAN

if TYPE_CHECKING:
    from ragcaliper.judges.local.models import Models

_RUN = re.compile(rf"(?P<han>[{HAN}]+)|[^\W{HAN}]+")
_LONGEST_HYPOTHESIS = 96
_LONGEST_PREMISE = 160


def share(wanted: Set[str], found: Set[str]) -> float:
    return len(wanted & found) / len(wanted) if wanted else 0.0


def fragments(text: str) -> set[str]:
    """Pairs of Chinese characters and triples of letters, which survive another spelling or word boundary."""
    found: set[str] = set()
    for run in _RUN.finditer(fold(text)):
        letters, size = (run[0], 2) if run["han"] else (f" {run[0]} ", 3)
        found.update(letters[at : at + size] for at in range(max(1, len(letters) - size + 1)))
    return found


def cosine(models: "Models", one: str, other: str) -> float:
    first, second = models.encoder.embed([one, other])
    return float(first @ second)


def alignment(models: "Models", wanted: str, found: str) -> float:
    """How near each token of `wanted` comes to some token of `found`. It works across languages."""
    import numpy as np

    ours, theirs = models.encoder.states(wanted), models.encoder.states(found)
    if not len(ours) or not len(theirs):
        return 0.0
    nearest = (ours @ (theirs / np.linalg.norm(theirs, axis=1, keepdims=True)).T).max(axis=1)
    # A token that says more has a longer vector, and so counts for more.
    return float(nearest.sum() / np.linalg.norm(ours, axis=1).sum())


def inference(models: "Models", premise: str, hypothesis: str) -> Sequence[float]:
    """The log-odds of entailment and of contradiction, each against neither, for two sentences."""
    nli = models.nli
    logits = nli.run(nli.ids(premise)[-_LONGEST_PREMISE:], nli.ids(hypothesis)[-_LONGEST_HYPOTHESIS:]).logits
    return float(logits[0] - logits[1]), float(logits[2] - logits[1])
