"""The pytest plugin. Pytest loads it in every project, so it imports nothing until a test asks for it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from ragcaliper.runs.result import Result

_NAME = "ragcaliper"


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", f"{_NAME}: evaluates a RAG application; set by the rag_evaluate fixture"
    )


def pytest_itemcollected(item: pytest.Item) -> None:
    if "rag_evaluate" in getattr(item, "fixturenames", ()):
        item.add_marker(_NAME)


@pytest.fixture
def rag_evaluate(request: pytest.FixtureRequest) -> Callable[..., "Result"]:
    """`ragcaliper.evaluate`, with the run named after the test, and its means in pytest's reports."""
    from ragcaliper.runs.evaluate import evaluate

    def run(*arguments: Any, **options: Any) -> "Result":
        result = evaluate(*arguments, **{"name": request.node.name, "progress": False} | options)
        request.node.user_properties.append((_NAME, f"{result.id} {result!r}"))
        return result

    return run


def pytest_terminal_summary(terminalreporter: "pytest.TerminalReporter") -> None:
    reports = (
        report for outcome in ("passed", "failed") for report in terminalreporter.stats.get(outcome, ())
    )
    runs = [
        value for report in reports for key, value in getattr(report, "user_properties", ()) if key == _NAME
    ]
    if runs:
        terminalreporter.section(_NAME)
        terminalreporter.line("\n".join(runs))
