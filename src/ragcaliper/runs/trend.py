"""Metrics across a project's runs, from their stored summaries."""

from collections.abc import Iterator, Sequence
from typing import Any

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.results.run import Run
from ragcaliper.results.trend import Point, Trend
from ragcaliper.runs.sheet import metric_among
from ragcaliper.settings import load_settings, split_names
from ragcaliper.store import Store


def trend(
    name: str | None = None, *, metrics: str | Sequence[str] | None = None, last: int = 30, **settings: Any
) -> Trend:
    """The project's `last` finished runs or, with `name`, those that have this name."""
    with Store(load_settings(**settings)) as store:
        found = [run for run in store.runs() if run.info.status == "finished"]
    runs = [run for run in found if name in (None, run.info.name)][:last][::-1]
    if not runs:
        named = "" if name is None else tr(f" named {name!r}", f"名为 {name!r} 且")
        raise InputError(
            tr(
                f"There is no finished run{named}. `ragcaliper runs` lists the runs.",
                f"没有{named}已完成的评测。可用 `ragcaliper runs` 查看列表。",
            )
        )
    return trend_of(runs, metrics)


def trend_of(runs: Sequence[Run], metrics: str | Sequence[str] | None = None) -> Trend:
    """The trend of finished runs, given oldest first."""
    known = list(dict.fromkeys(metric for run in reversed(runs) for metric in run.info.metrics))
    wanted = [metric_among(each, known) for each in split_names(metrics) or known]
    return Trend([run.info for run in runs], {metric: list(_points(runs, metric)) for metric in wanted})


def _points(runs: Sequence[Run], metric: str) -> Iterator[Point | None]:
    before = None
    for run in runs:
        info, summary = run.info, run.summary.metrics.get(metric)
        if summary is None or summary.mean is None:
            yield None
            continue
        before = before or info
        yield Point(
            **summary.model_dump(include={"mean", "low", "high", "scored", "failed"}),
            new_ruler=info.metrics[metric].ruler != before.metrics[metric].ruler,
            # Without a target the answers are part of the data, so its version changes with every run.
            new_data=bool(info.target and before.target) and info.data_version != before.data_version,
        )
        before = info
