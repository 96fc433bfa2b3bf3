"""How well the LLM judge's prompts agree with people's faithfulness labels, by way of batch files.

    python -m benchmarks.llm_agreement DATA --split test --requests requests.jsonl
    python -m benchmarks.llm_agreement DATA --split test --replies replies.jsonl

The first writes the requests, which hold no label. Have any model answer them as a batch; the second scores
its replies. An answer counts as flagged if any of its claims is not supported.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from ragcaliper.text import terms

# Every set that has both faithful and unfaithful rows.
SETS = {
    "en": ["ragtruth_qa", "ragtruth_summary", "ragtruth_data2txt", "mtrag", "expertqa", "wice"],
    "zh": ["citecheck"],
}


def select(data, split, count, seed):
    """`count` rows a language, in equal shares of each set and label."""
    chosen = []
    for language, names in SETS.items():
        pools = []
        for name in names:
            lines = (data / "faithfulness" / f"{name}.jsonl").read_text("utf-8").split("\n")
            rows = [row | {"set": name, "lang": language} for row in map(json.loads, filter(None, lines))]
            rows = [row for row in rows if row["split"] == split]
            pools += [[row for row in rows if row["faithful"] == label] for label in (True, False) if rows]
        generator = random.Random(f"{seed} {language}")
        chosen += [row for pool in pools for row in generator.sample(pool, count // len(pools))]
    random.Random(split).shuffle(chosen)
    return chosen


def evaluate(rows, model, *options):
    """The real command, in an empty folder, on the inputs alone. Returns the scored rows, if any."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        inputs = ({key: row[key] for key in ("question", "contexts", "answer")} for row in rows)
        (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in inputs))
        command = ["eval", "rows.jsonl", "--judge", "llm", "--model", model, "--json"]
        command += ["--metrics", "faithfulness,refusal_rate", "--out", "scored.jsonl", *options]
        subprocess.run([sys.executable, "-m", "ragcaliper", *command], cwd=folder, stdout=subprocess.DEVNULL)
        scored = folder / "scored.jsonl"
        return list(map(json.loads, scored.read_bytes().splitlines())) if scored.exists() else []


def overlap(row):
    words, known = terms(row["answer"]), set(terms(" ".join(row["contexts"])))
    return sum(word in known for word in words) / max(len(words), 1)


def passes(row):
    """A judgment that failed counts as wrong. An answer with no claim has no fault."""
    return not row["faithful"] if row["refusal_rate"] is None else row["faithfulness"] in (1, None)


def interval(rows):
    """95%, by resampling the source documents."""
    groups = {}
    for row in rows:
        groups.setdefault((row["set"], row["group"]), np.zeros((2, 2)))[
            int(row["faithful"]), int(passes(row))
        ] += 1
    tables = np.array(list(groups.values()))
    drawn = tables[np.random.default_rng(0).integers(len(tables), size=(4000, len(tables)))].sum(1)
    drawn = drawn[drawn.sum(2).all(1)]
    return np.percentile((drawn.diagonal(axis1=1, axis2=2) / drawn.sum(2)).mean(1), [2.5, 97.5])


def report(rows):
    print("| Rows | n | Balanced accuracy | 95% | Faults found | Sound passed | AUROC | Overlap AUROC |")
    print("|---|--:|--:|---|--:|--:|--:|--:|")
    for name in ["all", *SETS, *SETS["en"]]:
        if not (part := [row for row in rows if name in ("all", row["lang"], row["set"])]):
            continue
        truth, said = np.array([[row["faithful"], passes(row)] for row in part]).T
        scores = [float(passes(row)) if row["faithfulness"] is None else row["faithfulness"] for row in part]
        low, high = interval(part)
        print(
            f"| {name} | {len(part)} | {balanced_accuracy_score(truth, said):.3f} | {low:.2f}-{high:.2f} "
            f"| {(~said[~truth]).sum()}/{(~truth).sum()} | {said[truth].sum()}/{truth.sum()} "
            f"| {roc_auc_score(truth, scores):.2f} | {roc_auc_score(truth, list(map(overlap, part))):.2f} |"
        )


def show_misses(rows):
    for row in rows:
        if passes(row) != row["faithful"]:
            marked = [row["answer"][start:end] for start, end in row["spans"] or ()]
            print(
                f"\n{row['set']} {row['id']}: labelled faithful={row['faithful']} {marked} {row['reasons']}"
            )
            for claim in row["claims"] or ():
                if claim["verdict"] != "supported" or not (row["faithful"] or marked):
                    print(f"  {claim['verdict']}: {claim['text']} ({claim.get('reason')})")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["fit", "test"], required=True)
    parser.add_argument("--rows", type=int, default=60, help="in each language")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--model", default="judge")
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--requests", type=Path)
    mode.add_argument("--replies", type=Path)
    options = parser.parse_args()
    rows = select(options.data, options.split, options.rows, options.seed)
    if options.requests:
        evaluate(rows, options.model, "--batch-out", options.requests.resolve())
        return
    for row, scored in zip(
        rows, evaluate(rows, options.model, "--batch-in", options.replies.resolve()), strict=True
    ):
        row |= {key: scored.get(key) for key in ("faithfulness", "refusal_rate", "claims", "reasons")}
    report(rows)
    if options.split == "fit":
        show_misses(rows)


if __name__ == "__main__":
    main()
