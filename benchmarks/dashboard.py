"""Each page's time with a million scored traces and 100 runs: `python -m benchmarks.dashboard DATABASE_URL`.

An empty database is filled first, which takes some minutes. The server is a process of its own.
"""

import random
import re
import subprocess
import sys
import time
from statistics import median

import httpx2

from benchmarks.traffic import fill
from ragcaliper import evaluate
from ragcaliper.settings import load_settings
from ragcaliper.store import Store
from ragcaliper.store.traffic import Traffic

TRACES, RUNS, SAMPLES, REPEATS = 1_000_000, 100, 1_000, 5


def gold(seed):
    chance, pages = random.Random(seed), [f"page-{n}" for n in range(12)]
    return [
        {
            "id": f"q{n}",
            "question": f"What does plan {n} cost?",
            "answer": f"Plan {n} costs {chance.randrange(99)} euros a month.",
            "retrieved_ids": chance.sample(pages, 10),
            "relevant_ids": pages[:2],
            "topic": f"topic-{n % 8}",
        }
        for n in range(SAMPLES)
    ]


def pages(store):
    new, base = (run.info.id for run in store.runs(2))
    line = Traffic(store).page(limit=1).lines[0]
    yield from (
        "/runs",
        "/trends?last=100",
        f"/compare?base={base}&new={new}",
        "/actions",
        "/alerts",
        "/docs",
    )
    yield from (f"/runs/{new}{tab}" for tab in ("", "/samples", "/samples/500", "/slices", "/diagnosis"))
    yield from (f"/live?period={period}" for period in ("1h", "24h", "7d", "30d", "365d"))
    yield from (f"/live?period=30d&segment={line.segment}", f"/live/trace?id={line.id}")
    filters = [
        "",
        "page=200",
        "q=refund",
        "q=nowhere",
        f"segment={line.segment}",
        f"session={line.session or 1}",
    ]
    filters += [f"show={each}" for each in ("unfaithful", "refused", "disliked", "flagged", "failed")]
    for each in filters:
        yield from (f"/live/traces?period=30d&{each}&sort={key}" for key in ("-time", "faithfulness"))
    yield "/live/traces?period=1h&sort=faithfulness"


def measure(client, path):
    started = time.perf_counter()
    client.get(path).raise_for_status()
    return 1000 * (time.perf_counter() - started)


def main(url):
    with Store(load_settings(db=url)) as store:
        if not Traffic(store).page(limit=1).lines:
            fill(store, TRACES)
        for seed in range(len(store.runs()), RUNS):
            evaluate(gold(seed), metrics="mrr,ndcg@10,recall@5,precision@5", db=url)
        paths = list(pages(store))
    command = [
        sys.executable,
        "-c",
        "import sys, ragcaliper; ragcaliper.serve(db=sys.argv[1], server={'port': 0})",
        url,
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(filter(None, (re.search(r"http://[\d.:]+", line) for line in server.stderr)))[0]
            client = httpx2.Client(base_url=address, trust_env=False, timeout=120)
            while not client.get("/healthz").is_success:
                time.sleep(0.5)
            print(" first  median  slowest (ms)")
            for path in paths:
                first, *later = (measure(client, path) for _ in range(1 + REPEATS))
                print(f"{first:6.0f} {median(later):7.0f} {max(later):8.0f}  {path}", flush=True)
        finally:
            server.terminate()


if __name__ == "__main__":
    main(sys.argv[1])
