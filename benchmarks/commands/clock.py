"""Running a command, a call or a request, and keeping its time. A job that fails ends the benchmark."""

import re
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import httpx2

PROGRAM = [sys.executable, "-m", "ragcaliper"]
_PATIENCE = 300


class Clock:
    def __init__(self, size: int) -> None:
        self.size = size
        self.seconds: dict[str, float] = {}

    @contextmanager
    def timing(self, job: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[job] = time.perf_counter() - started

    def run(self, *lines: str) -> None:
        """A line may end in a `# comment`. Exit 1 passes, since a check that warns has done its work."""
        for line in lines:
            command = [*PROGRAM, *shlex.split(line, comments=True)]
            with self.timing(line):
                done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
            if done.returncode not in (0, 1) or "Traceback" in done.stderr:
                sys.exit(f"{line}: exit {done.returncode}\n{done.stdout[-1000:]}\n{done.stderr}")

    def call(self, calls: dict[str, Callable[[], object]]) -> None:
        for name, call in calls.items():
            with self.timing(f"Python: {name}"):
                call()

    def request(self, client: httpx2.Client, *routes: str, **body: Any) -> None:
        """A route is its method and its path, which is all that a GET needs."""
        for route in routes:
            method, path = route.split() if " " in route else ("GET", route)
            with self.timing(f"{method} {path}"):
                reply = client.request(method, path, **body)
            if reply.is_error:
                sys.exit(f"{route}: HTTP {reply.status_code}\n{reply.text[:2000]}")

    @contextmanager
    def serving(self) -> Iterator[httpx2.Client]:
        """A server that keeps every trace and scores none, so that nothing runs beside what is timed."""
        with Path("ragcaliper.toml").open("a") as file:
            file.write("[monitor]\nscore = false\nsample_rate = 1\n")
        with running("serve --port 0 --gold-file flagged.jsonl") as wait_until:
            with self.timing("serve  # until /healthz says that the models are loaded"):
                url = wait_until(lambda log: re.search(r"http://[\d.]+:\d+", log))[0]
                client = httpx2.Client(base_url=url, timeout=_PATIENCE, trust_env=False)
                wait_until(lambda _log: _is_ready(client))
            with closing(client):
                yield client


@contextmanager
def running(line: str) -> Iterator[Callable[[Callable[[str], Any]], Any]]:
    """Start a command that does not end. Yields a function that waits until a test of its log holds."""
    log = Path(f"{line.split()[0]}.log")

    def wait_until(test: Callable[[str], Any]) -> Any:
        deadline = time.monotonic() + _PATIENCE
        while not (found := test(said := log.read_text("utf-8", "replace"))):
            if process.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"{line} did not get there:\n{said}")
            time.sleep(0.1)
        return found

    with (
        log.open("w") as file,
        subprocess.Popen([*PROGRAM, *line.split()], stdout=file, stderr=file) as process,
    ):
        try:
            yield wait_until
        finally:
            process.kill()


def _is_ready(client: httpx2.Client) -> bool:
    try:
        return client.get("/healthz").is_success
    except httpx2.TransportError:
        return False
