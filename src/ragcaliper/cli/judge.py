"""`ragcaliper judge`."""

from dataclasses import dataclass
from typing import Any

from cyclopts import App, Parameter

from ragcaliper.calibration import alignment as aligning
from ragcaliper.calibration import drift as drifting
from ragcaliper.calibration.checks import Check, judge_health
from ragcaliper.calibration.wording import health_rows, print_check
from ragcaliper.cli.options import FAILED_CHECK, MISSING_SCORES, Judging
from ragcaliper.cli.review import source_of
from ragcaliper.report.terminal import grid, print_blocks, print_json
from ragcaliper.settings import split_names

app = App(name="judge")


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Stored:
    metric: str | None = None
    "By default, the one that the labels' rubric names."
    labels: str | None = None
    "A column of the run, or a file of ids and labels, in place of the run's queues."
    json: bool = False
    "Print one JSON object."


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Afresh:
    metric: str = "groundedness"
    "The metric to check."
    size: int = 100
    "How many samples to judge."
    json: bool = False
    "Print one JSON object."

    def options(self, judging: Judging) -> dict[str, Any]:
        return {"metric": self.metric, "size": self.size, **judging.settings()}


@app.default
@app.command
def health(*, json: bool = False) -> int:
    """Show the newest result of every check. It exits 1 if one of them warns.

    Args:
        json: Print one JSON object.
    """
    checks = judge_health()
    if json:
        print_json({"checks": {kind: check.to_dict() for kind, check in checks.items()}})
    else:
        print_blocks([grid(health_rows(checks), 4)])
    return FAILED_CHECK * any(check.warnings for kind, check in checks.items() if kind != "takeover")


@app.command
def alignment(source: str = "latest", /, *, by: tuple[str, ...] = (), how: Stored = Stored()) -> int:
    """Does the judge agree with people's labels?

    Args:
        source: A run or a queue.
        by: Slice by this tag, as well as by language. May be repeated.
    """
    tags = [tag for given in by for tag in split_names(given)]
    return _deliver(aligning.check_alignment(source, metric=how.metric, labels=how.labels, by=tags), how.json)


@app.command
def correct(
    source: str = "latest", /, *, random: bool = False, margin: float = 0.05, how: Stored = Stored()
) -> int:
    """What would people have said of the whole run?

    Args:
        source: A run, or a queue for whatever it was drawn from.
        random: The --labels were drawn at random from the run.
        margin: Count the further labels needed for an interval of ± this.
    """
    from ragcaliper.calibration.corrected import corrected_score

    return _deliver(
        corrected_score(source, metric=how.metric, labels=how.labels, random=random, margin=margin), how.json
    )


@app.command
def calibrate(
    source: str = "latest",
    /,
    *,
    labels: str | None = None,
    accuracy: float = 0.9,
    apply: bool = False,
    json: bool = False,
) -> int:
    """Fit the local judge's threshold and the cascade's band to people's labels.

    Args:
        source: A run or a queue.
        labels: A column of the run, or a file of ids and labels, in place of the run's queues.
        accuracy: How accurate the local judge must be on what the cascade leaves to it.
        apply: Write the result to ragcaliper.toml.
        json: Print one JSON object.
    """
    from ragcaliper.calibration import fitting

    return _deliver(fitting.calibrate(source, labels=labels, accuracy=accuracy, apply=apply), json)


@app.command
def satisfaction(
    source: str = "latest", /, *, metric: str | None = None, column: str | None = None, json: bool = False
) -> int:
    """Do scores go with users' satisfaction?

    Args:
        source: A run, or `traffic` for the last week's traces.
        metric: By default, groundedness.
        column: The column of ratings or thumbs, if its name is not a usual one.
        json: Print one JSON object.
    """
    return _deliver(aligning.check_satisfaction(source_of(source), metric=metric, column=column), json)


@app.command
def validity(
    source: str = "latest",
    /,
    *,
    labels: str | None = None,
    how: Afresh = Afresh(),
    judging: Judging = Judging(),
) -> int:
    """Is the judge too strict, too lenient or unclear on known answers?

    Args:
        source: A run, a file of samples, or `traffic`.
        labels: A column or a file that says good, bad or borderline. Without any, bad answers are made up.
    """
    from ragcaliper.calibration.validity import check_validity

    return _deliver(check_validity(source_of(source), labels=labels, **how.options(judging)), how.json)


@app.command
def stability(
    source: str = "latest", /, *, repeats: int = 5, how: Afresh = Afresh(), judging: Judging = Judging()
) -> int:
    """Does the judge say the same when asked again?

    Args:
        source: A run, a file of samples, or `traffic`.
        repeats: How many times to judge each sample.
    """
    from ragcaliper.calibration.stability import check_stability

    return _deliver(check_stability(source_of(source), repeats=repeats, **how.options(judging)), how.json)


@app.command
def bias(
    source: str = "latest",
    /,
    *,
    labels: str | None = None,
    how: Afresh = Afresh(),
    judging: Judging = Judging(),
) -> int:
    """Is the judge swayed by position, length, language or its own model?

    Args:
        source: A run, a file of samples, or `traffic`.
        labels: A column of the run, or a file of ids and labels, in place of the run's queues.
    """
    from ragcaliper.calibration.bias import check_bias

    return _deliver(check_bias(source_of(source), labels=labels, **how.options(judging)), how.json)


@app.command
def lock(
    source: str = "latest",
    /,
    *,
    name: str = "anchors",
    how: Afresh = Afresh(size=40),
    judging: Judging = Judging(),
) -> int:
    """Lock 20 to 50 samples as the anchor set that drift is measured on.

    Args:
        source: A run, a file of samples, or `traffic`.
        name: A name that no earlier set has.
    """
    return _deliver(drifting.lock_anchors(source_of(source), name=name, **how.options(judging)), how.json)


@app.command
def drift(*, json: bool = False, judging: Judging = Judging()) -> int:
    """Does the judge still score the anchor set as it did? It exits 1 if not.

    Args:
        json: Print one JSON object.
    """
    return _deliver(drifting.check_drift(**judging.settings()), json)


@app.command
def takeover(*, json: bool = False, judging: Judging = Judging()) -> int:
    """Can another judge take over? It must score the anchor set as the old one did.

    Args:
        json: Print one JSON object.
    """
    return _deliver(drifting.check_drift(candidate=True, **judging.settings()), json)


def _deliver(check: Check, json: bool) -> int:
    if json:
        print_json(check.to_dict())
    else:
        print_check(check)
    return MISSING_SCORES if check.failed else FAILED_CHECK if check.warnings else 0
