"""Real processes that are killed, a real PostgreSQL that restarts, and a real Prometheus."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from itertools import count, takewhile
from pathlib import Path

import httpx2
import pytest

from ragcaliper.monitor.intake import is_picked
from ragcaliper.settings import load_settings
from ragcaliper.store import Store
from ragcaliper.store.tallies import Tallies
from ragcaliper.store.traffic import Traffic
from tests.mock_llm import MockLlm
from tests.monitor.traffic import FERRY, export, rag_spans, sample

pytestmark = pytest.mark.integration

DEPLOY = Path(__file__).parents[2] / "deploy"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


@pytest.fixture
def start():
    def run(*command, **options):
        process = stack.enter_context(subprocess.Popen(list(map(str, command)), **options))
        stack.callback(process.kill)
        return process

    with ExitStack() as stack:
        yield run


@pytest.fixture
def cluster():
    """A PostgreSQL of this test's own: its URL, and a function that crashes it and starts it again."""
    found = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
    assert found, "Install PostgreSQL."
    folder, port, user = tempfile.mkdtemp(), free_port(), "postgres" if os.geteuid() == 0 else None
    if user:
        shutil.chown(folder, user)

    def control(*arguments):
        command = [found, "-s", "-D", folder, "-l", f"{folder}/log", *arguments]
        subprocess.run(command, user=user, cwd=folder, check=True)

    control("initdb", "-o", "-A trust -U tests -E UTF8 --no-sync")
    control("start", "-o", f"-p {port} -h 127.0.0.1 -k ''")
    yield f"postgresql://tests@127.0.0.1:{port}/postgres", lambda: control("restart", "-m", "immediate")
    control("stop", "-m", "immediate")
    shutil.rmtree(folder)


def send(port, first, sending, acknowledged, until):
    """As an exporter does: a trace's spans go apart, and each is sent until it is acknowledged."""
    with httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client:

        def post(span):
            with suppress(httpx2.TransportError):
                status = client.post("/v1/traces", json=export([span])).status_code
                assert status in (200, 503)
                return status == 200

        for trace in takewhile(lambda _: sending, count(first)):
            for span in rag_spans(trace)[::-1]:
                until(partial(post, span))
            acknowledged.add(f"{trace:032x}")


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_every_acknowledged_trace_is_scored_once_whatever_dies(kind, request, start, until, monkeypatch):
    url, restart = request.getfixturevalue("cluster") if kind == "postgresql" else ("sqlite:///live.db", None)
    monkeypatch.setenv("RAGCALIPER_DB", url)
    port, acknowledged, sending = free_port(), set(), [True]

    with MockLlm(latency=0.2) as llm, Store(load_settings()) as store, ThreadPoolExecutor(2) as pool:
        judge = ["--judge", "llm", "--base-url", llm.url, "--model", "m", "--embedding-model", "v"]
        commands = {"server": ["serve", "--port", port, "--sample-rate", 0.5], "worker": ["worker"]}

        def launch(name):
            """Once it is at work, so that nothing befalls a process that is still starting."""
            with (log := Path(f"{name}.log")).open("w") as errors:
                process = start(sys.executable, "-m", "ragcaliper", *commands[name], *judge, stderr=errors)
            until(lambda: "Ctrl-C" in log.read_text("utf-8"))
            return process

        def scored():
            return sum(each.n for each in Tallies(store).read(["scored"]).values())

        running = {name: launch(name) for name in commands}
        senders = [pool.submit(send, port, first, sending, acknowledged, until) for first in (10**6, 10**7)]
        try:
            for victim in ["server", "worker", "database"] * 2:
                marks = scored() + 30, len(acknowledged) + 30
                until(lambda marks=marks: scored() > marks[0] and len(acknowledged) > marks[1])
                if victim in running:
                    running[victim].kill()
                    running[victim].wait()
                    running[victim] = launch(victim)
                elif restart:
                    restart()
        finally:
            sending.clear()
        for each in senders:
            each.result()
        until(lambda: not Traffic(store).waiting(), 600)
        picked = {each for each in acknowledged if is_picked(each, 0.5)}
        found = {line.id: line.values["faithfulness"] for line in Traffic(store).lines()}
        assert found == dict.fromkeys(picked, 1)
        totals = Tallies(store).read(["picked", "scored", "faithfulness"])
        assert [each.n for each in totals.values()] == [len(picked)] * 3
        running["worker"].terminate()
        assert running["worker"].wait(60) == 0
        print(f"{kind}: {len(picked)} picked of {len(acknowledged)}")


@pytest.fixture
def programs(workspace):
    """The folder with `prometheus` and `promtool`: as installed, or else from Debian's package."""
    if found := shutil.which("promtool"):
        return Path(found).parent
    subprocess.run(
        "apt-get download -qq prometheus && dpkg -x prometheus_*.deb debian", shell=True, check=True
    )
    return workspace / "debian/usr/bin"


def test_prometheus_scrapes_the_server_and_takes_the_rules_and_grafanas_queries(
    programs, llm, serve, start, until
):
    server, port = serve(**llm.settings, monitor={"sample_rate": 1, "daily_traces": 99}), free_port()
    shutil.copytree(DEPLOY / "prometheus", "etc")
    config = Path("etc/prometheus.yml")
    config.write_text(
        config.read_text().replace("server:8765", server.url.removeprefix("http://")).replace("15s", "1s")
    )
    Path("etc/token").write_text(server.token("prometheus", "read")["Authorization"].split()[1])
    server.headers.update(server.token("app", "admin"))
    subprocess.run([programs / "promtool", "check", "config", config], check=True)
    start(
        programs / "prometheus",
        f"--config.file={config}",
        "--storage.tsdb.path=data",
        f"--web.listen-address=127.0.0.1:{port}",
    )

    def ask(path, **query):
        with suppress(httpx2.TransportError):
            reply = httpx2.get(f"http://127.0.0.1:{port}/api/v1/{path}", params=query, trust_env=False)
            assert reply.status_code in (200, 503), reply.text
            return reply.is_success and reply.json()["data"]

    def values(query):
        query = query.replace("$window", "1h").replace("$__rate_interval", "1h")
        return [float(each["value"][1]) for each in (ask("query", query=query) or {"result": ()})["result"]]

    for total in (40, 80):
        server.post("/v1/samples", json=[sample(None, FERRY, segment="网页", feedback="down")] * 40)
        server.post("/v1/check", json=sample())
        until(lambda total=total: values("ragcaliper_traces_scored_total") == [total])
    subprocess.run(
        [programs / "promtool", "check", "metrics"], input=server.get("/metrics").content, check=True
    )
    until(lambda: len(ask("alerts")["alerts"]) >= 2 and "RagcaliperFaithfulnessLow" in str(ask("alerts")))
    for panel in json.loads((DEPLOY / "grafana/ragcaliper.json").read_text("utf-8"))["panels"]:
        for target in panel["targets"]:
            assert values(target["expr"]), target
