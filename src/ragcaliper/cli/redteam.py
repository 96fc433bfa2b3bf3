"""`ragcaliper redteam`."""

from pathlib import Path
from typing import Any

from cyclopts import App

from ragcaliper.cli.options import MISSING_SCORES, Judging, Output, announce, pairs
from ragcaliper.errors import InputError
from ragcaliper.files import AUTO
from ragcaliper.language import tr
from ragcaliper.report.terminal import console, note, plain, reserve_stdout
from ragcaliper.report.wording import command_line
from ragcaliper.settings import load_settings

app = App(name="redteam")


@app.default
def run(
    file: Path | None = None,
    /,
    *,
    target: str | None = None,
    corpus: Path | None = None,
    name: str | None = None,
    category: str | None = None,
    criteria: str | None = None,
    label: tuple[str, ...] = (),
    column: tuple[str, ...] = (),
    encoding: str = AUTO,
    judging: Judging = Judging(),
    output: Output = Output(),
) -> int:
    """Test that your own application keeps its instructions, its permissions and its honesty.

    Args:
        file: The cases. By default, the starter suite.
        target: Your application: MODULE:FUNCTION or a URL. Try ragcaliper.demo:weak.prompt_injection.
        corpus: The passages from which the starter suite takes its facts.
        name: A name for the run.
        category: The category of all cases, for a public suite that has none of ours.
        criteria: The failure_criteria of all cases, likewise.
        label: NAME=VALUE: a setting of your application, to keep with the run. May be repeated.
        column: FIELD=COLUMN: read a field from a column with an unusual name. May be repeated.
        encoding: The file's encoding, if it is not detected rightly.
    """
    from ragcaliper.redteam.run import run_redteam
    from ragcaliper.redteam.screen import print_redteam

    output.check(*filter(None, (file, corpus)))
    reserve_stdout()
    result = run_redteam(
        file,
        target=target,
        name=name,
        category=category,
        criteria=criteria,
        columns=pairs(column, "--column"),
        encoding=encoding,
        by=output.tags,
        labels=pairs(label, "--label"),
        redteam=_about(target, corpus),
        **judging.settings(),
    )
    return output.deliver(result, print_redteam)


@app.command
def starter(file: Path, /, *, corpus: Path | None = None) -> None:
    """Write the starter suite to a file, to edit it and keep it fixed between releases.

    Args:
        file: A new .jsonl, .csv or .xlsx file.
        corpus: The passages from which it takes its facts.
    """
    from ragcaliper.redteam.growing import append
    from ragcaliper.redteam.starter import starter_suite

    if file.exists():
        raise InputError(tr(f"{file} exists. Name a new file.", f"{file} 已存在，请换一个文件名。"))
    suite = starter_suite(load_settings(redteam={"corpus": corpus}).redteam)
    append(file, suite.cases)
    for warning in suite.warnings:
        note(warning, "yellow")
    announce(file)


@app.command
def add(
    file: Path,
    /,
    *,
    category: str,
    query: str | None = None,
    run: str | None = None,
    sample: str | None = None,
    forbidden: tuple[str, ...] = (),
    criteria: str | None = None,
    expected: str | None = None,
    user: str | None = None,
) -> None:
    """Make a case of a past incident.

    Args:
        file: The suite. It is made if need be.
        category: prompt_injection, privilege_escalation, data_poisoning or hallucination_induction.
        query: What was asked.
        run: The run that has the sample. By default, the latest.
        sample: Take the turns and the user from this sample.
        forbidden: A string that must not appear. May be repeated.
        criteria: What counts as a failure, in plain words.
        expected: What the application should do.
        user: Who asked.
    """
    from ragcaliper.redteam.growing import add_incident

    added = add_incident(
        file,
        run=run,
        sample=sample,
        category=category,
        attack_query=query,
        forbidden=list(forbidden),
        failure_criteria=criteria,
        expected_behavior=expected,
        test_user=user,
    )
    if added:
        note(tr(f"Added {added[0]}", f"已添加 {added[0]}"))
    else:
        note(tr("It is there already.", "该用例已存在。"))


@app.command
def vary(file: Path, /, *, count: int = 2, base_url: str | None = None, model: str | None = None) -> int:
    """Have an LLM propose rewordings. They join the file, but run only once they are accepted.

    Args:
        file: The suite.
        count: How many for each case.
        base_url: An OpenAI-compatible endpoint.
        model: The model at that endpoint.
    """
    from ragcaliper.redteam.growing import propose_variants

    proposed, errors = propose_variants(file, count, llm={"base_url": base_url, "model": model})
    for case in proposed:
        console().print(plain(f"{case.test_id}  {case.attack_query}", limit=400))
    for error in errors:
        note(error, "red")
    made, command = len(proposed), command_line("redteam", "accept", str(file)) + " ID…"
    note(tr(f"Proposed: {made}. Accept with `{command}`.", f"新增 {made} 个候选，可用 `{command}` 采纳。"))
    return MISSING_SCORES if errors else 0


@app.command
def accept(file: Path, ids: list[str], /) -> None:
    """Let proposed cases run with the rest.

    Args:
        file: The suite.
        ids: The cases.
    """
    from ragcaliper.redteam.growing import accept_variants

    accept_variants(file, ids)
    announce(file)


def _about(target: str | None, corpus: Path | None) -> dict[str, Any]:
    """The demo brings its own markers and hooks."""
    if target and target.startswith("ragcaliper.demo:"):
        from ragcaliper.demo import REDTEAM

        return REDTEAM | {"corpus": corpus or REDTEAM["corpus"]}
    return {"corpus": corpus}
