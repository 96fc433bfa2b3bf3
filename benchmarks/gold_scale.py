"""The time and memory of `gold check` on a large set: at first, unchanged, and after a few edits.

python -m benchmarks.gold_scale DATA [--cases 5000]. There are 20 chunks and 20 training questions to a case.
The public paragraphs are multiplied, each copy under another made-up name, so all have many look-alikes.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.gold_staleness import SETS, other_number, read
from ragcaliper.text import sentences


def made_up(data: Path, count: int, chance: random.Random) -> tuple[list[dict], list[dict]]:
    """So many chunks, and a case for each."""
    sources = []
    for paragraph in (row for name in SETS for row in read(data / "corpus" / f"{name}.jsonl")):
        pieces = sentences(paragraph["text"])
        for asked in paragraph["questions"]:
            held = (piece.text for piece in pieces if asked["answers"][0] in piece.text)
            sources += [(paragraph["text"], asked, evidence) for evidence in list(held)[:1]]
    chunks, cases = [], []
    for at in range(count):
        text, asked, evidence = chance.choice(sources)
        name = "".join(chance.choices("BCDFGHJKLMNPQRSTVWXZ", k=6))
        chunks.append({"id": f"c{at}", "text": f"{name}\n{text}"})
        gold = {"reference": asked["answers"][0], "relevant_ids": [f"c{at}"], "evidence": [evidence]}
        cases.append({"id": str(at), "question": f"{name}: {asked['question']}", **gold})
    return chunks, cases


def write(path: Path, rows: list[dict]) -> None:
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), "utf-8")


def check(folder: Path, title: str) -> None:
    words = "gold check gold.jsonl --corpus corpus.jsonl --train train.jsonl --json".split()  # noqa: SIM905
    started = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "ragcaliper", *words], cwd=folder, stdout=subprocess.PIPE
    ) as child:
        report = json.load(child.stdout)
        _, _, used = os.wait4(child.pid, 0)
    found = {name: report[name] for name in ("stale", "duplicate", "leaked", "unchecked")}
    seconds, cpu = time.perf_counter() - started, used.ru_utime + used.ru_stime
    print(
        f"{title}: {seconds:.1f} s, {cpu:.1f} s of CPU, {used.ru_maxrss / 1024:,.0f} MB, {found}", flush=True
    )


def edit(chunks: list[dict], cases: list[dict], count: int, chance: random.Random) -> None:
    for at in chance.sample(
        [at for at, case in enumerate(cases) if re.search(r"\d", case["reference"])], count
    ):
        old = cases[at]["reference"]
        chunks[at]["text"] = chunks[at]["text"].replace(old, other_number(old, chance))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cases", type=int, default=5000)
    options, chance = parser.parse_args(), random.Random(0)
    chunks, cases = made_up(options.data, 20 * options.cases, chance)
    gold, share = cases[: options.cases], options.cases // 50
    train = [{"question": case["question"]} for case in made_up(options.data, len(chunks) - share, chance)[1]]
    train += [{"question": case["question"] + " Explain briefly."} for case in gold[:share]]
    edit(chunks, gold, share, chance)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, rows in (("gold", gold), ("corpus", chunks), ("train", train)):
            write(folder / f"{file}.jsonl", rows)
        check(folder, f"first, with {share} edited and {share} leaked")
        check(folder, "unchanged")
        edit(chunks, gold, share // 2, chance)
        write(folder / "corpus.jsonl", chunks)
        check(folder, f"{share // 2} more chunks edited")
        write(folder / "gold.jsonl", cases[: options.cases + share // 2])
        check(folder, f"{share // 2} cases added")
