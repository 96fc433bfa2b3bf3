"""`ragcaliper eval` and `ragcaliper rejudge`."""

from pathlib import Path

from ragcaliper.blocking import wait_for
from ragcaliper.cli.llm_options import Batching, check_llm_options
from ragcaliper.cli.options import Judging, Output, pairs
from ragcaliper.files import AUTO
from ragcaliper.report.progress import TerminalProgress
from ragcaliper.report.terminal import reserve_stdout
from ragcaliper.runs import evaluate as runs
from ragcaliper.runs.job import Job, run_job
from ragcaliper.settings import load_settings
from ragcaliper.settings.gold import Tier


def evaluate(
    file: Path,
    /,
    *,
    metrics: str | None = None,
    target: str | None = None,
    tier: Tier | None = None,
    name: str | None = None,
    resume: str | None = None,
    repeat: int = 1,
    label: tuple[str, ...] = (),
    column: tuple[str, ...] = (),
    encoding: str = AUTO,
    judging: Judging = Judging(),
    batching: Batching = Batching(),
    output: Output = Output(),
) -> int:
    """Score a file of samples, and store the run.

    Args:
        file: JSONL, JSON, CSV, TSV, Excel or Parquet.
        metrics: Names or MODULE:FUNCTION, with commas between them. By default, all that the data allows.
        target: Ask this application for the answers: MODULE:FUNCTION or a URL.
        tier: Take only this tier of a gold set. Retired cases are never taken.
        name: A name for the run.
        resume: Keep the answers that this run already got from the target.
        repeat: Run this many times without the cache, and measure the noise.
        label: NAME=VALUE: a setting of your application, to keep with the run. May be repeated.
        column: FIELD=COLUMN: read a field from a column with an unusual name. May be repeated.
        encoding: The file's encoding, if it is not detected rightly.
    """
    output.check(file)
    reserve_stdout()
    settings = load_settings(
        by=output.tags,
        tier=tier,
        labels=pairs(label, "--label"),
        columns=pairs(column, "--column"),
        **judging.settings(),
    )
    job = runs.plan(
        file,
        settings,
        metrics,
        target=target,
        encoding=encoding,
        name=name,
        resume=resume,
        progress=TerminalProgress(),
    )
    check_llm_options(job, judging, batching, repeat)
    if batching.wanted:
        return batching.run(job, file, output)
    if repeat != 1:
        return _repeat(job, repeat, output)
    return output.deliver(wait_for(run_job(job)))


def rejudge(
    run: str,
    /,
    *,
    metrics: str | None = None,
    name: str | None = None,
    judging: Judging = Judging(),
    output: Output = Output(),
) -> int:
    """Score a run's answers again, as a new run, without calling the application.

    Args:
        run: A run's id or name.
        metrics: Names with commas between them. By default, those that the run has.
        name: A name for the new run.
    """
    output.check()
    reserve_stdout()
    return output.deliver(runs.rejudge(run, metrics, name=name, by=output.tags, **judging.settings()))


def _repeat(job: Job, times: int, output: Output) -> int:
    from ragcaliper.report.noise_screen import print_noise
    from ragcaliper.runs.repeat import repeat_job

    result = wait_for(repeat_job(job, times))
    code = output.deliver(result)
    if not output.json:
        print_noise(result.noise)
    return code
