"""Fits the curves that turn an adapter's logits into probabilities, on groups that it was not trained on.

python -m training.calibrate DATA ADAPTER --out FOLDER
"""

import argparse
import json
import shutil
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from random import Random

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, f1_score, roc_auc_score

from ragcaliper.judges.local.grounding.heads import Calibration, Logits, load_heads, logistic, pooled
from ragcaliper.judges.local.grounding.shipped import ADAPTER, CALIBRATION
from ragcaliper.judges.local.models import shared_models
from ragcaliper.settings.local import LocalSettings
from training.examples import Example
from training.items import Item, drawn, items_of

Reading = tuple[Item, Logits]
_ANSWERS = ("ragtruth", "citecheck", "wice", "written")
"""The sources that hold whole answers, both faithful and not."""


def readings(data: Path, adapter: Path) -> list[Reading]:
    """Read by the same quantised graph that users run."""
    models = shared_models(LocalSettings())
    nli, heads = models.adapted(adapter), load_heads(adapter)
    dice = Random(0)
    items = items_of(models, drawn(data, "dev", dice, 0.15, last=True), dice)
    return [(item, heads.read(nli, item.pair)) for item in items]


def weakest(found: Sequence[Reading]) -> list[tuple[Example, float]]:
    """Each answer with the logit of its weakest statement."""
    by_answer = defaultdict(list)
    for item, logits in found:
        by_answer[id(item.example)].append((item.example, logits.support))
    return [min(each, key=lambda one: one[1]) for each in by_answer.values()]


def fit(found: Sequence[Reading]) -> Calibration:
    # Whole answers are what is flagged, so the curve is fitted to them, and allows for their many statements.
    answers = [(example, logit) for example, logit in weakest(found) if example.source.startswith(_ANSWERS)]
    sizes = Counter(example.source for example, _ in answers)
    statement = _curve([(logit, each.faithful, sizes[each.source] ** -0.5) for each, logit in answers])
    flagged = [(i, logits) for i, logits in found if i.faults and logistic(logits.support, statement) < 0.5]
    lesser = [
        (pooled(logits.faults[rows]), not any(np.array(item.faults)[rows]), 1.0)
        for item, logits in flagged
        for rows in sorted(item.clauses, key=lambda rows: pooled(logits.faults[rows]))[:-1]
    ]
    natural = [(item, logits) for item, logits in flagged if item.example.source.startswith(_ANSWERS)]
    truth = np.concatenate([item.faults or [] for item, _ in natural])
    faults = np.concatenate([logits.faults for _, logits in natural])
    limit = max(np.arange(-3, 2, 0.25), key=lambda limit: f1_score(truth, faults > limit))
    return Calibration(statement, _curve(lesser), float(limit))


def _curve(points: Sequence[tuple[float, bool, float]]) -> tuple[float, float]:
    values, labels, weights = np.array(points).T
    model = LogisticRegression(C=100).fit(values[:, None], labels, weights / weights.mean())
    return round(float(model.coef_[0, 0]), 3), round(float(model.intercept_[0]), 3)


def report(found: Sequence[Reading], calibration: Calibration) -> None:
    by_source = defaultdict(list)
    for example, logit in weakest(found):
        by_source[example.source].append((example.faithful, logistic(logit, calibration.statement)))
    for source, scored in sorted(by_source.items()):
        faithful, scores = np.array(scored).T
        if 0 < faithful.mean() < 1:
            area, accuracy = roc_auc_score(faithful, scores), balanced_accuracy_score(faithful, scores >= 0.5)
            print(f"{source:22} {len(scores):4} answers  AUROC {area:.3f}  balanced accuracy {accuracy:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("adapter", type=Path)
    parser.add_argument("--out", type=Path, default=ADAPTER.parent, help="by default, into the package")
    options = parser.parse_args()
    found = readings(options.data, options.adapter)
    calibration = fit(found)
    report(found, calibration)
    (options.out / CALIBRATION.name).write_text(json.dumps(asdict(calibration)) + "\n")
    shutil.copyfile(options.adapter, options.out / ADAPTER.name)


if __name__ == "__main__":
    main()
