"""Checks a text's claims against passages: choose the evidence, read it with the NLI model, conclude."""

from ragcaliper.judges.local.grounding.conclusion import conclude
from ragcaliper.judges.local.grounding.examination import examine
from ragcaliper.judges.local.grounding.shipped import version

__all__ = ["conclude", "examine", "version"]
