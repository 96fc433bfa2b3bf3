"""Whether the judge's scores go with what users say of the answers."""

import math
from typing import Any

import numpy as np
import polars as pl

from ragcaliper.calibration.checks import FEWEST, Check, opened
from ragcaliper.calibration.labels import default_metrics, table_of
from ragcaliper.review.columns import rating, texts
from ragcaliper.review.scores import Scores
from ragcaliper.review.sources import Source, run_from
from ragcaliper.stats.intervals import Interval

LEAST_CORRELATION = 0.4
_COLUMNS = ("satisfaction", "feedback", "rating", "thumbs", "csat", "满意度")


def check_satisfaction(
    source: Source = "latest", *, metric: str | None = None, column: str | None = None, **settings: Any
) -> Check:
    """Spearman's correlation of a run's scores with a column of users' ratings or thumbs."""
    with opened(settings) as (store, loaded):
        run = run_from(source, store, loaded)
        scores, table = Scores(run, [metric] if metric else default_metrics()), table_of(run)
        column, rated = table.require(*([column] if column else _COLUMNS)), []
        for at, text in enumerate(texts(table, column)):
            try:
                rated.append(rating(text))
            except ValueError as error:
                raise table.error(at, column, str(error)) from None
        pairs = pl.DataFrame({"judge": scores.values, "user": np.array(rated, float)}).drop_nans()
        check = Check(kind="satisfaction", source=run.info.title, metric=scores.metric, ruler=scores.ruler)
        value = check.add("correlation", _spearman(pairs), pairs.height).value
        if value is not None and pairs.height >= FEWEST and value < LEAST_CORRELATION:
            check.warn(
                f"{scores.metric} says little of users' satisfaction: the correlation is {value:.2f}.",
                f"{scores.metric} 与用户满意度的相关系数只有 {value:.2f}，难以反映用户感受。",
            )
        return check.keep(store)


def _spearman(pairs: pl.DataFrame) -> Interval | None:
    """With Bonett and Wright's interval."""
    if pairs.height < 4 or min(column.n_unique() for column in pairs) < 2:
        return None
    value = float(pairs.select(pl.corr("judge", "user", method="spearman")).item())
    centre = math.atanh(np.clip(value, -0.999999, 0.999999))
    margin = 1.96 * math.sqrt((1 + value**2 / 2) / (pairs.height - 3))
    return Interval(value, math.tanh(centre - margin), math.tanh(centre + margin))
