"""BM25 over two chunk sizes, through the real commands: what coverage shows of the evidence that chunks cut.

python -m benchmarks.chunking DATA, where DATA/corpus holds paragraphs with questions and short answers. A
question's evidence is the first sentence of its paragraph that holds the answer.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ragcaliper.corpus.search import Index
from ragcaliper.text import sentences

SIZES = {"xquad_en": (1000, 250), "xquad_zh": (320, 80), "cmrc2018": (320, 80)}
"""In characters. A Chinese character says about as much as three letters."""
TOP_K = 5
JUDGED = 30


def gold_of(paragraphs: list[dict]) -> list[dict]:
    """Each question with its evidence, and where that stands, to check the commands against."""
    gold = []
    for paragraph in paragraphs:
        pieces = sentences(paragraph["text"])
        for asked in paragraph["questions"]:
            if piece := next((each for each in pieces if asked["answers"][0] in each.text), None):
                letters = [piece.start + at for at, char in enumerate(piece.text) if char.isalnum()]
                sample = {"id": asked["id"], "question": asked["question"], "evidence": [piece.text]}
                gold.append({"sample": sample, "paragraph": paragraph["id"], "letters": letters})
    return gold


def write(path: Path, rows: list[dict]) -> str:
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), "utf-8")
    return path.name


def command(folder: Path, *arguments: str) -> tuple[dict, list[dict], float]:
    """The summary, the rows and the seconds of one command."""
    started = time.perf_counter()
    line = [sys.executable, "-m", "ragcaliper", *arguments, "--json", "--out", "out.jsonl"]
    summary = json.loads(subprocess.run(line, cwd=folder, check=True, stdout=subprocess.PIPE).stdout)
    seconds = time.perf_counter() - started
    with (folder / "out.jsonl").open(encoding="utf-8") as rows:
        return summary, [json.loads(row) for row in rows], seconds


def retrieve(paragraphs: list[dict], gold: list[dict], size: int) -> tuple[list[dict], list[dict]]:
    """The chunks, and each question's sample with the chunks that BM25 finds for it."""
    chunks = [
        {"id": f"{each['id']}#{at // size}", "text": each["text"][at : at + size]}
        for each in paragraphs
        for at in range(0, len(each["text"]), size)
    ]
    index = Index(chunk["text"] for chunk in chunks)
    samples = [each["sample"] for each in gold]
    found = ([chunks[i] for i, _ in index.search(sample["question"], TOP_K)] for sample in samples)
    return chunks, [sample | {"contexts": own} for sample, own in zip(samples, found, strict=True)]


def judged_report(folder: Path, paragraphs: list[dict], size: int) -> str:
    """The local judge's scores beside those from gold, on one question of every fourth paragraph."""
    gold = list({each["paragraph"]: each for each in gold_of(paragraphs)}.values())[::4][:JUDGED]
    file = write(folder / "samples.jsonl", retrieve(paragraphs, gold, size)[1])
    names = [f"{prefix}{name}" for name in ("mrr", f"precision@{TOP_K}") for prefix in ("", "judged_")]
    summary, _, _ = command(folder, "eval", file, "--metrics", ",".join(names))
    means = ", ".join(f"{name} {each['mean']:.2f}" for name, each in summary["metrics"].items())
    return f"{len(gold)} questions, {means}"


def report(folder: Path, paragraphs: list[dict], size: int) -> str:
    gold = gold_of(paragraphs)
    chunks, samples = retrieve(paragraphs, gold, size)
    file = write(folder / "samples.jsonl", samples)
    counts, fates, chunks_seconds = command(folder, "chunks", file, write(folder / "chunks.jsonl", chunks))
    summary, scores, eval_seconds = command(folder, "eval", file, "--metrics", f"gold_coverage,hit@{TOP_K}")

    right_fates = right_shares = 0
    by_fate: dict[str, list[float]] = {"whole": [], "cut": [], "missing": []}
    for each, fate, row in zip(gold, fates, scores, strict=True):
        homes = [f"{each['paragraph']}#{at // size}" for at in each["letters"]]
        right_fates += fate["fate"] == ("whole" if len(set(homes)) == 1 else "cut")
        share = sum(home in (row["context_ids"] or ()) for home in homes) / len(homes)
        right_shares += abs(share - row["gold_coverage"]) < 0.05
        by_fate[fate["fate"]].append(row["gold_coverage"])
    coverage, hit = summary["metrics"].values()
    whole, cut = (sum(by_fate[fate]) / len(by_fate[fate]) for fate in ("whole", "cut"))
    return (
        f"{len(gold):,} questions, {counts['chunkings'][0]['cut'] / len(gold):.1%} cut, "
        f"hit {hit['mean']:.3f}, coverage {coverage['mean']:.3f} "
        f"[{coverage['low']:.3f}, {coverage['high']:.3f}] "
        f"(whole {whole:.3f}, cut {cut:.3f}); by the true offsets {right_fates / len(gold):.1%} of fates are "
        f"right, {right_shares / len(gold):.1%} of coverages within 0.05; "
        f"chunks {chunks_seconds:.1f} s, eval {eval_seconds:.1f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--judged", action="store_true", help="check the judged metrics instead")
    options = parser.parse_args()
    measure = judged_report if options.judged else report
    for name, sizes in SIZES.items():
        with (options.data / "corpus" / f"{name}.jsonl").open(encoding="utf-8") as lines:
            paragraphs = [json.loads(line) for line in lines]
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                print(f"{name}, {size} characters: {measure(Path(folder), paragraphs, size)}", flush=True)


if __name__ == "__main__":
    main()
