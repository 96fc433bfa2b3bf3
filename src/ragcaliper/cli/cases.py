"""`ragcaliper cases`."""

from dataclasses import asdict
from pathlib import Path

from cyclopts import App

from ragcaliper.cli.options import Json
from ragcaliper.diagnosis import library
from ragcaliper.diagnosis.tracking_screen import print_cases
from ragcaliper.language import tr
from ragcaliper.report import terminal

app = App(name="cases")


@app.default
@app.command(name="list")
def list_cases(*, status: library.Status | None = None, json: Json = False) -> None:
    """List the library of bad cases, first those that came back.

    Args:
        status: Only the cases in this state.
    """
    cases = [case for case in library.bad_cases() if status in (None, case.status)]
    empty = tr("No such cases. Try `ragcaliper cases add`.", "没有案例，可用 `ragcaliper cases add` 收录。")
    _deliver(cases, json, empty)


@app.command
def add(run: str = "latest", /, *, corpus: Path | None = None, json: Json = False) -> None:
    """Add a run's bad samples, and mark known cases as fixed or come back.

    Args:
        run: A run's id or name.
        corpus: As given to `diagnose`.
    """
    _deliver(library.collect_cases(run, corpus=corpus), json, tr("Nothing changed.", "没有变化。"))


@app.command
def overrule(sample: str, cause: str, /, *, note: str = "") -> None:
    """Give a case another cause.

    Args:
        sample: The case's id.
        cause: The right cause, or `good` if it is no fault.
        note: Why.
    """
    print_cases([library.overrule(sample, cause, note)])


@app.command
def remove(sample: str, /) -> None:
    """Delete a case, and the text that it keeps.

    Args:
        sample: The case's id.
    """
    library.remove_case(sample)
    terminal.note(tr(f"Deleted case {sample}", f"已删除案例 {sample}"))


def _deliver(cases: list[library.BadCase], json: bool, empty: str) -> None:
    if json:
        terminal.print_json({"cases": [asdict(case) for case in cases]})
    elif cases:
        print_cases(cases)
    else:
        terminal.note(empty)
