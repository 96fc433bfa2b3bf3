import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"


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
