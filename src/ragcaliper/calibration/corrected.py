"""What people would have said of a whole run, from their labels on a random part of it."""

from typing import Any

import numpy as np

from ragcaliper.calibration.checks import Check, opened
from ragcaliper.calibration.labels import Labelled, labelled
from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.results.run import Run
from ragcaliper.review.sources import Source, within
from ragcaliper.settings import Settings
from ragcaliper.stats.intervals import Interval
from ragcaliper.stats.ppi import FEWEST_LABELS, corrected_mean
from ragcaliper.store import Store
from ragcaliper.store.review import Queues


def corrected_score(
    source: Source = "latest",
    *,
    metric: str | None = None,
    labels: object = None,
    random: bool = False,
    margin: float = 0.05,
    **settings: Any,
) -> Check:
    """The prediction-powered estimate (PPI++) of people's mean label over a run, beside the judge's figures.

    Args:
        source: A run, or a queue for whatever it was drawn from.
        metric: By default, the one that the labels' rubric names.
        labels: A column of the run, or a file of ids and labels, in place of the run's queues.
        random: Says that `labels` were drawn at random from the run. Otherwise they cannot be used.
        margin: The precision wanted, for which the further labels are counted.
        **settings: Any key of `ragcaliper.toml`.
    """
    within("--margin", margin, 0.001, 0.5)
    with opened(settings) as (store, loaded):
        return correct(labelled(source, store, loaded, metric, labels, random=random), margin).keep(store)


def corrected_if_labelled(run: Run, store: Store, settings: Settings) -> Check | None:
    """For showing beside a run's own scores."""
    try:
        return correct(labelled(run, store, settings)) if Queues(store).bodies() else None
    except InputError:
        return None


def correct(found: Labelled, margin: float = 0.05) -> Check:
    judged, rows = found.judged, [row for row in found.rows if row.weight]
    if len(rows) < FEWEST_LABELS or judged.mean is None or judged.passing is None:
        raise InputError(
            tr(
                f"A corrected score needs {FEWEST_LABELS} labels drawn at random, with some in every "
                f"stratum; {found.source} has {len(rows)}. If --labels were drawn so, add --random.",
                f"校正分数至少需要 {FEWEST_LABELS} 条随机抽取（且每层都有）的标注，{found.source} 只有 "
                f"{len(rows)} 条。如果 --labels 是随机抽取的，请加上 --random。",
            )
        )
    # Any prediction keeps the estimate valid, so an answer that the judge failed on gets the mean.
    predicted = np.array([judged.mean if row.item.score is None else row.item.score for row in rows])
    human, weights = np.array([(row.human, row.weight) for row in rows]).T
    helped = corrected_mean(human, predicted, judged.mean, judged.scores, weights)
    alone = corrected_mean(human, np.zeros(len(rows)), 0, judged.scores, weights)

    check = found.begin("corrected")
    check.failed = 0
    check.add("corrected", helped.interval, len(rows))
    check.add("labels_alone", alone.interval, len(rows))
    check.add("judge_passes", Interval(*judged.passing), judged.scores)
    check.add("judge_mean", judged.mean, judged.scores)
    check.add("labels_worth", min(alone.labels_for(helped.margin), judged.scores), len(rows))
    check.add("more_labels", max(helped.labels_for(margin) - len(rows), 0), len(rows), f"±{margin:g}")
    if picked := len(found.rows) - len(rows):
        check.note(
            f"Labels left out because they were not drawn at random: {picked:,}.",
            f"有 {picked:,} 条标注不是随机抽取的，未计入。",
        )
    return check
