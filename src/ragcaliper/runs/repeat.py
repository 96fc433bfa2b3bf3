"""The same evaluation several times, to tell noise from the differences between questions."""

from dataclasses import replace
from typing import Any

from ragcaliper.blocking import blocking
from ragcaliper.errors import InputError
from ragcaliper.language import Language, speaking, tr
from ragcaliper.report.progress import progress_if
from ragcaliper.results.noise import Noise, changed_outputs, measure_noise
from ragcaliper.runs.evaluate import Metrics, plan
from ragcaliper.runs.gathering import dataset_of
from ragcaliper.runs.job import Job, run_job
from ragcaliper.runs.result import Result
from ragcaliper.settings import load_settings

MOST_REPEATS = 100


class Repeated(Result):
    """The last of the repeated runs, with the `noise` measured over all of them."""

    def __init__(self, last: Result, noise: Noise) -> None:
        super().__init__(last.info, last.load, last.summary)
        self.noise = noise

    @property
    def failed(self) -> int:
        return self.noise.failed

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"repeat": self.noise.model_dump()}


async def arepeat(
    data: Any,
    times: int,
    metrics: Metrics = None,
    *,
    target: Any = None,
    name: str | None = None,
    encoding: str | None = None,
    lang: Language | None = None,
    progress: bool = True,
    **settings: Any,
) -> Repeated:
    """Evaluate `times` times without the cache, storing each run. The other arguments are `evaluate`'s."""
    with speaking(lang):
        shown = progress_if(progress)
        loaded = load_settings(**settings)
        job = plan(data, loaded, metrics, target=target, encoding=encoding, name=name, progress=shown)
        return await repeat_job(job, times)


repeat = blocking(arepeat)


async def repeat_job(job: Job, times: int) -> Repeated:
    """Where answers changed, the last ones are judged once more: that is what tells the judge's noise
    from the application's."""
    try:
        _check(job, times)
        job = replace(job, cache=False)
        runs: list[Result] = []
        for _ in range(times):
            runs.append(await run_job(replace(job, target=job.target and job.target.borrowed())))
            if runs[-1].failed and not any(each.scored for each in runs[-1].summary.metrics.values()):
                break  # the application or the judge is down, and one such run says so
    finally:
        if job.target:
            await job.target.close()
    last, rejudged = runs[-1], None
    if changed_outputs(runs).any():
        rejudged = await run_job(
            replace(job, dataset=dataset_of(last), target=None, name=None, origin=last.info)
        )
    return Repeated(last, measure_noise(runs, rejudged))


def _check(job: Job, times: int) -> None:
    if not 2 <= times <= MOST_REPEATS:
        raise InputError(
            tr(
                f"--repeat takes a number from 2 to {MOST_REPEATS}.",
                f"--repeat 的取值应在 2 到 {MOST_REPEATS} 之间。",
            )
        )
    if job.resume:
        raise InputError(
            tr(
                "--repeat asks every question afresh, so it cannot go with --resume.",
                "--repeat 每次都会重新提问，不能与 --resume 同时使用。",
            )
        )
