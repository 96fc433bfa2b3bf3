"""Intake under load, and `/v1/check` beside it: `python -m benchmarks.intake [SECONDS] [TRACES_A_SECOND]`.

A real server samples 5% and scores with the local judge. This process sends gzipped protobuf, in exports
of 170 traces with three spans each, and so shares the machine with it. Memory is read from /proc (Linux).
"""

import gzip
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import numpy as np
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks.guard import FACTS, sample

TRACES = 170
HEADERS = {"Content-Type": "application/x-protobuf", "Content-Encoding": "gzip"}


def exports(random):
    request = ExportTraceServiceRequest()
    spans = request.resource_spans.add().scope_spans.add().spans
    for number in range(TRACES):
        row = sample(FACTS["zh" if number % 2 else "en"], random)
        documents = {
            f"retrieval.documents.{at}.document.content": each for at, each in enumerate(row["contexts"])
        }
        prompt = {"llm.input_messages.0.message.content": "\n".join(row["contexts"])}
        kinds = {
            "CHAIN": {
                "input.value": "Compare the plans.",
                "output.value": row["answer"],
                "user.id": f"u{number}",
            },
            "RETRIEVER": documents,
            "LLM": prompt | {"llm.output_messages.0.message.content": row["answer"]},
        }
        for at, (kind, attributes) in enumerate(kinds.items()):
            span = spans.add(span_id=bytes([at + 1] * 8), parent_span_id=bytes([1] * 8) if at else b"")
            for key, value in (attributes | {"openinference.span.kind": kind}).items():
                span.attributes.add(key=key).value.string_value = value
    while True:
        ids = [random.bytes(16) for _ in range(TRACES)]
        for at, span in enumerate(spans):
            span.trace_id = ids[at // 3]
        yield gzip.compress(request.SerializeToString(), 1)


@contextmanager
def server():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "ragcaliper", "serve", "--port", str(port)]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder) as process,
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client,
    ):
        try:
            while process.poll() is None:
                with suppress(httpx2.TransportError):
                    if client.get("/healthz").is_success:
                        break
                time.sleep(0.2)
            yield client, process.pid
        finally:
            process.terminate()


def check(client, until, pause):
    random, seconds = np.random.default_rng(0), []
    while time.monotonic() < until:
        row, started = sample(FACTS["zh" if len(seconds) % 2 else "en"], random), time.monotonic()
        assert client.post("/v1/check", json=row).json()["verdict"] != "unchecked"
        seconds.append(time.monotonic() - started)
        time.sleep(pause)
    return "p50 {:.2f} s, p95 {:.2f} s (n = {})".format(*np.percentile(seconds, (50, 95)), len(seconds))


def megabytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") >> 20


def load(client, pid, seconds, rate):
    started, sent, memory = time.monotonic(), 0, {}
    for body in exports(np.random.default_rng(0)):
        if (elapsed := time.monotonic() - started) >= seconds:
            break
        time.sleep(max(sent / rate - elapsed, 0))
        client.post("/v1/traces", content=body, headers=HEADERS).raise_for_status()
        sent += TRACES
        memory[int(6 * elapsed / seconds)] = megabytes(pid)
    print(
        f"{sent:,} traces at {sent / (time.monotonic() - started):,.0f} a second. MB: {list(memory.values())}"
    )


def main(seconds=60.0, rate=2_000.0):
    with server() as (client, pid), ThreadPoolExecutor(1) as pool:
        if not rate:  # as fast as it goes, with no checks
            load(client, pid, seconds, float("inf"))
            return
        print("check, idle:", check(client, time.monotonic() + min(seconds / 3, 15), 0))
        checks = pool.submit(check, client, time.monotonic() + seconds, 0.3)
        load(client, pid, seconds, rate)
        print("check, under load:", checks.result())
        print(
            *re.findall(
                r"^ragcaliper_traces_(?:received|picked|scored)_total .*", client.get("/metrics").text, re.M
            ),
            sep="\n",
        )


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
