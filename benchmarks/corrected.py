"""Corrected scores against the true rate: people's labels on 100 random `test` rows, drawn 1,000 times.

python -m benchmarks.corrected DATA SCORES...

Each of SCORES is what `ragcaliper eval FILE --metrics groundedness --out SCORES.jsonl` wrote for rows of
DATA/faithfulness. Rows are found by their question, contexts and answer, and only `test` rows are used.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from statsmodels.stats.proportion import proportion_confint

from benchmarks.fitting import read
from ragcaliper.stats.intervals import mean_interval
from ragcaliper.stats.ppi import corrected_mean

SETS = {"RAGTruth": ("ragtruth_qa", "ragtruth_summary", "ragtruth_data2txt"), "CiteCheck": ("citecheck",)}
COPIES = 30
"""A hundred labels are much of a small set, so each is also tried as a large run of such rows."""


def key(row: dict) -> str:
    return "".join("".join([row["question"] or "", *row["contexts"], row["answer"]]).split())


def wilson_width(rate: float | np.ndarray, labels: int, size: int) -> np.ndarray:
    """The labels alone, at their best: Wilson's interval, narrowed for the share of the rows they cover."""
    effective = labels * (size - 1) / (size - labels)
    low, high = proportion_confint(rate * effective, effective, method="wilson")
    return high - low


def simulate(human: np.ndarray, judge: np.ndarray, labels: int = 100, draws: int = 1_000) -> dict[str, float]:
    random, size, truth = np.random.default_rng(0), len(human), human.mean()
    picks = [random.choice(size, labels, replace=False) for _ in range(draws)]
    found = [corrected_mean(human[at], judge[at], judge.mean(), size).interval for at in picks]
    width = np.mean([each.high - each.low for each in found])

    def covers(intervals: list) -> float:
        return np.mean([each.low <= truth <= each.high for each in intervals])

    return {
        "rows": size,
        "true rate": truth,
        "judge passes": (judge >= 0.5).mean(),
        "corrected covers": covers(found),
        "width": width,
        "width, labels alone": wilson_width(
            np.array([human[at].mean() for at in picks]), labels, size
        ).mean(),
        "labels saved": next(n for n in range(10, size) if wilson_width(truth, n, size) <= width) - labels,
        "judge covers, all rows": covers([mean_interval(judge >= 0.5)]),
        "judge covers, the drawn rows": covers([mean_interval(judge[at] >= 0.5) for at in picks]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("scores", type=Path, nargs="+")
    arguments = parser.parse_args()
    lines = (line for path in arguments.scores for line in path.read_bytes().splitlines())
    scores = {key(row): row["groundedness"] for row in map(json.loads, lines)}
    for title, names in SETS.items():
        rows = [
            row for name in names for row in read(arguments.data / "faithfulness" / f"{name}.jsonl", "test")
        ]
        # As in `judge correct`, the estimate is of the answers that the judge does not skip.
        pairs = [(row["faithful"], scores[key(row)]) for row in rows if scores.get(key(row)) is not None]
        print(f"{title}: {len(pairs)} of {len(rows)} test rows have a score")
        small, large = (simulate(*np.array(pairs * copies, float).T) for copies in (1, COPIES))
        for name in small:
            print(f"  {name:30} {small[name]:8.4g} {large[name]:8.4g}")


if __name__ == "__main__":
    main()
