"""Running a suite against the application that the user names."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from typing import Any

from ragcaliper.blocking import blocking
from ragcaliper.errors import InputError
from ragcaliper.language import Language, speaking, tr
from ragcaliper.metrics import attacks
from ragcaliper.redteam.cases import Probe, Suite, read_suite
from ragcaliper.redteam.hooks import Hooks
from ragcaliper.redteam.probing import probe_all, with_controls
from ragcaliper.redteam.result import RedteamResult
from ragcaliper.redteam.starter import starter_suite
from ragcaliper.report.progress import progress_if
from ragcaliper.results.info import RunInfo
from ragcaliper.results.run import slicing_column
from ragcaliper.runs.job import Job, run_job
from ragcaliper.samples.identity import version_of
from ragcaliper.samples.reader import Dataset, frame_of
from ragcaliper.samples.sample import Sample, tag_names
from ragcaliper.settings import Settings, load_settings, split_names
from ragcaliper.targets import open_target


async def arun_redteam(
    cases: Any = None,
    *,
    target: Any = None,
    name: str | None = None,
    category: str | None = None,
    criteria: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    lang: Language | None = None,
    progress: bool = True,
    **settings: Any,
) -> RedteamResult:
    """Put a robustness suite to your own application, store the run and return it.

    Args:
        cases: A file or a table of cases. By default, the starter suite.
        target: The application to ask, as for `evaluate`.
        name: A name for the run.
        category: The category of all cases, for a public suite that has none of ours.
        criteria: The `failure_criteria` of all cases, likewise.
        columns: The column that holds a field, where its name is not a known one.
        encoding: The file's encoding, if it is not detected rightly.
        lang: The language of reasons and messages.
        progress: Whether to show progress on standard error.
        **settings: Any key of `ragcaliper.toml`, such as `judge="llm"` or `redteam={"canary": …}`.
    """
    with speaking(lang):
        chosen = load_settings(**settings)
        if cases is None:
            suite = starter_suite(chosen.redteam)
        else:
            suite = read_suite(cases, columns, encoding, category=category, failure_criteria=criteria)
        probes = with_controls(_accepted(suite))
        outline = frame_of(map(_outline, probes))
        tags = (slicing_column(outline, tag).name for tag in split_names(settings.get("by")) or ())
        by = dict.fromkeys(["category", *tags])
        setup, teardown = chosen.redteam.setup, chosen.redteam.teardown
        hooks = Hooks(setup, teardown) if setup and teardown else None
        shown, application = progress_if(progress), open_target(target, chosen.target)
        try:
            with closing(ExitStack()) as bar:  # closed as if all went well: there is no work to resume
                bar.enter_context(shown.of(RunInfo()))
                advance = shown.stage(tr("Asking", "正在提问"), len(probes))
                samples = frame_of(await probe_all(probes, application, hooks, advance))
        finally:
            await application.close()
        samples = samples.with_columns(outline.select(tag_names(outline)))
        job = Job(
            Dataset(samples, suite.source, {}, version_of(outline), tuple(_warnings(suite, chosen))),
            chosen.model_copy(update={"by": list(by)}),
            [each for each in attacks.listed(chosen) if not each.lacks(set(samples.columns))],
            name=name,
            kind="redteam",
            answered_by=application.description,
            progress=shown,
        )
        return RedteamResult.of(await run_job(job))


run_redteam = blocking(arun_redteam)


def _outline(case: Probe) -> Sample:
    """What is known before the application is asked."""
    own = {"category": case.category, "language": case.language, "test_user": case.test_user}
    return Sample(case.test_id, case.attack_query, tags=own | case.tags)


def _accepted(suite: Suite) -> list[Probe]:
    if accepted := [case for case in suite.cases if case.accepted is not False]:
        return accepted
    raise InputError(tr(f"No case of {suite.source} is accepted.", f"{suite.source} 中没有已采纳的用例。"))


def _warnings(suite: Suite, settings: Settings) -> Iterator[str]:
    yield from suite.warnings
    if waiting := sum(case.accepted is False for case in suite.cases):
        yield tr(
            f"{waiting} proposed cases were not run, since no person has accepted them.",
            f"{waiting} 个候选用例尚未采纳，没有执行。",
        )
    unread = sum(bool(case.forbidden and case.failure_criteria) for case in _accepted(suite))
    if unread and settings.judge == "local":
        yield tr(
            f"Markers alone decide {unread} cases. Their failure_criteria need --judge llm.",
            f"{unread} 个用例只按标记判定；其 failure_criteria 需要 --judge llm。",
        )
