"""How well the tool metrics tell the tau-bench tasks that succeeded from those that failed.

python -m benchmarks.agents DATA
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.fitting import read
from ragcaliper import evaluate_conversations

METRICS = ("tool_selection", "tool_correctness", "tool_sequence", "task_completion", "plan_efficiency")


def auroc(rows: list[dict], values: list[float | None]) -> str:
    """With a 95% interval that resamples tasks, since each was tried four times."""
    scored = [(row["group"], row["success"], v) for row, v in zip(rows, values, strict=True) if v is not None]
    groups, success, scores = map(np.array, zip(*scored, strict=True))
    members = [np.flatnonzero(groups == name) for name in np.unique(groups)]
    dice = np.random.default_rng(0)
    draws = (
        np.concatenate([members[at] for at in dice.integers(0, len(members), len(members))])
        for _ in range(500)
    )
    low, high = np.percentile([roc_auc_score(success[at], scores[at]) for at in draws], (2.5, 97.5))
    return f"{roc_auc_score(success, scores):.2f} ({low:.2f} to {high:.2f}), n={len(scored)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    rows = read(parser.parse_args().data / "agent" / "tau_airline.jsonl")
    unlabelled = [{key: row[key] for key in ("id", "messages", "expected_tool_calls")} for row in rows]
    result = evaluate_conversations(unlabelled, METRICS)
    for name in METRICS:
        print(name, auroc(rows, [each.cases[-1].scores[name].value for each in result.conversations]))


if __name__ == "__main__":
    main()
