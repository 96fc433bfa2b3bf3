"""`ragcaliper experiment`, `ragcaliper canary` and `ragcaliper kpi`."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

import ragcaliper
from ragcaliper.cli.options import FAILED_CHECK, Json, pairs
from ragcaliper.errors import InputError
from ragcaliper.experiments.events import Unit
from ragcaliper.files import AUTO
from ragcaliper.language import tr
from ragcaliper.report.terminal import grid, note, print_blocks, print_json
from ragcaliper.samples.cells import number

app, canary = App(name="experiment"), App(name="canary")

Lower = Annotated[tuple[str, ...], Parameter(help="A metric for which lower is better. May be repeated.")]
At = Annotated[datetime | None, Parameter(help="Act as if it were this time, in UTC, to replay past events.")]


@Parameter(name="*", group="File")
@dataclass(frozen=True, kw_only=True)
class File:
    column: tuple[str, ...] = ()
    "FIELD=NAME for user, conversation, team, variant, time, release, corpus or judge. FIELD= skips it."
    encoding: str = AUTO
    "The file's encoding, where it is not detected."

    @property
    def options(self) -> dict[str, Any]:
        return {"columns": pairs(self.column, "--column"), "encoding": self.encoding}


@app.command
def plan(
    *,
    effect: Annotated[str, Parameter(allow_leading_hyphen=True)],
    baseline: float | None = None,
    deviation: float | None = None,
    run: str | None = None,
    events: Path | None = None,
    metric: str | None = None,
    traffic: float | None = None,
    share: float = 0.5,
    tests: int = 1,
    final: bool = False,
    json: Json = False,
) -> None:
    """How many users, and how many days, it takes to find an effect four times in five.

    Args:
        effect: In the metric's own units, as in 0.02, or relative to the baseline, as in 5%.
        baseline: The metric's mean today.
        deviation: Its standard deviation between users. By default, that of a yes or no.
        run: Take the baseline and deviation from this run.
        events: Or from this file of past events.
        metric: Which metric of the run or the file.
        traffic: How many users a day enter the experiment for the first time.
        share: Of those, how many get the change.
        tests: How many metrics will be analysed, times the number of variants.
        final: Size it for `analyze --final`.
    """
    past = {"baseline": baseline, "deviation": deviation, "run": run, "events": events, "metric": metric}
    design: dict[str, Any] = {"traffic": traffic, "share": share, "tests": tests, "final": final, **past}
    _deliver(ragcaliper.plan_experiment(effect, **design), json)


@app.command
def analyze(
    events: str,
    /,
    *,
    control: str | None = None,
    unit: Unit | None = None,
    metrics: str = "",
    lower: Lower = (),
    total: tuple[str, ...] = (),
    split: str = "",
    final: bool = False,
    file: File = File(),
    json: Json = False,
) -> None:
    """Compare each variant with the control. The verdict holds however often you look.

    Args:
        events: A file with user_id, variant and a column for each metric, or an experiment's name.
        control: By default, the arm called control or A.
        unit: What was assigned. By default the user, or the team where teams plainly were.
        metrics: Names with commas between them. By default, all. activity and retention can be derived.
        total: A metric to sum over a user's events rather than average. May be repeated.
        split: The intended shares, as in control=90,treatment=10. By default they are equal.
        final: This is the only look, at a size fixed in advance. The intervals are a third narrower.
    """
    try:
        given = pairs(tuple(filter(None, split.split(","))), "--split")
        shares = {arm: number(share) or 0 for arm, share in given.items()}
    except ValueError:
        example = "--split control=90,treatment=10"
        raise InputError(tr(f"Write it as {example}.", f"请写成 {example}。")) from None
    named: dict[str, Any] = {"metrics": metrics, "lower": ",".join(lower), "totals": ",".join(total)}
    found = ragcaliper.analyze_experiment(
        events, control=control, unit=unit, split=shares, final=final, **named | file.options
    )
    for words in (*found.warnings, *(found.doubts if json else ())):
        note(words, "yellow")
    _deliver(found, json)


@app.command
def start(name: str, /, *, share: float = 0.5, unit: Unit = "user", variants: str = "") -> None:
    """Have the server's /v1/assignment divide the traffic.

    Args:
        name: It also salts the hash.
        share: How many are not in the control.
        unit: What the ids stand for.
        variants: Names with commas between them. By default, treatment.
    """
    ragcaliper.start_experiment(name, share=share, unit=unit, variants=variants)
    address = f"GET /v1/assignment?experiment={name}&id=…"
    note(tr(f"Started. Ask {address}", f"已开始。分组接口：{address}"))


@app.command
def stop(name: str, /) -> None:
    """Give everyone the control again."""
    ragcaliper.stop_experiment(name)
    note(tr(f"Stopped {name}", f"已停止 {name}"))


@app.command(name="list")
def list_all(*, json: Json = False) -> None:
    """List the experiments and rollouts."""
    from ragcaliper.experiments.wording import list_rows

    found = ragcaliper.list_experiments()
    if json:
        print_json({"experiments": [each.to_dict() for each in found]})
    else:
        print_blocks([grid(list_rows(found), left=4)])


@canary.command(name="start")
def start_rollout(
    name: str,
    /,
    *,
    unit: Unit = "user",
    metrics: str = "",
    lower: Lower = (),
    at: At = None,
    json: Json = False,
) -> None:
    """Begin the first stage: by default 1% for 24 hours, then 10% for 48, 50% for 72, and everyone.

    Args:
        name: It also salts the hash.
        unit: What the ids stand for.
        metrics: Those to guard, with commas between them. By default those of quality or, with none, all.
    """
    found = ragcaliper.start_canary(name, unit=unit, metrics=metrics, lower=",".join(lower), at=at)
    _deliver(found, json)


@canary.command
def check(
    name: str, events: Path | None = None, /, *, at: At = None, file: File = File(), json: Json = False
) -> int:
    """Hold, advance or roll back. Exits 1 once it is rolled back.

    Args:
        name: The rollout.
        events: A file as for `experiment analyze`. By default, the server's traffic.
    """
    return _report(ragcaliper.check_canary(name, events, at=at, **file.options), json)


@canary.command
def status(name: str, /, *, json: Json = False) -> int:
    """Show a rollout and its decisions. Exits 1 if it is rolled back."""
    return _report(ragcaliper.canary_status(name), json)


@canary.command
def rollback(name: str, /, *, json: Json = False) -> None:
    """Give everyone the control now."""
    _deliver(ragcaliper.roll_back_canary(name), json)


def kpi(
    events: Path | None = None,
    /,
    *,
    days: float = 30,
    engineering: str = "",
    product: str = "",
    lower: Lower = (),
    file: File = File(),
    json: Json = False,
) -> None:
    """Relate each engineering metric to each product metric, across traces and across releases.

    Args:
        events: A file of metrics, perhaps with user_id and release. By default, the traffic.
        days: How much of the traffic.
        engineering: Names with commas between them. By default, the metrics of quality and performance.
        product: By default, all the others.
    """
    named: dict[str, Any] = {"engineering": engineering, "product": product, "lower": ",".join(lower)}
    found = ragcaliper.kpi(events, days=days, **named | file.options)
    for words in found.warnings:
        note(words, "yellow")
    _deliver(found, json)


def _report(found: Any, json: bool) -> int:
    _deliver(found, json)
    return FAILED_CHECK if found.rollout.state == "rolled_back" else 0


def _deliver(found: Any, json: bool) -> None:
    if json:
        print_json(found.to_dict())
    else:
        from ragcaliper.experiments.screen import blocks

        print_blocks(blocks(found))
