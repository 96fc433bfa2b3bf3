"""`ragcaliper runs` and `ragcaliper show`."""

from dataclasses import asdict
from pathlib import Path

from cyclopts import App
from cyclopts.types import PositiveInt

from ragcaliper.cli.options import Json, Output, announce
from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.report.run_screen import print_case, print_runs
from ragcaliper.report.terminal import note, print_json
from ragcaliper.results.archive import read_archive, write_archive
from ragcaliper.results.run import PARTS, slicing_column
from ragcaliper.runs.result import Result, load_run
from ragcaliper.settings import load_settings
from ragcaliper.store import Store

app = App(name="runs")


@app.default
@app.command(name="list")
def list_runs(*, limit: PositiveInt = 30, json: Json = False) -> None:
    """List the project's runs, newest first.

    Args:
        limit: How many to list.
    """
    with Store(load_settings()) as store:
        runs = store.runs(limit)
    if json:
        print_json({"runs": [run.info.model_dump(mode="json") for run in runs]})
    elif runs:
        print_runs(runs)
    else:
        note(tr("No runs yet. Try `ragcaliper demo`.", "还没有评测记录，可以先试试 `ragcaliper demo`。"))


@app.command
def export(run: str, file: Path, /) -> None:
    """Write a run to a file.

    Args:
        run: A run's id or name.
        file: A .zip holds the whole run, for `runs import`; .jsonl, .csv, .xlsx and .parquet hold its rows.
    """
    result = load_run(run)
    if file.suffix.lower() == ".zip":
        write_archive(result, file)
    else:
        result.export(file)
    announce(file)


@app.command(name="import")
def import_run(file: Path, /) -> None:
    """Add an exported run to this project.

    Args:
        file: A .zip from `runs export`.
    """
    run = read_archive(file)
    info = run.info
    with Store(load_settings()) as store:
        if store.find(info.id):
            raise InputError(tr(f"Run {info.id} is here already.", f"评测 {info.id} 已存在。"))
        info.project = store.project
        store.add(info, {part: getattr(run, part) for part in PARTS}, run.summary)
    note(tr(f"Imported {info.title}", f"已导入 {info.title}"))


@app.command
def delete(run: str, /, *more: str) -> None:
    """Delete runs, and the cached judgments that only they use.

    Args:
        run: A run's id, or a name, which stands for the newest run that has it.
        more: Further runs.
    """
    with Store(load_settings()) as store:
        for doomed in [store.run(name).info for name in (run, *more)]:
            store.delete(doomed.id)
            note(tr(f"Deleted {doomed.id}", f"已删除 {doomed.id}"))


def show(run: str = "latest", sample: str | None = None, /, *, output: Output = Output()) -> None:
    """Show a run, or one of its samples with every claim beside its evidence.

    Args:
        run: A run's id or name.
        sample: A sample's id.
    """
    output.check()
    result = load_run(run)
    if sample is None:
        result.info.by = [slicing_column(result.samples, tag).name for tag in output.tags or result.info.by]
        output.deliver(result)
        if not output.json:
            _print_corrected(result)
    elif output.out or output.html or output.by:
        raise InputError(
            tr("--by, --out and --html are for a whole run.", "--by、--out 和 --html 只适用于整次评测。")
        )
    elif output.json:
        print_json(asdict(result.case(sample)))
    else:
        print_case(result, result.case(sample))


def _print_corrected(result: Result) -> None:
    from ragcaliper.calibration.corrected import corrected_if_labelled
    from ragcaliper.calibration.wording import print_check

    with Store(settings := load_settings()) as store:
        if check := corrected_if_labelled(result, store, settings):
            print_check(check)
