"""Time and peak memory to compare and gate two large runs: `python -m benchmarks.compare [SAMPLES]`."""

import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.retrieval import measure
from ragcaliper.results.info import MetricInfo, RunInfo
from ragcaliper.results.run import Run
from ragcaliper.samples.score import score_expr
from ragcaliper.settings import load_settings
from ragcaliper.store import Store

METRICS = ("faithfulness", "groundedness", "answer_relevancy", "context_precision", "context_recall", "mrr")
COMMANDS = (
    "compare base new --json",
    "compare base new --html page.html",
    "gate new --baseline base",
    "baseline base baseline.json",
    "gate new --baseline baseline.json",
)


def texts(rng: np.random.Generator, count: int, length: int) -> pl.Series:
    """They repeat after 100,000, which is further than any batch reaches."""
    distinct = min(count, 100_000)
    letters = rng.choice(np.frombuffer(b"etaoinshrdlu   ", np.uint8), distinct * length)
    return pl.Series(letters.view(f"S{length}")).cast(pl.String).gather(np.arange(count) % distinct)


def store_run(name: str, size: int, seed: int) -> None:
    """Six noisy metrics, three tags with 27 values, and 1.5 kB of text and findings for each sample."""
    gold, rng = np.random.default_rng(0), np.random.default_rng(seed)
    samples = pl.DataFrame(
        {
            "id": pl.arange(size, eager=True).cast(pl.String),
            "question": texts(gold, size, 60),
            "reference": texts(gold, size, 120),
            "answer": texts(rng, size, 200),
            "contexts": texts(rng, size, 800),
            **{f"tag{values}": gold.integers(values, size=size) for values in (2, 5, 20)},
        }
    ).with_columns(pl.concat_list("reference"), pl.concat_list("contexts"))
    values = pl.DataFrame(rng.beta(4, 1, (size, len(METRICS))), schema=METRICS)
    scores = values.select(score_expr(pl.col(metric), pl.lit("")).alias(metric) for metric in METRICS)
    findings = pl.DataFrame(
        {"declined": np.zeros(size, bool), "details": '{"note": "' + texts(rng, size, 300) + '"}'}
    )
    info = RunInfo(name=name, samples=size, status="finished", metrics=dict.fromkeys(METRICS, MetricInfo()))
    parts = {"samples": samples, "scores": scores, "findings": findings}
    with Store(load_settings()) as store:
        store.add(info, parts, Run(info, parts.get).summary)


def main(size: int = 100_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["RAGCALIPER_DB"] = f"sqlite:///{folder}/runs.db"
        with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts from its parent's
            for seed, name in enumerate(("base", "new"), 1):
                pool.submit(store_run, name, size, seed).result()
        for command in COMMANDS:
            seconds, megabytes, _ = measure(
                [sys.executable, "-m", "ragcaliper", *command.split()], Path(folder)
            )
            print(f"{seconds:5.1f} s {megabytes:6,.0f} MB  ragcaliper {command}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
