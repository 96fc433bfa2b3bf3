"""Fits the curves that turn an adapter's logits into probabilities, on groups that it was not trained on.

python -m training.calibrate DATA english WORK/round-4.safetensors
"""

import argparse
import json
import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from random import Random

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, f1_score, roc_auc_score

from ragcaliper.judges.local.grounding.heads import Calibration, Logits, load_heads, pooled, signals
from ragcaliper.judges.local.grounding.shipped import ADAPTERS
from ragcaliper.judges.local.models import shared_models
from ragcaliper.settings.local import LocalSettings
from training.items import Item, drawn, items_of
from training.plans import PLANS

Reading = tuple[Item, Logits]
_LABELLED = ("ragtruth", "citecheck", "wice")
_ANSWERS = (*_LABELLED, "written", "twins_zh", "twins_cross", "made_cross")
"""The sources that hold whole answers, both faithful and not. Outside English there are few."""
_SIGNALS = ("support", "missing_count", "foreign")
"""Trained on paraphrases and minimal edits, the model heeds missing words less than real answers merit."""
_WRITTEN = 0.3
"""The weight of the written answers, which are hard on purpose, beside those that people labelled."""


def readings(data: Path, name: str, adapter: Path) -> list[Reading]:
    """Read by the same quantised graph that users run."""
    model, rounds = PLANS[name]
    models = shared_models(LocalSettings(nli_model=model))
    nli, heads = models.adapted(adapter), load_heads(adapter)
    dice = Random(0)
    # The last round is a short one, with too few answers to fit on.
    items = items_of(models, drawn(data, "dev", replace(rounds[-2], twins=(0, 0.3)), dice, 0.2), dice)
    return [(item, heads.read(nli, item.pair)) for item in items]


def weakest(found: Sequence[Reading], calibration: Calibration) -> list[Reading]:
    """The weakest statement of each answer."""
    by_answer = defaultdict(list)
    for item, logits in found:
        by_answer[id(item.example)].append((item, logits))
    return [min(each, key=lambda one: _probability(calibration, *one)) for each in by_answer.values()]


def fit(found: Sequence[Reading]) -> Calibration:
    calibration = Calibration({"support": 1}, (0, 0), 0)
    for _ in range(3):  # New weights can make another statement the weakest.
        weights = _of_answers(weakest(found, calibration))
        novelty = min(weights.pop("novelty"), 0)  # Straying from the passages is never a merit.
        calibration = replace(calibration, statement=weights, novelty=novelty)
    flagged = [(i, logits) for i, logits in found if i.faults and _probability(calibration, i, logits) < 0.5]
    lesser = [
        (pooled(logits.faults[rows]), not any(np.array(item.faults)[rows]))
        for item, logits in flagged
        for rows in sorted(item.clauses, key=lambda rows: pooled(logits.faults[rows]))[:-1]
    ]
    natural = [(item, logits) for item, logits in flagged if item.example.source.startswith(_ANSWERS)]
    truth = np.concatenate([item.faults or [] for item, _ in natural])
    faults = np.concatenate([logits.faults for _, logits in natural])
    limit = max(np.arange(-3, 2, 0.25), key=lambda limit: f1_score(truth, faults > limit))
    values, labels = np.array(lesser).T
    curve = LogisticRegression(C=100).fit(values[:, None], labels)
    clause = round(float(curve.coef_[0, 0]), 3), round(float(curve.intercept_[0]), 3)
    return replace(calibration, clause=clause, fault=float(limit))


def _of_answers(found: Sequence[Reading]) -> dict[str, float]:
    """Whole answers are what is flagged, so fitting to them allows for their many statements."""
    found = [(item, logits) for item, logits in found if item.example.source.startswith(_ANSWERS)]
    sources = [item.example.source for item, _ in found]
    weights = np.array(
        [sources.count(s) ** -0.5 * (1 if s.startswith(_LABELLED) else _WRITTEN) for s in sources]
    )
    table = [[*map(signals(item.pair, logits).get, _SIGNALS), item.novelty] for item, logits in found]
    labels = [item.example.faithful for item, _ in found]
    model = LogisticRegression(C=3).fit(table, labels, weights / weights.mean())
    values = np.append(model.coef_[0], model.intercept_).round(3).tolist()
    return dict(zip((*_SIGNALS, "novelty", "bias"), values, strict=True))


def _probability(calibration: Calibration, item: Item, logits: Logits) -> float:
    return calibration.probability(item.pair, logits)


def report(found: Sequence[Reading], calibration: Calibration) -> None:
    by_source = defaultdict(list)
    for item, logits in weakest(found, calibration):
        probability = calibration.of_text(_probability(calibration, item, logits), item.novelty)
        by_source[item.example.source].append((item.example.faithful, probability))
    for source, scored in sorted(by_source.items()):
        faithful, scores = np.array(scored).T
        if 0 < faithful.mean() < 1:
            area, accuracy = roc_auc_score(faithful, scores), balanced_accuracy_score(faithful, scores >= 0.5)
            print(f"{source:22} {len(scores):4} answers  AUROC {area:.3f}  balanced accuracy {accuracy:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model", choices=PLANS)
    parser.add_argument("adapter", type=Path)
    options = parser.parse_args()
    found = readings(options.data, options.model, options.adapter)
    calibration = fit(found)
    report(found, calibration)
    shipped = Path(shutil.copyfile(options.adapter, ADAPTERS[PLANS[options.model][0]]))
    shipped.with_suffix(".json").write_text(json.dumps(asdict(calibration)) + "\n")


if __name__ == "__main__":
    main()
