import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from ragcaliper.settings import load_settings
from ragcaliper.store import Store
from tests.mock_llm import MockLlm
from tests.monitor.traffic import Bench


@pytest.fixture
def clock(monkeypatch):
    """Add to `clock.ahead` to let seconds pass."""
    clock, real = SimpleNamespace(ahead=0), time.time
    monkeypatch.setattr(time, "time", lambda: real() + clock.ahead)
    return clock


@pytest.fixture
def bench(clock):
    """Make a monitor that picks every trace. Keyword arguments are those of `[monitor]`."""

    def make(ruler="scripted", project=None, **monitor):
        settings = load_settings(project=project, monitor={"sample_rate": 1} | monitor)
        return Bench(settings, stack.enter_context(Store(settings)), clock, ruler)

    with ExitStack() as stack:
        yield make


@pytest.fixture
def llm():
    """A judge on loopback, with the `settings` that name it."""
    with MockLlm() as server:
        endpoint = {"base_url": server.url, "model": "m", "retries": 0, "embeddings": {"model": "v"}}
        server.settings = {"judge": "llm", "llm": endpoint}
        yield server


@pytest.fixture
def until():
    def wait(condition, seconds=180):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.2)
        return found

    return wait
