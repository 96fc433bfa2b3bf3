"""How well `gold check --train` tells a reworded question from a look-alike.

python -m benchmarks.gold_leaks DATA. gold_questions.jsonl holds a model-written rewording of each question,
and the edit that makes it ask about another product, name, year or number. The `test` rows were written
after the rules and weights were fixed.
"""

import argparse
from pathlib import Path

from benchmarks.gold_staleness import SETS, read
from ragcaliper import check_gold


def applied(text: str, edits: list) -> str:
    for start, end, new in reversed(edits):
        text = text[:start] + new + text[end:]
    return text


def rows_of(data: Path, split: str) -> tuple[list[dict], list[str]]:
    """The written rows of a split, and as background every question that has another answer than theirs."""
    asked = {
        (name, question["id"]): question | {"title": paragraph["title"]}
        for name in SETS
        for paragraph in read(data / "corpus" / f"{name}.jsonl")
        for question in paragraph["questions"]
    }
    rows = []
    for row in read(Path(__file__).with_name("gold_questions.jsonl")):
        if "id" in row:
            source = asked[row["set"], row["id"]]
            row |= source | {"lookalike": applied(source["question"], row["lookalike"])}
        if split == row["split"]:
            rows.append(row)
    # XQuAD is parallel, and a translation is no look-alike.
    ids = {row.get("id") for row in rows}
    taken = [(each["title"], each["answers"][0]) for each in asked.values() if each["id"] in ids]
    background = [
        each["question"]
        for each in asked.values()
        if not any(
            t == each["title"] and (a in each["answers"][0] or each["answers"][0] in a) for t, a in taken
        )
    ]
    return rows, background


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=("fit", "test"), default="test")
    parser.add_argument("--errors", action="store_true")
    options = parser.parse_args()
    written, others = rows_of(options.data, options.split)
    for language in ("zh", "en"):
        own = [row for row in written if row["set"].endswith("en") == (language == "en")]
        gold = [{"id": str(at), "question": row["question"]} for at, row in enumerate(own)]
        for twin in ("question", "reworded", "lookalike"):
            train = {"question": [*others, *(row[twin] for row in own)]}
            report = check_gold(gold, train=train, progress=False)
            found = report.counts["leaked"]
            print(
                f"{language}, {twin} among {len(others):,}: {found}/{len(own)} = {found / len(own):.1%}",
                flush=True,
            )
            for row, problems in zip(own, report.problems.values(), strict=True):
                if options.errors and ("leaked" in problems) == (twin == "lookalike"):
                    print("   ", row["question"], problems.get("leaked", row[twin]), sep=" | ")
