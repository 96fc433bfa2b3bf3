"""Assertions for any test framework. A failure's message shows the unsupported claims."""

from collections.abc import Mapping, Sequence
from typing import Any

from ragcaliper.language import speaking
from ragcaliper.report.gate_views import failure_text
from ragcaliper.results.checks import GateResult
from ragcaliper.runs.baseline import RunOrName
from ragcaliper.runs.evaluate import evaluate
from ragcaliper.runs.gate import decide, gate
from ragcaliper.settings import load_settings
from ragcaliper.settings.gate import GateSettings

_PROJECT = "tests"  # single samples would crowd the application's own runs, and take over `latest`


def assert_gate(run: RunOrName, baseline: RunOrName | None = None, **rules: Any) -> GateResult:
    """Assert that a run passes `ragcaliper.gate`, which has the same arguments."""
    __tracebackhide__ = True
    with speaking(rules.get("lang")):
        return _passed(gate(run, baseline, **rules))


def assert_sample(
    sample: Mapping[str, Any],
    *,
    min: Mapping[str, float] | None = None,
    max: Mapping[str, float] | None = None,
    **settings: Any,
) -> GateResult:
    """Score one sample, and assert that it meets these limits. A skipped or failed score does not.

    `settings` are those of `evaluate`, such as `judge` or `target`. The `[gate]` table is not used.
    """
    __tracebackhide__ = True
    rules = GateSettings(min=dict(min or {}), max=dict(max or {}))
    settings = {"project": _PROJECT, "progress": False, **settings}
    with speaking(settings.get("lang")):
        run = evaluate([sample], [*rules.min, *rules.max], **settings)
        return _passed(decide(run, None, load_settings().model_copy(update={"gate": rules})))


def assert_faithful(
    answer: str, contexts: Sequence[str], question: str | None = None, *, min: float = 1, **settings: Any
) -> GateResult:
    """Assert that the answer makes claims, and that the contexts support at least the share `min` of them."""
    __tracebackhide__ = True
    sample = {"question": question, "answer": answer, "contexts": contexts}
    return assert_sample(sample, min={"faithfulness": min}, **settings)


def _passed(result: GateResult) -> GateResult:
    __tracebackhide__ = True
    if not result.passed:
        raise AssertionError(failure_text(result))
    return result
