"""How many minimal edits are caught, in paragraphs that training never saw.

python -m benchmarks.groundedness_edits DATA [--sentences 150]
"""

import argparse
from collections import defaultdict
from pathlib import Path
from random import Random

from scipy.stats import binomtest

from benchmarks.groundedness import judged
from training.edits import date, name, negation, number, roles, unit
from training.examples import unmarked
from training.made import edited, paragraphs

KINDS = (negation, number, unit, date, name, roles)


def cases(data: Path, language: str, most: int) -> list[dict]:
    """Each sentence as it stands, and with one edit."""
    dice, rows = Random(0), []
    found = [
        (p, each)
        for p in paragraphs(data, "test")
        if p.source == f"made_{language}"
        for each in p.sentences()
    ]
    for paragraph, sentence in dice.sample(found, len(found)):
        if len(rows) < 2 * most and (change := edited(sentence, paragraph.text, dice, KINDS)):
            shared = {"question": "", "contexts": [paragraph.context]}
            rows.append(shared | {"answer": sentence, "kind": "unedited"})
            rows.append(shared | {"answer": unmarked(change[0]), "kind": change[1]})
    return rows


def share(flags: list[bool]) -> str:
    low, high = binomtest(sum(flags), len(flags)).proportion_ci(method="wilson")
    return f"{sum(flags) / len(flags):.1%} ({low:.0%} to {high:.0%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sentences", type=int, default=150, help="at most this many in each language")
    options = parser.parse_args()
    names = [kind.__name__ for kind in KINDS]
    print(f"| | Unedited flagged | Edits caught | {' | '.join(names)} |\n" + "|---" * (len(names) + 3) + "|")
    for language in ("en", "zh", "cross"):
        flagged = defaultdict(list)
        for row in judged(cases(options.data, language, options.sentences)):
            flagged[row["kind"]].append(row["groundedness"] < 0.5)
        caught = [flag for kind in names for flag in flagged[kind]]
        by_kind = " | ".join(f"{sum(flagged[kind])}/{len(flagged[kind])}" for kind in names)
        print(f"| {language} | {share(flagged['unedited'])} | {share(caught)} | {by_kind} |")


if __name__ == "__main__":
    main()
