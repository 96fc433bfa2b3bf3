"""How many planted faults are found and blamed on the right turn, and how the judge's calls grow.

python -m benchmarks.conversations DATA [--split test]
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.groundedness_edits import share
from benchmarks.planted_dialogues import LONG, Dialogue, dialogues
from ragcaliper import evaluate_conversations
from tests.mock_llm import MockLlm

CHECKS = "contradiction_rate,knowledge_retention"
WRITTEN = Path(__file__).with_name("written_dialogues.jsonl")


def written() -> list[Dialogue]:
    """Short conversations in everyday wording. A model wrote and labelled them after the rules were fixed."""
    rows = [json.loads(line) for line in WRITTEN.read_text("utf-8").splitlines()]
    pairs = [list(zip(row["turns"][::2], row["turns"][1::2], strict=True)) for row in rows]
    return [
        Dialogue(row["lang"], row["kind"], each, None if row["kind"] == "untouched" else len(each) - 1)
        for row, each in zip(rows, pairs, strict=True)
    ]


def report(title: str, cases: list[Dialogue]) -> None:
    rows = [{"session_id": str(at), "turns": each.messages} for at, each in enumerate(cases)]
    found = defaultdict(list)
    for case, replay in zip(cases, evaluate_conversations(rows, CHECKS).conversations, strict=True):
        groups = ["all", case.language, *[f"{LONG}+ replies"] * (len(case.exchanges) >= LONG)]
        for group in groups + [case.kind, case.edit] * (case.bad is not None):
            if case.bad is None:
                found[group, case.kind].append(bool(replay.faults))
            else:
                # A flag on some other turn does not count as finding the fault.
                found[group, "found"].append(hit := 2 * case.bad + 2 in replay.faults)
                found[group, "blamed"] += [replay.first_bad_turn == 2 * case.bad + 2] * hit
    print(f"\n| {title} | Found | Right turn | Untouched flagged | Corrected flagged |\n" + "|---" * 5 + "|")
    for group in dict.fromkeys(group for group, _ in found if group):
        flags = (found.get((group, name)) for name in ("found", "blamed", "untouched", "corrected"))
        print(f"| {group} | " + " | ".join(f"{share(f)} of {len(f)}" if f else "" for f in flags) + " |")


def calls(cases: list[Dialogue]) -> None:
    """With every default metric, on a mock endpoint."""
    exchanges = [pair for each in cases if each.kind == "untouched" for pair in each.exchanges]
    for replies in (10, 100):
        with MockLlm() as server, TemporaryDirectory() as folder:
            llm = {"base_url": server.url, "model": "mock", "embeddings": {"model": "mock"}}
            script = {"turns": Dialogue("en", "untouched", exchanges[:replies]).messages}
            evaluate_conversations(
                [script], judge="llm", llm=llm, progress=False, db=f"sqlite:///{folder}/store.db"
            )
        size = sum(len(call.prompt) for call in server.chats)
        print(f"{replies} replies: {len(server.chats)} calls, {size:,} characters")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=("fit", "test"), default="test")
    options = parser.parse_args()
    cases = list(dialogues(options.data, options.split))
    report("Planted", cases)
    report("Written", written())
    calls(cases)


if __name__ == "__main__":
    main()
