"""`ragcaliper action`."""

from pathlib import Path

from cyclopts import App

from ragcaliper.cli.options import Json
from ragcaliper.diagnosis import actions
from ragcaliper.diagnosis.diagnose import diagnose
from ragcaliper.diagnosis.tracking_screen import print_action, print_actions
from ragcaliper.language import tr
from ragcaliper.report.terminal import note, print_json
from ragcaliper.settings import load_settings

app = App(name="action")


@app.default
@app.command(name="list")
def list_actions(*, json: Json = False) -> None:
    """Show all actions in the four quadrants of gain and cost."""
    recorded, cuts = actions.list_actions(), load_settings().diagnosis
    if json:
        print_json(
            {"actions": [a.model_dump(mode="json") | {"quadrant": a.quadrant(cuts)} for a in recorded]}
        )
    elif recorded:
        print_actions(recorded, cuts)
    else:
        note(
            tr(
                "No actions yet. Try `ragcaliper action add`.",
                "还没有行动，可用 `ragcaliper action add` 添加。",
            )
        )


@app.command
def add(
    title: str,
    /,
    *,
    cost: float,
    run: str = "latest",
    hotspot: str | None = None,
    expected: float | None = None,
    corpus: Path | None = None,
    by: tuple[str, ...] = (),
    json: Json = False,
) -> None:
    """Record what you mean to change.

    Args:
        title: The change.
        cost: In days of work.
        run: The run that shows the fault.
        hotspot: A hotspot's number or name, or a cause. By default, the top hotspot, or else the top cause.
        expected: The share of all samples that it should mend, such as 0.05. By default, all that it aims at.
        corpus: As given to `diagnose`.
        by: As given to `diagnose`.
    """
    found = diagnose(run, corpus=corpus, by=",".join(by))
    _deliver(actions.add_action(title, found, cost=cost, hotspot=hotspot, expected=expected), json)


@app.command
def verify(number: int, run: str = "latest", /, *, json: Json = False) -> None:
    """Set the expected effect of an action beside the actual one.

    Args:
        number: The action's number.
        run: A run made after the change.
    """
    _deliver(actions.verify_action(number, run), json)


@app.command
def remove(number: int, /) -> None:
    """Delete an action.

    Args:
        number: The action's number.
    """
    actions.remove_action(number)
    note(tr(f"Deleted action {number}", f"已删除行动 {number}"))


def _deliver(action: actions.Action, json: bool) -> None:
    if json:
        print_json(action.model_dump(mode="json"))
    else:
        print_action(action)
