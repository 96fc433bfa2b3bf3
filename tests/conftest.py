import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

pytest_plugins = ["tests.databases"]

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"


def pytest_make_parametrize_id(val, argname):
    """Compressed bytes hold the time, and every test process must arrive at the same ids."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """Every test runs in English, in an empty folder, with none of the developer's settings or keys."""
    for name in [name for name in os.environ if name.startswith(("RAGCALIPER_", "OPENAI_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("RAGCALIPER_LANG", "en")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def public_data():
    if not PUBLIC_DATA.is_dir():
        pytest.skip("the public data is not beside the checkout")
    return PUBLIC_DATA


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli():
    """Run the real command, and check its exit code: `cli("eval", "rows.jsonl", "--json").json`."""

    def run(*arguments, code=0, env=None):
        done = subprocess.run(
            [sys.executable, "-P", "-m", "ragcaliper", *map(str, arguments)],
            capture_output=True,
            encoding="utf-8",
            env=os.environ | {"PYTHONIOENCODING": "utf-8"} | (env or {}),
            timeout=900,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stdout + done.stderr
        return Outcome(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture
def jsonl():
    """Write rows to a file in the test's folder, and return its path."""

    def write(rows, name="rows.jsonl"):
        path = Path(name)
        path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), "utf-8")
        return path

    return write


@pytest.fixture
def page():
    """A page in Chromium. Playwright holds an event loop while it is open, so it lasts for one test only."""
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program).new_page(
            viewport={"width": 1280, "height": 900}
        )


@pytest.fixture
def serve():
    """Start the server in a thread, and return a client for it: `serve(server={...}).get("/runs")`.

    The client has `url`, `app`, `store`, and `token(name, *roles)`, which gives the headers of a new token.
    The judge's models load at the start only with `warm=True`.
    """
    import threading
    import time
    from contextlib import ExitStack

    import httpx2

    from ragcaliper.settings import load_settings
    from ragcaliper.store import Store
    from ragcaliper.store.tokens import Tokens
    from ragcaliper.web.server import Server

    def start(*, warm=False, **given):
        settings = load_settings(**given | {"server": {"port": 0} | given.get("server", {})})
        store = stack.enter_context(Store(settings))
        server = Server(settings, store)
        server.app.state.checks.ready = not warm
        thread = threading.Thread(target=server.start, daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        while not server.started:
            assert thread.is_alive()
            time.sleep(0.01)

        def token(name, *roles):
            server.app.state.access.locked = True  # at once, rather than when it next looks
            return {"Authorization": f"Bearer {Tokens(store).create(name, roles)}"}

        client = stack.enter_context(httpx2.Client(base_url=server.url, trust_env=False, timeout=120))
        client.url, client.app, client.store, client.token = server.url, server.app, store, token
        return client

    with ExitStack() as stack:
        yield start
