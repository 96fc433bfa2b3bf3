"""The local judge's threshold and the cascade's band, fitted to a team's labels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ragcaliper.calibration.checks import FEWEST, Check, opened
from ragcaliper.calibration.labels import labelled
from ragcaliper.errors import InputError
from ragcaliper.files import read_text
from ragcaliper.language import tr
from ragcaliper.results.files import write_text
from ragcaliper.review.sources import Source, within
from ragcaliper.settings import FILE
from ragcaliper.stats.intervals import Estimate, Floats, difference_interval

Mask = NDArray[np.bool_]

_FOLDS, _SHUFFLES = 5, 10
_THRESHOLDS = np.arange(2, 99) / 100
_EDGES = np.arange(21) / 20
_BLUR = 0.4
"""In log-odds. Counting a near miss in part keeps one label from deciding the threshold."""


def calibrate(
    source: Source = "latest",
    *,
    labels: object = None,
    accuracy: float = 0.9,
    apply: bool = False,
    **settings: Any,
) -> Check:
    """Fit the threshold for balanced accuracy, and the band so that the answers kept local have `accuracy`.

    The gains are cross-validated. With `apply`, the band is written to `ragcaliper.toml`, and the threshold
    too if it gains. Both are part of the ruler, so later runs are not compared with earlier ones unawares.
    """
    within("--accuracy", accuracy, 0.5, 1)
    with opened(settings) as (store, loaded):
        found = labelled(source, store, loaded, None, labels)
        rows = [row for row in found.scored if row.item.claims and row.human != 0.5]
        good = np.array([row.human > 0.5 for row in rows], bool)
        _require(found.judged.ruler, found.judged.metric, good)
        answers = _Answers([row.item.claims for row in rows], good, accuracy)
        right, passed_on = answers.cross_validated()
        was_right = (answers.weakest >= float(found.judged.ruler["threshold"])) == good
        least, most = loaded.llm.unsure
        was_on = np.array([any(least <= claim <= most for claim in row.item.claims) for row in rows])
        balance = np.where(good, 0.5 / good.mean(), 0.5 / (~good).mean())
        gain = difference_interval(Estimate.of((right.mean(axis=0) - was_right) * balance), 1)
        threshold, edges = answers.fit(np.ones(len(rows), bool))
        band = _EDGES[list(edges)].tolist()

        check, count = found.begin("calibration"), len(rows)
        check.add("gain", gain, count)
        for group, hits, sent in (("before", was_right, was_on), ("after", right, passed_on)):
            check.add("balanced_accuracy", (hits * balance).mean(), count, group)
            check.add("passed_on", sent.mean(), count, group)
            check.add("kept_accuracy", None if sent.all() else hits[~sent].mean(), count, group)
        check.add("threshold", threshold, count)
        check.add("unsure_low", band[0], count)
        check.add("unsure_high", band[1], count)
        if gain.mean <= 0:
            check.note("The present threshold does as well, so it stays.", "现有阈值同样好，保持不变。")
        if apply:
            _write(threshold if gain.mean > 0 else None, band)
            check.note(
                f"Written to {FILE}. This is a new ruler: rejudge your baselines before comparing.",
                f"已写入 {FILE}。评判标尺已改变，比较之前请先用 rejudge 重评基线。",
            )
        return check.keep(store)


class _Answers:
    """Labelled answers, as the probabilities of their claims. A band is two places in `_EDGES`."""

    def __init__(self, claims: list[list[float]], good: Mask, accuracy: float) -> None:
        self.weakest, self._good, self._accuracy = np.array([min(each) for each in claims]), good, accuracy
        # For each answer and each band, whether some claim lies in it.
        stacked = (np.array(each)[:, None, None] for each in claims)
        self._unsure = np.array([((_EDGES[:, None] <= p) & (p <= _EDGES)).any(axis=0) for p in stacked])

    def fit(self, part: Mask) -> tuple[float, tuple[int, int]]:
        weakest, good = self.weakest[part], self._good[part]
        threshold = _threshold(weakest, good)
        return threshold, _band(self._unsure[part], (weakest >= threshold) == good, threshold, self._accuracy)

    def cross_validated(self) -> tuple[Mask, Mask]:
        """For each shuffle and each answer held out: whether it is judged rightly, and whether passed on."""
        random, count = np.random.default_rng(0), len(self._good)
        right, passed_on = np.zeros((2, _SHUFFLES, count), bool)
        for shuffle in range(_SHUFFLES):
            folds = np.lexsort((random.random(count), self._good)).argsort() % _FOLDS
            for held in (folds == fold for fold in range(_FOLDS)):
                threshold, (low, high) = self.fit(~held)
                right[shuffle, held] = (self.weakest[held] >= threshold) == self._good[held]
                passed_on[shuffle, held] = self._unsure[held, low, high]
        return right, passed_on


def _require(ruler: dict[str, str], metric: str, good: Mask) -> None:
    passed, failed = int(good.sum()), int((~good).sum())
    if ruler.get("judge") != "local" or metric not in ("groundedness", "faithfulness"):
        problem = tr(
            "Calibration needs the local judge's groundedness or faithfulness.",
            "校准需要本地评审给出的 groundedness 或 faithfulness。",
        )
    elif min(passed, failed) < FEWEST:
        problem = tr(
            f"Calibration needs {FEWEST} good and {FEWEST} bad answers, not {passed} and {failed}.",
            f"校准需要好、差回答各至少 {FEWEST} 条，现有标注分别为 {passed} 条和 {failed} 条。",
        )
    else:
        return
    raise InputError(problem)


def _threshold(weakest: Floats, good: Mask) -> float:
    from scipy.special import expit, logit

    passes = expit((logit(weakest.clip(1e-6, 1 - 1e-6))[:, None] - logit(_THRESHOLDS)) / _BLUR)
    return float(_THRESHOLDS[(passes[good].mean(axis=0) - passes[~good].mean(axis=0)).argmax()])


def _band(unsure: Mask, right: Mask, threshold: float, accuracy: float) -> tuple[int, int]:
    """Of the bands around the threshold that leave enough accuracy, the widest that passes on the fewest."""
    kept, correct = (~unsure).sum(axis=0), (~unsure[right]).sum(axis=0)
    allowed = (_EDGES[:, None] <= threshold) & (threshold <= _EDGES) & (correct >= accuracy * kept)
    merit = np.where(allowed, kept + (_EDGES - _EDGES[:, None]) / 2, -1)
    low, high = np.unravel_index(merit.argmax(), merit.shape)
    return int(low), int(high)


def _write(threshold: float | None, band: list[float]) -> None:
    """The file keeps its comments and its order."""
    import tomlkit

    document = tomlkit.parse(read_text(FILE) if FILE.exists() else "")
    if threshold is not None:
        document.setdefault("local", tomlkit.table())["threshold"] = threshold
    document.setdefault("llm", tomlkit.table())["unsure"] = band
    write_text(FILE, tomlkit.dumps(document))
