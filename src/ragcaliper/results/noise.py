"""How much of each metric's variance is noise, from repeated runs of the same samples."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel

from ragcaliper.results.run import Run
from ragcaliper.samples.sample import OUTPUT_FIELDS
from ragcaliper.stats.intervals import Floats
from ragcaliper.stats.noise import Components, variance_components

_JUDGED_OUTPUT = [name for name in OUTPUT_FIELDS if name not in ("latency", "target_error")]


class MetricNoise(BaseModel):
    means: list[float | None]
    """One for each run."""
    deviations: Components | None
    """None where under two questions were scored twice, or the judge changed between runs."""


class Noise(BaseModel):
    runs: list[str]
    rejudged: str | None
    """The run that judged the last run's answers a second time; None where no answer changed."""
    changed: int
    """How many samples did not get the same output every time."""
    failed: int
    """Scores missing from all these runs together."""
    metrics: dict[str, MetricNoise]


def changed_outputs(runs: Sequence[Run]) -> NDArray[np.bool_]:
    """For each sample, whether its output differs between any two of the runs."""
    hashes = np.array(
        [pl.concat(rows.hash_rows() for rows in run.scan_fields(*_JUDGED_OUTPUT)) for run in runs]
    )
    return np.asarray((hashes != hashes[0]).any(axis=0))


def measure_noise(runs: Sequence[Run], rejudged: Run | None) -> Noise:
    changed = changed_outputs(runs)
    every = [*runs, rejudged] if rejudged else runs
    metrics = {}
    for name in dict.fromkeys(name for run in runs for name in run.info.metrics):
        scores = np.column_stack([_values(run, name) for run in reversed(runs)])
        again = _values(rejudged or runs[-1], name)
        rulers = [run.info.metrics[name].ruler for run in every if np.isfinite(_values(run, name)).any()]
        comparable = all(ruler == rulers[0] for ruler in rulers)
        varied = changed | (name == "latency")  # the one output that differs even where the answer does not
        metrics[name] = MetricNoise(
            means=[each.mean if (each := run.summary.metrics.get(name)) else None for run in runs],
            deviations=variance_components(scores, again, varied) if comparable else None,
        )
    return Noise(
        runs=[run.info.id for run in runs],
        rejudged=rejudged.info.id if rejudged else None,
        changed=int(changed.sum()),
        failed=sum(run.summary.failed for run in every),
        metrics=metrics,
    )


def _values(run: Run, name: str) -> Floats:
    return run.values[name].to_numpy() if name in run.info.metrics else np.full(run.info.samples, np.nan)
