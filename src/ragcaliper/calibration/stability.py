"""Whether the judge says the same when it is asked again."""

from itertools import combinations
from typing import Any

import numpy as np

from ragcaliper.blocking import blocking
from ragcaliper.calibration.bench import Bench, some_of
from ragcaliper.calibration.checks import FEWEST, Check, opened
from ragcaliper.review.sources import Source, run_from, within
from ragcaliper.stats.intervals import Floats

MOST_NOISE, MOST_REPEATS = 0.05, 20


async def acheck_stability(
    source: Source = "latest",
    *,
    metric: str = "groundedness",
    size: int = 100,
    repeats: int = 5,
    progress: bool = True,
    **settings: Any,
) -> Check:
    """Judge `size` samples of a run or a file `repeats` times, past the cache.

    It warns when two judgments of one sample differ in their verdict, or in their score, by over 5%.
    """
    within("--repeats", repeats, 2, MOST_REPEATS)
    with opened(settings) as (store, loaded):
        run = run_from(source, store, loaded)
        check = Check(kind="stability", source=run.info.title, metric=metric)
        bench, samples = Bench(check, loaded, progress), some_of(run.samples, size)
        scores = await bench.repeatedly(samples, repeats)
        usable = np.flatnonzero((~np.isnan(scores)).sum(axis=1) > 1)
        scores = scores[usable]
        flips = _mean_gap(bench.passes(scores))
        figures = check.add_rate("flips", flips), check.add_rate("score_noise", _mean_gap(scores))
        complete = scores[~np.isnan(scores).any(axis=1)]
        check.add("range_of_means", np.ptp(complete.mean(axis=0)) if len(complete) else None, len(complete))
        unsteady = (at for at in np.argsort(-flips) if flips[at])
        check.cases = [{"id": samples[usable[at]].id, "flips": flips[at]} for at in unsteady]
        if len(usable) >= FEWEST and (noise := max(each.value or 0 for each in figures)) > MOST_NOISE:
            check.warn(
                f"The judge is unstable: two judgments differ by {noise:.1%}. Try a jury.",
                f"评审不稳定：两次评判相差 {noise:.1%}。可尝试多模型投票。",
            )
        return check.keep(store)


check_stability = blocking(acheck_stability)


def _mean_gap(scores: Floats) -> Floats:
    """For each row, how far apart two of its values lie on average."""
    first, second = np.array(list(combinations(range(scores.shape[1]), 2))).T
    return np.asarray(np.nanmean(np.abs(scores[:, first] - scores[:, second]), axis=1))
