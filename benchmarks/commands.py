"""Every job that needs no model, through the command line, Python and HTTP, on a small and a large input.

python -m benchmarks.commands [--sizes 100 100000]

The work of the models is timed by `local_speed`, `guard` and `gold_scale`, and live traffic by `traffic` and
`dashboard`.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import httpx2

import ragcaliper

METRICS = "recall@50,precision@5,mrr,ndcg@10"
COMMANDS = (
    "--help",
    f"eval base.jsonl --metrics {METRICS} --name base",
    f"eval new.jsonl --metrics {METRICS} --name new --by topic --html page.html --out rows.jsonl",
    "rejudge base --metrics map",
    "runs",
    "show new",
    "show new q7",
    "runs export new run.zip",
    "compare base new",
    "baseline base baseline.json",
    "gate new --baseline baseline.json --tolerance 0.5",
    "trend",
    "diagnose new --baseline base",
    "action add Rerank --run new --cost 1",
    "cases add new",
    "chunks gold.jsonl corpus.jsonl",
    "gold sample new.jsonl -n 50 --out sampled.jsonl",
    "gold diff base.jsonl new.jsonl",
    "review draw new --rubric author --size 50 --name queue",
    "review agreement labels.jsonl",
    "experiment analyze events.jsonl",
    "kpi events.jsonl",
    "redteam --target ragcaliper.demo:answer_careful",
)
CALLS: dict[str, Callable[[], object]] = {
    "evaluate": lambda: ragcaliper.evaluate("new.jsonl", METRICS, progress=False),
    "load_run().to_polars": lambda: ragcaliper.load_run("new").to_polars(),
    "compare": lambda: ragcaliper.compare("base", "new"),
    "diagnose().to_dict": lambda: ragcaliper.diagnose("new").to_dict(),
}
ROUTES = (
    "/runs",
    "/runs/new",
    "/runs/new/samples",
    "/runs/new/slices",
    "/runs/new/diagnosis",
    "/compare?base=base&new=new",
    "/v1/runs/new",
    "/v1/runs/new/samples",
)
PROGRAM = [sys.executable, "-m", "ragcaliper"]


def write(name: str, rows: Iterable[dict]) -> None:
    with Path(name).open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def write_inputs(size: int) -> None:
    dice = random.Random(size)
    words = ["".join(dice.choices("aeioulmnrst", k=6)) for _ in range(5_000)] + list("仓库退货保修会员发票")
    texts = [" ".join(dice.choices(words, k=30)) + "." for _ in range(size)]
    asked = [
        {"id": f"q{n}", "question": text[:60] + "?", "topic": f"t{n % 12}"} for n, text in enumerate(texts)
    ]
    for name, depth in (("base", 8), ("new", 9)):
        ranked = ([f"d{n + at}" for at in dice.sample(range(depth), 6)] for n in range(size))
        rows = (row | {"answer": texts[n], "relevant_ids": [f"d{n}"]} for n, row in enumerate(asked))
        write(f"{name}.jsonl", (row | {"retrieved_ids": ids} for row, ids in zip(rows, ranked, strict=True)))
    write("corpus.jsonl", ({"id": f"d{n}", "text": text} for n, text in enumerate(texts)))
    write("gold.jsonl", (row | {"evidence": [texts[n]]} for n, row in enumerate(asked[: size // 20])))
    write(
        "labels.jsonl",
        ({"item": n // 2, "rater": "ab"[n % 2], "label": dice.choice("xy")} for n in range(size)),
    )
    events = ({"user_id": n, "variant": "AB"[n % 2], "faithfulness": dice.random()} for n in range(size))
    write("events.jsonl", (event | {"click": int(dice.random() < 0.3)} for event in events))


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def timings(size: int) -> dict[str, float]:
    write_inputs(size)
    run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
    found = {"import ragcaliper": seconds(partial(run, [sys.executable, "-c", "import ragcaliper"]))}
    found |= {line: seconds(partial(run, [*PROGRAM, *line.split()])) for line in COMMANDS}
    found |= {f"Python: {name}": seconds(call) for name, call in CALLS.items()}
    command, quiet = [*PROGRAM, "serve", "--port", "0"], os.environ | {"RAGCALIPER_MONITOR__SCORE": "false"}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=quiet) as server:
        try:
            url = next(filter(None, (re.search(r"http://[\d.:]+", line) for line in server.stderr)))[0]
            with httpx2.Client(base_url=url, timeout=120) as client:
                while client.get("/healthz").status_code != 200:
                    time.sleep(0.1)
                for route in ROUTES:
                    found[f"GET {route}"] = seconds(lambda route=route: client.get(route).raise_for_status())
        finally:
            server.kill()
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 100_000])
    columns, home = [], Path.cwd()
    for size in parser.parse_args().sizes:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            columns.append(timings(size))
            os.chdir(home)
    for name in columns[0]:
        print(*(f"{column[name]:6.2f}" for column in columns), name, sep="  ")


if __name__ == "__main__":
    main()
