"""`ragcaliper judge`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any

from cyclopts import App, Parameter

import ragcaliper
from ragcaliper.calibration.checks import Check, judge_health
from ragcaliper.calibration.wording import health_rows, print_check
from ragcaliper.cli.options import FAILED_CHECK, MISSING_SCORES, Json, Judging
from ragcaliper.report.terminal import grid, print_blocks, print_json

app = App(name="judge")

Samples = Annotated[str, Parameter(help="A run, a file of samples, or `traffic`.")]
Labelled = Annotated[str, Parameter(help="A run or a queue.")]
Metric = Annotated[str | None, Parameter(help="By default, the one that the labels' rubric names.")]
Labels = Annotated[
    str | None,
    Parameter(help="A column of the run, or a file of ids and labels, in place of the run's queues."),
]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Afresh:
    metric: str = "groundedness"
    "The metric to check."
    size: int = 100
    "How many samples to judge."
    json: Json = False
    judging: Judging = field(default_factory=Judging)

    def run(self, check: Callable[..., Check], source: str, **more: Any) -> int:
        found = check(source, metric=self.metric, size=self.size, **more, **self.judging.settings())
        return _deliver(found, self.json)


@dataclass(frozen=True, kw_only=True)
class Anchoring(Afresh):
    size: int = 40
    "How many samples to judge."


@app.default
@app.command
def health(*, json: Json = False) -> int:
    """Show the newest result of every check. It exits 1 if one of them warns."""
    checks = judge_health()
    if json:
        print_json({"checks": {kind: check.to_dict() for kind, check in checks.items()}})
    else:
        print_blocks([grid(health_rows(checks), 4)])
    return FAILED_CHECK * any(check.warnings for kind, check in checks.items() if kind != "takeover")


@app.command
def alignment(
    source: Labelled = "latest",
    /,
    *,
    by: tuple[str, ...] = (),
    metric: Metric = None,
    labels: Labels = None,
    json: Json = False,
) -> int:
    """Does the judge agree with people's labels?

    Args:
        by: Slice by this tag, as well as by language. May be repeated.
    """
    return _deliver(ragcaliper.check_alignment(source, metric=metric, labels=labels, by=",".join(by)), json)


@app.command
def correct(
    source: str = "latest",
    /,
    *,
    random: bool = False,
    margin: float = 0.05,
    metric: Metric = None,
    labels: Labels = None,
    json: Json = False,
) -> int:
    """What would people have said of the whole run?

    Args:
        source: A run, or a queue for whatever it was drawn from.
        random: The --labels were drawn at random from the run.
        margin: Count the further labels needed for an interval of ± this.
    """
    found = ragcaliper.corrected_score(source, metric=metric, labels=labels, random=random, margin=margin)
    return _deliver(found, json)


@app.command
def calibrate(
    source: Labelled = "latest",
    /,
    *,
    labels: Labels = None,
    accuracy: float = 0.9,
    apply: bool = False,
    json: Json = False,
) -> int:
    """Fit the local judge's threshold and the cascade's band to people's labels.

    Args:
        accuracy: How accurate the local judge must be on what the cascade leaves to it.
        apply: Write the result to ragcaliper.toml.
    """
    return _deliver(ragcaliper.calibrate(source, labels=labels, accuracy=accuracy, apply=apply), json)


@app.command
def satisfaction(
    source: str = "latest", /, *, metric: str | None = None, column: str | None = None, json: Json = False
) -> int:
    """Do scores go with users' satisfaction?

    Args:
        source: A run, or `traffic` for the last week's traces.
        metric: By default, groundedness.
        column: The column of ratings or thumbs, if its name is not a usual one.
    """
    return _deliver(ragcaliper.check_satisfaction(source, metric=metric, column=column), json)


@app.command
def validity(source: Samples = "latest", /, *, labels: str | None = None, how: Afresh = Afresh()) -> int:
    """Is the judge too strict, too lenient or unclear on known answers?

    Args:
        labels: A column or a file that says good, bad or borderline. Without any, bad answers are made up.
    """
    return how.run(ragcaliper.check_validity, source, labels=labels)


@app.command
def stability(source: Samples = "latest", /, *, repeats: int = 5, how: Afresh = Afresh()) -> int:
    """Does the judge say the same when asked again?

    Args:
        repeats: How many times to judge each sample.
    """
    return how.run(ragcaliper.check_stability, source, repeats=repeats)


@app.command
def bias(source: Samples = "latest", /, *, labels: Labels = None, how: Afresh = Afresh()) -> int:
    """Is the judge swayed by position, length, language or its own model?"""
    return how.run(ragcaliper.check_bias, source, labels=labels)


@app.command
def lock(source: Samples = "latest", /, *, name: str = "anchors", how: Anchoring = Anchoring()) -> int:
    """Lock 20 to 50 samples as the anchor set that drift is measured on.

    Args:
        name: A name that no earlier set has.
    """
    return how.run(ragcaliper.lock_anchors, source, name=name)


@app.command
def drift(*, json: Json = False, judging: Judging = Judging()) -> int:
    """Does the judge still score the anchor set as it did? It exits 1 if not."""
    return _deliver(ragcaliper.check_drift(**judging.settings()), json)


@app.command
def takeover(*, json: Json = False, judging: Judging = Judging()) -> int:
    """Can another judge take over? It must score the anchor set as the old one did."""
    return _deliver(ragcaliper.check_drift(candidate=True, **judging.settings()), json)


def _deliver(check: Check, json: bool) -> int:
    if json:
        print_json(check.to_dict())
    else:
        print_check(check)
    return MISSING_SCORES if check.failed else FAILED_CHECK if check.warnings else 0
