"""Answers with known faults: the public sets' `fit` rows, and the written ones."""

import json
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ragcaliper.text import terms

Part = Literal["train", "dev", "test"]
WRITTEN = Path(__file__).with_name("written")
PUBLIC = ("ragtruth_qa", "ragtruth_summary", "ragtruth_data2txt", "citecheck", "wice", "uhgeval_unfaithful")
"""The faithfulness sets that are trained on. MTRAG and ExpertQA are left out whole."""

_MARK = re.compile("⟦([^⟧]*)⟧|⟪([^⟫]*)⟫")


@dataclass(frozen=True, slots=True)
class Fault:
    start: int
    end: int
    contradicted: bool | None


@dataclass(frozen=True, slots=True)
class Example:
    source: str
    group: str
    question: str
    contexts: Sequence[str]
    answer: str
    faithful: bool
    faults: Sequence[Fault] = ()
    """Empty for an unfaithful answer if nobody marked where."""
    kind: str = ""
    judged_from: int = 0
    """The statements before this offset are there only to be referred to."""
    family: str = ""
    """Shared by examples that differ only in a fault."""


def marked(
    source: str, group: str, question: str, contexts: Sequence[str], answer: str, kind: str, **more: Any
) -> Example:
    """An example from an answer whose unsupported words are in ⟦…⟧ and contradicted ones in ⟪…⟫."""
    faults = [
        Fault(mark.start() - 2 * before, mark.end() - 2 * before - 2, mark[2] is not None)
        for before, mark in enumerate(_MARK.finditer(answer))
    ]
    return Example(source, group, question, contexts, unmarked(answer), not faults, faults, kind, **more)


def unmarked(answer: str) -> str:
    return _MARK.sub(lambda mark: mark[0][1:-1], answer)


def part_of(group: str, test_share: int = 0) -> Part:
    """Splits by source document: about one in seven is kept for calibration."""
    lot = zlib.crc32(group.encode()) % 100
    return "dev" if lot < 14 else "test" if lot >= 100 - test_share else "train"


def rows_of(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def public(data: Path) -> Iterator[Example]:
    for name in PUBLIC:
        for row in rows_of(data / "faithfulness" / f"{name}.jsonl"):
            if row["split"] == "fit":
                spans = row["spans"] or []
                conflicts = ["Conflict" in kind for kind in row.get("span_types", [])]
                # The kinds are listed per answer, so they tell about a span only if they all agree.
                contradicted = conflicts[0] if len(set(conflicts)) == 1 else None
                faults = [Fault(start, end, contradicted) for start, end in spans]
                inputs = row["question"], row["contexts"], row["answer"]
                yield Example(name, row["group"], *inputs, row["faithful"], faults)


def written() -> Iterator[Example]:
    for path in sorted(WRITTEN.glob("*.jsonl")):
        source = f"written_{path.stem.partition('-')[0]}"
        for row in rows_of(path):
            yield marked(source, row["group"], row["question"], row["contexts"], row["answer"], row["kind"])


def short_references(data: Path) -> Iterator[Example]:
    """A right answer supports its reference, and a wrong one supports none."""
    for name in ("evouna_nq", "evouna_tq", "halluqa_gpt4_labels"):
        for row in rows_of(data / "correctness" / f"{name}.jsonl"):
            references = row.get("ground_truths") or row["ground_truth"].split("/")
            question, answer, right = row["question"], row["answer"], bool(row["human"])
            if row["split"] != "fit" or not answer.strip():
                continue
            said = set(terms(answer))
            closest = max(references, key=lambda each: _share(terms(each), said))
            overlap = _share(terms(closest), said)
            # Shared words settle most of EVOUNA; the rest is what there is to learn.
            source = "references_hard" if right != (overlap == 1) else "references"
            yield Example(source, row["group"], question, [answer], closest, right)
            if len(said - {*terms(question), *terms(closest)}) <= (1 if right else 4) < len(said):
                yield Example("references_reversed", row["group"], question, [closest], answer, right)


def _share(wanted: list[str], said: set[str]) -> float:
    return sum(term in said for term in wanted) / max(len(wanted), 1)
