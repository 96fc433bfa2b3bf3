"""The local judge's speed: beside the transformers pipeline, and a whole run by command.

python -m benchmarks.local_speed DATA [--peer PYTHON] [--answers 12] [--samples 100]

`--peer` is an interpreter that has torch and transformers. The usual way checks each sentence of an answer
against each window of each context, with the same NLI model. Loading is left out of that comparison on both
sides, and included in the whole run.
"""

import argparse
import asyncio
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.fitting import read
from ragcaliper.judges.cache import Cache
from ragcaliper.judges.local import LocalJudge
from ragcaliper.judges.local.sources import Source
from ragcaliper.settings.local import ENGLISH_MODEL, LocalSettings
from ragcaliper.text import sentences

PIPELINE = """
import json, sys, time, torch, transformers
classify = transformers.pipeline("text-classification", sys.argv[1], dtype=torch.float32, device="cpu")
classify({"text": "It is warm.", "text_pair": "It is not cold."})
rows, tokenizer = json.load(sys.stdin), classify.tokenizer
start = time.perf_counter()
for row in rows:
    contexts = [tokenizer.encode(each, add_special_tokens=False) for each in row["contexts"]]
    windows = [tokenizer.decode(ids[at : at + 400]) for ids in contexts for at in range(0, len(ids), 400)]
    pairs = [{"text": window, "text_pair": sentence} for sentence in row["sentences"] for window in windows]
    classify(pairs, top_k=None, truncation=True)
print(time.perf_counter() - start)
"""


async def faithfulness_seconds(rows: list[dict]) -> float:
    judge = LocalJudge(LocalSettings(), Cache())
    await judge.ground("It is not cold. The weather feels pleasant.", ["It is warm.", "It is dry."])
    start = time.perf_counter()
    await asyncio.gather(*(judge.ground(row["answer"], row["contexts"], row["question"]) for row in rows))
    return time.perf_counter() - start


def beside_the_pipeline(data: Path, count: int, peer: str | None) -> None:
    files = sorted((data / "faithfulness").glob("ragtruth_*.jsonl"))
    rows = [row for path in files for row in read(path, "test", count // len(files))]
    ours = asyncio.run(faithfulness_seconds(rows))
    print(f"Faithfulness of {len(rows)} RAGTruth answers: {ours / len(rows):.2f} s each", flush=True)
    if peer:
        work = json.dumps(
            [row | {"sentences": [each.text for each in sentences(row["answer"])]} for row in rows]
        )
        command = [peer, "-c", PIPELINE, Source(ENGLISH_MODEL, LocalSettings()).locate()]
        usual = float(
            subprocess.run(command, input=work, stdout=subprocess.PIPE, text=True, check=True).stdout
        )
        print(f"The transformers pipeline: {usual / len(rows):.2f} s each, {usual / ours:.1f} times as long")


def make_samples(data: Path, count: int) -> list[dict]:
    """Half in each language: five paragraphs, an answer of up to four sentences and a reference of two."""
    rng, samples = random.Random(0), []
    for name in ("xquad_en", "cmrc2018"):
        paragraphs = read(data / "corpus" / f"{name}.jsonl")
        for own in paragraphs[: count // 2]:
            parts = [each.text for each in sentences(own["text"])]
            others = [each["text"] for each in rng.sample(paragraphs, 4)]
            answer = [*parts[:3], sentences(others[0])[0].text]
            contexts = rng.sample([own["text"], *others], 5)
            question = own["questions"][0]["question"]
            samples.append(
                {
                    "question": question,
                    "answer": " ".join(answer),
                    "contexts": contexts,
                    "reference": " ".join(parts[:2]),
                }
            )
    return samples


def whole_run(data: Path, count: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rows.jsonl").write_text("\n".join(map(json.dumps, make_samples(data, count))))
        for label in (f"{count} samples, all metrics", "The repeat"):
            start = time.perf_counter()
            command = [sys.executable, "-m", "ragcaliper", "eval", "rows.jsonl"]
            child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
            if status:
                sys.exit("The run failed.")
            print(
                f"{label}: {time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 1024:.0f} MB", flush=True
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer")
    parser.add_argument("--answers", type=int, default=12)
    parser.add_argument("--samples", type=int, default=100)
    arguments = parser.parse_args()
    if arguments.samples:  # first, since a child's peak memory starts from its parent's
        whole_run(arguments.data, arguments.samples)
    if arguments.answers:
        beside_the_pipeline(arguments.data, arguments.answers, arguments.peer)
