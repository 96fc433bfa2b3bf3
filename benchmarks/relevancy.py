"""Does the local judge's relevancy tell a question's own answer from other answers?

python -m benchmarks.relevancy DATA [--fit]

The hard test sets the sentence that answers a question against one that answers another question on the same
paragraph. The easy one sets real answers against answers to unrelated questions, and shows the calibration.
`--fit` refits the weights, on other documents than those reported on.
"""

import argparse
import random
import re
from pathlib import Path

import numpy as np

from benchmarks.fitting import fit, on_all_cores, read
from ragcaliper.judges.local.likeness import share
from ragcaliper.judges.local.models import shared_models
from ragcaliper.judges.local.relevance import assess, describe
from ragcaliper.settings.local import LocalSettings
from ragcaliper.stats.intervals import mean_interval
from ragcaliper.text import sentences, statements, terms

CORPORA = ("xquad_en", "xquad_zh", "cmrc2018")
ANSWERS = ("faithfulness/ragtruth_qa", "correctness/evouna_tq", "correctness/halluqa_gpt4_labels")
WRITTEN = Path(__file__).parents[1] / "training" / "written"
MODELS = shared_models(LocalSettings())


def contests(paragraphs: list[dict]) -> list[dict]:
    """Each question with its sentence and a rival. One whose answer is in several sentences is left out."""
    rng, found = random.Random(0), []
    for paragraph in paragraphs:
        parts = [sentence.text for sentence in sentences(paragraph["text"])]
        holders = [(each, [s for s in parts if each["answers"][0] in s]) for each in paragraph["questions"]]
        located = [(each, holding[0]) for each, holding in holders if len(holding) == 1]
        for each, own in located:
            if rivals := sorted({sentence for _, sentence in located} - {own}):
                found.append(each | {"answer": own, "rival": rng.choice(rivals), "group": paragraph["group"]})
    return found


def with_strangers(rows: list[dict]) -> list[dict]:
    """Each row that states something, with the answer to a question from another document."""
    rng, rows = random.Random(0), [row for row in rows if statements(row["answer"])]
    return [
        row | {"stranger": rng.choice([other for other in rows if other["group"] != row["group"]])["answer"]}
        for row in rows
    ]


def real_answers(data: Path, split: str, most: int) -> dict[str, list[dict]]:
    sets = {Path(name).name: read(data / f"{name}.jsonl", split, most) for name in ANSWERS}
    for name in CORPORA:
        rows = contests(read(data / "corpus" / f"{name}.jsonl", split))
        rows = random.Random(0).sample(rows, min(most, len(rows)))
        sets[f"{name}, short answers"] = [row | {"answer": row["answers"][0], "rival": None} for row in rows]
    return {name: with_strangers(rows) for name, rows in sets.items()}


def examples_to_fit(data: Path) -> list[dict]:
    english, chinese, cmrc = (contests(read(data / "corpus" / f"{name}.jsonl", "fit")) for name in CORPORA)
    translated = {row["id"]: row["question"] for row in chinese}
    crossed = [row | {"question": translated[row["id"]]} for row in english[::4] if row["id"] in translated]
    rows = [row for some in (english, chinese[::2], cmrc[:350], crossed) for row in with_strangers(some)]
    for language in ("en", "zh", "cross"):
        written = [row for path in sorted(WRITTEN.glob(f"{language}-*.jsonl")) for row in read(path)]
        written = [row | {"answer": re.sub("[⟦⟧⟪⟫]", "", row["answer"])} for row in written]
        # These are the closest to a help desk's answers, and the only ones to questions of yes or no.
        rows += with_strangers(
            [row for row in written if row["kind"] in ("paraphrase", "terse", "yes-no", "rule")][:300]
        )
    return rows + [row for some in real_answers(data, "fit", 120).values() for row in some]


def refit(data: Path) -> None:
    def described(question: str, answer: str | None) -> tuple[str, dict]:
        return describe(MODELS, question, answer) if answer and statements(answer) else ("", {})

    rows = examples_to_fit(data)
    own, strangers, rivals = (
        on_all_cores(described, [(row["question"], row.get(column)) for row in rows])
        for column in ("answer", "stranger", "rival")
    )
    # A phrase gives little to go on, and most that an application returns are to the point.
    for model, benefit_of_doubt in (("relevance", 1.5), ("relevance of a phrase", 3)):
        examples = [(features, 1, benefit_of_doubt) for name, features in own if name == model]
        examples += [(features, 0, 1) for name, features in strangers if name == model]
        examples += [(features, 0, 0.25) for name, features in rivals if name == model]
        for (name, better), (other_name, worse) in zip(own, rivals, strict=True):
            if name == other_name == model:
                examples.append(({key: better[key] - worse[key] for key in better} | {"bias": 0}, 1, 6))
        fit(model, examples)


def scores(rows: list[dict], column: str) -> np.ndarray:
    found = on_all_cores(assess, [(MODELS, row["question"], row[column]) for row in rows])
    return np.array([each.score for each in found])


def overlaps(rows: list[dict], column: str) -> np.ndarray:
    return np.array([share(set(terms(row["question"])), set(terms(row[column]))) for row in rows])


def report(data: Path) -> None:
    print("Own sentence preferred; a tie counts half")
    for name in CORPORA:
        rows = contests(read(data / "corpus" / f"{name}.jsonl", "test"))
        ours, plain = ((np.sign(by(rows, "answer") - by(rows, "rival")) + 1) / 2 for by in (scores, overlaps))
        mean = mean_interval(ours, bounds=(0, 1), clusters=np.array([row["group"] for row in rows]))
        print(
            f"  {name:10} {len(rows):4} questions  {mean.mean:.1%} ({mean.low:.1%} to {mean.high:.1%})"
            f"  word overlap {plain.mean():.1%}"
        )
    print("Mean relevancy, and the share at 0.5 or more")
    for name, rows in real_answers(data, "test", 100).items():
        own, other = scores(rows, "answer"), scores(rows, "stranger")
        print(
            f"  {name:26} own answer {own.mean():.2f} {np.mean(own >= 0.5):4.0%}"
            f"  unrelated {other.mean():.2f} {np.mean(other >= 0.5):4.0%}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    (refit if arguments.fit else report)(arguments.data)
