"""The local judge's `answer_correctness` against labels, beside word overlap.

python -m benchmarks.correctness DATA [--rows 600] [--split test] [--fit]

`--fit` refits the model of short answers, on the `fit` rows and on examples made by rule.
"""

import argparse
import asyncio
import random
from pathlib import Path

import numpy as np
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from benchmarks.fitting import fit, on_all_cores, read
from ragcaliper.judges.cache import Cache
from ragcaliper.judges.local import LocalJudge, asking, phrases
from ragcaliper.judges.local.likeness import share
from ragcaliper.judges.local.models import shared_models
from ragcaliper.metrics.correctness import answer_correctness
from ragcaliper.metrics.inquiry import Inquiry
from ragcaliper.samples.sample import Sample
from ragcaliper.settings.local import LocalSettings
from ragcaliper.text import sentences, statements, terms

DENIALS = {
    "en": ("It is not {right}.", "It was {wrong}, not {right}.", "The answer isn't {right}, but {wrong}."),
    "zh": ("不是{right}。", "是{wrong}，而不是{right}。", "答案并非{right}，而是{wrong}。"),
}


def labelled(data: Path, name: str, split: str, most: int) -> list[dict]:
    rows = read(data / "correctness" / f"{name}.jsonl", split, most)
    return [row | {"references": row.get("ground_truths") or row["ground_truth"].split("/")} for row in rows]


def made_by_rule(paragraphs: list[dict]) -> list[dict]:
    """A question's own sentence is right. With its answer swapped or denied, it is wrong."""
    rng, rows = random.Random(0), []
    for paragraph in paragraphs:
        each = rng.choice(paragraph["questions"])
        right = each["answers"][0]
        others = [other["answers"][0] for other in paragraph["questions"] if right not in other["answers"][0]]
        own = next((part.text for part in sentences(paragraph["text"]) if right in part.text), None)
        if own and others:
            wrong = rng.choice(others)
            denial = rng.choice(DENIALS[paragraph["lang"]]).format(right=right, wrong=wrong)
            answers = {own: 1, own.replace(right, wrong): 0, denial: 0}
            shared = {"question": each["question"], "references": [right]}
            rows += [shared | {"answer": answer, "human": label} for answer, label in answers.items()]
    return rows


def refit(data: Path) -> None:
    models = shared_models(LocalSettings())

    def described(row: dict) -> tuple | None:
        question, said = row["question"], statements(row["answer"])
        short = [each for each in row["references"] if each.strip() and asking.is_phrase(each, question)]
        if not said or not short:
            return None
        at, statement = phrases.nearest(models, short, said, question)
        # Wrong answers are the rarer ones here, and the costlier to miss.
        return phrases.describe(models, short[at], statement, said, question), row["human"], 2 - row["human"]

    rows = labelled(data, "evouna_nq", "fit", 1500) + labelled(data, "evouna_tq", "fit", 900)
    for name, most in (("xquad_en", 60), ("xquad_zh", 60), ("cmrc2018", 120)):
        rows += made_by_rule(read(data / "corpus" / f"{name}.jsonl", "fit", most))
    fit("short answer", list(filter(None, on_all_cores(described, [(row,) for row in rows]))))


async def correctness(rows: list[dict], column: str) -> np.ndarray:
    judge = LocalJudge(LocalSettings(), Cache())
    samples = [
        Sample(question=row["question"], answer=row[column], reference=row["references"]) for row in rows
    ]
    found = await asyncio.gather(
        *(answer_correctness.measure(Inquiry(s, judge, judge.embedder)) for s in samples)
    )
    return np.array([score.value for score in found], float)


def overlap(rows: list[dict], column: str) -> np.ndarray:
    """The share of a reference's words that the answer has."""
    return np.array(
        [max(share(set(terms(each)), set(terms(row[column]))) for each in row["references"]) for row in rows]
    )


def with_interval(statistic, truth: np.ndarray, values: np.ndarray, rows: list[dict]) -> str:
    """A 95% interval from resampling the questions."""
    groups = np.array([row["group"] for row in rows])
    members, rng = [np.flatnonzero(groups == group) for group in np.unique(groups)], np.random.default_rng(0)
    draws = (
        np.concatenate([members[at] for at in rng.integers(len(members), size=len(members))])
        for _ in range(300)
    )
    low, high = np.percentile([statistic(truth[draw], values[draw]) for draw in draws], [2.5, 97.5])
    return f"{statistic(truth, values):.3f} ({low:.3f} to {high:.3f})"


def pearson(first: np.ndarray, second: np.ndarray) -> float:
    return np.corrcoef(first, second)[0, 1]


def report_labels(data: Path, name: str, split: str, most: int) -> None:
    rows = labelled(data, name, split, most)
    values = asyncio.run(correctness(rows, "answer"))
    scored = ~np.isnan(values)
    rows, values = [row for row, kept in zip(rows, scored, strict=True) if kept], values[scored]
    truth = np.array([row["human"] for row in rows])
    print(
        f"{name}: {len(rows)} rows, {np.sum(~scored)} skipped, "
        f"AUROC {with_interval(roc_auc_score, truth, values, rows)}, "
        f"word overlap {roc_auc_score(truth, overlap(rows, 'answer')):.3f}, "
        f"balanced accuracy at 0.5 {balanced_accuracy_score(truth, values >= 0.5):.3f}",
        flush=True,
    )


def report_preferences(data: Path) -> None:
    rows = [
        row | {"references": [row["ground_truth"]]} for row in read(data / "preference" / "ragchecker.jsonl")
    ]
    first, second = (asyncio.run(correctness(rows, column)) for column in ("answer_a", "answer_b"))
    votes = np.array([np.mean(row["votes"]["overall"]) for row in rows])
    plain = overlap(rows, "answer_b") - overlap(rows, "answer_a")
    peer = np.array([np.diff(row["peer"]["ragchecker_overall"])[0] for row in rows])
    for splits in (("fit", "test"), ("test",)):
        at = [number for number, row in enumerate(rows) if row["split"] in splits]
        ours = with_interval(pearson, votes[at], (second - first)[at], [rows[number] for number in at])
        print(
            f"ragchecker, {' and '.join(splits)}: {len(at)} pairs, Pearson {ours}, word overlap "
            f"{pearson(votes[at], plain[at]):.3f}, RAGChecker {pearson(votes[at], peer[at]):.3f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=600, help="a seeded sample of each labelled set")
    parser.add_argument("--split", choices=("fit", "test"), default="test")
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    if arguments.fit:
        refit(arguments.data)
    else:
        for name in ("evouna_nq", "evouna_tq", "halluqa_gpt4_labels"):
            report_labels(arguments.data, name, arguments.split, arguments.rows)
        report_preferences(arguments.data)
