"""`groundedness` against people's labels on the `test` rows, beside word overlap and the stored peers.

python -m benchmarks.groundedness DATA [--sets mtrag wice] [--keep FOLDER]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy.stats import rankdata

from benchmarks.fitting import read
from ragcaliper.text import terms

HEADLINE = ("ragtruth_qa", "ragtruth_summary", "ragtruth_data2txt", "citecheck", "wice", "mtrag")
Measure = Callable[[np.ndarray, np.ndarray], float]


def judged(rows: list[dict], keep: Path | None = None) -> list[dict]:
    """The rows with `groundedness` and `claims` from the real command, which sees no label.

    The command's store goes into `keep` if it is given, so that a second call costs nothing.
    """
    inputs = [{key: row[key] for key in ("question", "contexts", "answer")} for row in rows]
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "rows.jsonl"), Path(folder, "out.jsonl")
        source.write_text("".join(json.dumps(each) + "\n" for each in inputs))
        command = ["eval", source, "--metrics", "groundedness", "--out", out, "--json"]
        subprocess.run(
            [sys.executable, "-m", "ragcaliper", *command],
            cwd=keep or folder,
            check=True,
            capture_output=True,
        )
        found = [json.loads(line) for line in out.read_bytes().splitlines()]
    # An answer without claims has no score. It is not flagged, so here it counts as judged faithful.
    return [
        row
        | {
            "groundedness": 1 if each["groundedness"] is None else each["groundedness"],
            "claims": each["claims"],
        }
        for row, each in zip(rows, found, strict=True)
    ]


def overlap(row: dict) -> float:
    said, known = set(terms(row["answer"])), set(terms("\n".join(row["contexts"])))
    return len(said & known) / len(said) if said else 1


def auroc(faithful: np.ndarray, scores: np.ndarray) -> float:
    good = faithful.sum()
    return (rankdata(scores)[faithful].sum() - good * (good + 1) / 2) / (good * (~faithful).sum())


def balanced_accuracy(faithful: np.ndarray, scores: np.ndarray) -> float:
    return ((scores[faithful] >= 0.5).mean() + (scores[~faithful] < 0.5).mean()) / 2


def calibration_error(faithful: np.ndarray, scores: np.ndarray) -> float:
    """Over ten bins of equal width."""
    bins = np.minimum(scores * 10, 9).astype(int)
    return np.abs(np.bincount(bins, weights=scores - faithful)).sum() / len(scores)


def resampled(rows: list[dict], measure: Measure, scores: Sequence) -> np.ndarray:
    """The measure, and then its value in 1,000 resamplings of the source documents."""
    faithful, values = np.array([row["faithful"] for row in rows]), np.array(scores, float)
    groups = defaultdict(list)
    for at, row in enumerate(rows):
        groups[row["group"]].append(at)
    members, dice = list(groups.values()), np.random.default_rng(0)
    draws = [
        np.concatenate([members[at] for at in each])
        for each in dice.integers(len(members), size=(1000, len(members)))
    ]
    with np.errstate(invalid="ignore"):
        return np.array([measure(faithful[at], values[at]) for at in [slice(None), *draws]])


def shown(values: np.ndarray) -> str:
    low, high = np.nanpercentile(values[1:], [2.5, 97.5])
    return f"{values[0]:.3f} ({low:.2f} to {high:.2f})"


def accuracy_table(sets: dict[str, list[dict]]) -> None:
    print(
        "| Set | Rows | AUROC | Word overlap | Balanced accuracy | ECE | Stored peers' AUROC |\n"
        + "|---" * 7
        + "|"
    )
    headline = []
    for name, rows in sets.items():
        scores = [row["groundedness"] for row in rows]
        columns = [(auroc, scores), (auroc, list(map(overlap, rows))), (balanced_accuracy, scores)]
        figures = [resampled(rows, *column) for column in columns]
        faithful = np.array([row["faithful"] for row in rows])
        error = calibration_error(faithful, np.array(scores))
        print(f"| {name} | {len(rows)} | {' | '.join(map(shown, figures))} | {error:.3f} | {peers(rows)} |")
        headline += [figures] * (name in HEADLINE)
    pooled = [row for name, rows in sets.items() if name in HEADLINE for row in rows]
    if pooled:
        error = calibration_error(
            *(np.array([row[key] for row in pooled]) for key in ("faithful", "groundedness"))
        )
        means = " | ".join(map(shown, np.mean(headline, axis=0)))
        print(f"| mean of {len(headline)} | {len(pooled)} | {means} | {error:.3f} pooled | |")


def peers(rows: list[dict]) -> str:
    found = []
    for peer in sorted({name for row in rows for name in row["peer"]}):
        scored = [row for row in rows if row["peer"].get(peer) is not None]
        found.append(f"{peer} {shown(resampled(scored, auroc, [row['peer'][peer] for row in scored]))}")
    return ", ".join(found)


def span_table(sets: dict[str, list[dict]]) -> None:
    """Character by character, over all answers."""
    print("\n| Spans | Precision | Recall | F1 |\n" + "|---" * 4 + "|")
    for name, rows in (sets | {"all": [row for each in sets.values() for row in each]}).items():
        counts = list(map(_span_counts, rows))
        both, found, labelled = np.sum(counts, axis=0)
        f1 = resampled(rows, lambda _, each: 2 * each[:, 0].sum() / each[:, 1:].sum(), counts)
        print(f"| {name} | {both / found:.3f} | {both / labelled:.3f} | {shown(f1)} |")


def kinds_of_fault(rows: list[dict]) -> None:
    """Of flagged answers whose labelled faults are all of one kind: the verdict on the weakest claim."""
    verdicts = defaultdict(list)
    for row in rows:
        conflicts = {"Conflict" in kind for kind in row["span_types"]}
        if len(conflicts) == 1 and row["groundedness"] < 0.5:
            weakest = min(row["claims"], key=lambda claim: claim["probability"])
            verdicts["contradicted" if conflicts.pop() else "unsupported"].append(weakest["verdict"])
    for label, found in verdicts.items():
        print(f"\nCalled {label}, of the answers that people call so: {found.count(label)} of {len(found)}")


def _span_counts(row: dict) -> tuple[int, int, int]:
    faults = [fault for claim in row["claims"] for fault in claim["faults"]]
    found = {at for fault in faults for at in range(fault["start"], fault["end"])}
    labelled = {at for start, end in row["spans"] for at in range(start, end)}
    return len(found & labelled), len(found), len(labelled)


def cascade_table(sets: list[list[dict]]) -> None:
    """The cascade passes on a whole answer if any claim is unsure. The LLM is taken to be always right."""
    print(
        "\n| Unsure | Claims unsure | Answers sent | Claims sent | Mean balanced accuracy |\n"
        + "|---" * 5
        + "|"
    )
    rows = [row for each in sets for row in each]
    sizes = np.array([len(row["claims"]) for row in rows])
    for reach in (0, 0.05, 0.1, 0.2, 0.3, 0.4):
        unsure = np.array([_unsure(row, reach) for row in rows])
        accuracies = [
            balanced_accuracy(
                np.array([row["faithful"] for row in each]),
                np.array([row["faithful"] if _unsure(row, reach) else row["groundedness"] for row in each]),
            )
            for each in sets
        ]
        shares = unsure.sum() / sizes.sum(), (unsure > 0).mean(), sizes[unsure > 0].sum() / sizes.sum()
        band = f"{0.5 - reach:.2f} to {0.5 + reach:.2f}" if reach else "none"
        print(f"| {band} | {' | '.join(f'{share:.0%}' for share in shares)} | {np.mean(accuracies):.3f} |")


def _unsure(row: dict, reach: float) -> int:
    return sum(abs(claim["probability"] - 0.5) < reach for claim in row["claims"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=[*HEADLINE, "expertqa"])
    parser.add_argument("--keep", type=Path, help="a folder for each set's scored rows, and the judgments")
    options = parser.parse_args()
    sets = {}
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    for name in options.sets:
        sets[name] = judged(read(options.data / "faithfulness" / f"{name}.jsonl", "test"), options.keep)
        if options.keep:
            (options.keep / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in sets[name]))
    accuracy_table(sets)
    if with_spans := {name: rows for name, rows in sets.items() if "ragtruth" in name}:
        span_table(with_spans)
        kinds_of_fault([row for rows in with_spans.values() for row in rows])
    if headline := [rows for name, rows in sets.items() if name in HEADLINE]:
        cascade_table(headline)


if __name__ == "__main__":
    main()
