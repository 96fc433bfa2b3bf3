"""`ragcaliper gate` and `ragcaliper baseline`."""

from pathlib import Path

from ragcaliper.cli.options import FAILED_CHECK, MISSING_SCORES, Json, announce, protect
from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.report import gate_views
from ragcaliper.report.terminal import note, print_json
from ragcaliper.report.wording import failures
from ragcaliper.results.files import write_text
from ragcaliper.runs.baseline import save_baseline
from ragcaliper.runs.gate import gate as decide
from ragcaliper.runs.result import load_run
from ragcaliper.settings import load_settings


def gate(
    run: str,
    /,
    *,
    baseline: str | None = None,
    min: tuple[str, ...] = (),
    max: tuple[str, ...] = (),
    must_pass: tuple[str, ...] = (),
    metrics: str | None = None,
    tolerance: float | None = None,
    strict: bool = False,
    allow_missing: float | None = None,
    junit: Path | None = None,
    markdown: Path | None = None,
    json: Json = False,
) -> int:
    """Check a run against floors, ceilings and a baseline. Exits 1 if a check fails.

    Args:
        run: A run's id or name.
        baseline: A run, or a .json file from `ragcaliper baseline`.
        min: A floor on a mean: METRIC=VALUE, or METRIC[TAG=SLICE]=VALUE. May be repeated.
        max: A ceiling, likewise.
        must_pass: An id, or TAG=VALUE, of samples that must each meet the limits alone. May be repeated.
        metrics: The metrics to hold against the baseline, with commas between them. By default, all.
        tolerance: A drop of at most this passes, however certain it is. By default, 0.02.
        strict: Pass only on evidence that no drop exceeds the tolerance.
        allow_missing: The share of samples that may fail or vanish, counting as the worst. By default, 0.
        junit: Write the checks as JUnit XML.
        markdown: Write a summary for a pull request.
    """
    protect((Path(baseline or load_settings().gate.baseline or ""),), junit, markdown)
    result = decide(
        run,
        baseline,
        min=_limits(min, "--min"),
        max=_limits(max, "--max"),
        must_pass=must_pass or None,
        metrics=metrics,
        tolerance=tolerance,
        strict=strict or None,
        allow_missing=allow_missing,
    )
    if junit:
        write_text(junit, gate_views.junit(result))
    if markdown:
        write_text(markdown, gate_views.markdown(result))
    try:
        if json:
            print_json(result.to_dict())
        else:
            gate_views.print_gate(result)
    except BrokenPipeError:  # `gate | head` must not turn a failure into a pass
        if result.passed:
            raise
    announce(junit, markdown)
    return 0 if result.passed else FAILED_CHECK


def baseline(run: str, file: Path, /) -> int:
    """Write a run's ids, hashes and scores, and no text, to a file for the repository.

    Args:
        run: A run's id or name.
        file: A .json file, which `gate --baseline` and `compare` then take.
    """
    result = load_run(run)
    save_baseline(result, file)
    for words in failures(result):
        note(words, "red")
    announce(file)
    return MISSING_SCORES if result.failed else 0


def _limits(given: tuple[str, ...], option: str) -> dict[str, float]:
    limits: dict[str, float] = {}
    for each in given:
        key, _, value = each.rpartition("=")
        try:
            number = float(value if key else "")
        except ValueError:
            raise InputError(
                tr(
                    f"{option} takes METRIC=NUMBER, such as faithfulness=0.9, not {each!r}.",
                    f"{option} 的格式为 指标=数值，例如 faithfulness=0.9，而不是 {each!r}。",
                )
            ) from None
        if limits.setdefault(key.strip(), number) is not number:
            raise InputError(tr(f"{option} names {key} twice.", f"{option} 重复指定了 {key}。"))
    return limits
