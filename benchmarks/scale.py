"""Time and peak memory of `ragcaliper eval` as a file grows, and its speed as a Dask cluster does.

python -m benchmarks.scale rows [--formats jsonl,csv,parquet] [--options "--out out.jsonl"]
python -m benchmarks.scale target --samples 1000000
python -m benchmarks.scale workers DATA [--samples 150]
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.retrieval import measure
from tests.runs.cluster import Dask

RAGCALIPER = [sys.executable, "-m", "ragcaliper"]
EVAL = [*RAGCALIPER, "eval"]
RANKING = "recall@50,precision@5,mrr,ndcg@10"
APPLICATION = """
import secrets

async def answer(question):
    number = int(question.split()[-1])
    ids = [f"d{number + at - number % 5}" for at in range(20)]
    return {"answer": secrets.token_hex(100), "contexts": [secrets.token_hex(400)], "retrieved_ids": ids}
"""


def write(rows: int, path: Path) -> None:
    """Rows of about 1 kB of text, with 20 ranked ids each."""
    import polars as pl

    from benchmarks.reader import make_samples, write_frame

    near = (
        pl.format("d{}", pl.int_range(pl.len()) * (1 + pl.int_range(pl.len()) % 5 // 4) - at)
        for at in range(-3, 17)
    )
    write_frame(make_samples(rows).with_columns(retrieved_ids=pl.concat_list(near)), path)


def growth(formats: list[str], options: list[str]) -> None:
    for suffix in formats:
        for rows in (100_000, 1_000_000):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, f"rows.{suffix}")
                with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts from its parent's
                    pool.submit(write, rows, path).result()
                metrics = ["--metrics", RANKING, "--by", "topic"]
                seconds, megabytes, _ = measure([*EVAL, path.name, *metrics, *options], Path(folder))
                size = path.stat().st_size / 1e6
                print(
                    f"{suffix:8}{rows:10,} rows {size:6,.0f} MB: {seconds:5.1f} s {megabytes:6,.0f} MB",
                    flush=True,
                )


def ask_and_rejudge(rows: int) -> None:
    """The application answers at once, with 1 kB of text and 20 ranked ids."""
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).joinpath("app.py").write_text(APPLICATION)
        with (folder / "gold.jsonl").open("w") as file:
            for at in range(rows):
                print(json.dumps({"question": f"Question {at}", "relevant_ids": [f"d{at}"]}), file=file)
        asking = ["eval", "gold.jsonl", "--target", "app:answer", "--metrics", RANKING]
        for command in (asking, ["rejudge", "latest"]):
            seconds, megabytes, _ = measure([*RAGCALIPER, *command], folder)
            print(f"{command[0]:8}{rows:10,} rows: {seconds:5.1f} s {megabytes:6,.0f} MB", flush=True)


def speed_up(data: Path, samples: int) -> None:
    """Each worker is held to a core of its own. The scheduler and the client share the same cores."""
    lines = (data / "faithfulness" / "ragtruth_qa.jsonl").read_bytes().splitlines(keepends=True)
    with tempfile.TemporaryDirectory() as name, Dask(folder := Path(name)) as dask:
        (folder / "warm.jsonl").write_bytes(b"".join(lines[-6:]))
        (folder / "rows.jsonl").write_bytes(b"".join(lines[:samples]))
        options = [
            "--metrics",
            "faithfulness,answer_relevancy,refusal_rate",
            "--json",
            "--cluster",
            dask.address,
        ]
        for count, core in enumerate(sorted(os.sched_getaffinity(0))[:2], 1):
            os.sched_setaffinity(dask.add_worker().pid, [core])
            measure([*EVAL, "warm.jsonl", *options], folder)
            seconds, _, output = measure([*EVAL, "rows.jsonl", *options], folder)
            shutil.rmtree(folder / ".ragcaliper")
            mean = json.loads(output)["metrics"]["faithfulness"]["mean"]
            print(
                f"{count} workers: {seconds:.1f} s, {samples / seconds:.2f} samples/s, faithfulness {mean}",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["rows", "target", "workers"])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--formats", default="jsonl,csv,parquet")
    parser.add_argument("--options", default="")
    parser.add_argument("--samples", type=int, default=150)
    options = parser.parse_args()
    if options.what == "rows":
        growth(options.formats.split(","), options.options.split())
    elif options.what == "target":
        ask_and_rejudge(options.samples)
    else:
        speed_up(options.data, options.samples)


if __name__ == "__main__":
    main()
