"""From TREC files to five printed means, whole process, beside pytrec_eval, ir_measures and ranx.

python -m benchmarks.retrieval --peers PYTHON, where that Python has the three peers installed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

CASES = {
    "small": (50, 50, "plain"),
    "deep": (7_000, 1_000, "plain"),
    "wide": (100_000, 50, "plain"),
    "deep-shuffled": (7_000, 1_000, "shuffled"),
    "wide-shuffled": (100_000, 50, "shuffled"),
    "deep-tabs": (7_000, 1_000, "tabs"),
    "wide-tabs": (100_000, 50, "tabs"),
}
METRICS = ("ndcg@10", "mrr", "recall@50", "precision@5", "map")
JUDGED, UNRETRIEVED = 10, 3

PEERS = {
    "pytrec_eval": """
import pytrec_eval as p
names = ["ndcg_cut_10", "recip_rank", "recall_50", "P_5", "map"]
judge = p.RelevanceEvaluator(p.parse_qrel(open(qrels)), names)
rows = judge.evaluate(p.parse_run(open(run))).values()
print([sum(row[name] for row in rows) / len(rows) for name in names])
""",
    "ir_measures": """
import ir_measures as m
names = [m.nDCG@10, m.RR, m.R@50, m.P@5, m.AP]
means = m.calc_aggregate(names, m.read_trec_qrels(qrels), m.read_trec_run(run))
print([means[name] for name in names])
""",
    "ranx": f"""
import ranx
means = ranx.evaluate(ranx.Qrels.from_file(qrels, "trec"), ranx.Run.from_file(run, "trec"), {list(METRICS)})
print([float(mean) for mean in means.values()])
""",
}


def write_files(folder: Path, queries: int, depth: int, form: str) -> None:
    """Scores of four decimals, so that some tie, and ten graded judgments a query, most near the top."""
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(0)
    pool = depth + UNRETRIEVED
    # Steps of a number coprime to the corpus size give each query distinct documents.
    documents = (rng.integers(9_000_000, size=(queries, 1)) + np.arange(pool) * 3_141_593) % 9_000_000
    scores = np.sort(rng.normal(12, 0.5, (queries, depth)))[:, ::-1]
    near_top = np.argpartition(rng.gumbel(np.log1p(np.arange(depth)), size=(queries, depth)), JUDGED)
    places = np.c_[near_top[:, : JUDGED - UNRETRIEVED], np.tile(np.arange(depth, pool), (queries, 1))]

    def lines(chosen: np.ndarray, second: str, **rest: object) -> pl.DataFrame:
        query = pl.int_range(pl.len()) // chosen.shape[1]
        return pl.DataFrame({"document": chosen.ravel()}).select(
            pl.format("q{}", query).alias("query"), pl.lit(second), pl.format("d{}", "document"), **rest
        )

    ranks, grades = np.tile(np.arange(1, depth + 1), queries), rng.integers(4, size=queries * JUDGED)
    tables = {
        "run": lines(documents[:, :depth], "Q0", rank=ranks, score=scores.ravel(), tag=pl.lit("run")),
        "qrels": lines(np.take_along_axis(documents, places, 1), "0", grade=grades),
    }
    for name, table in tables.items():
        ordered = table[rng.permutation(table.height)] if form == "shuffled" else table
        separator = "\t" if form == "tabs" else " "
        ordered.write_csv(folder / name, separator=separator, include_header=False, float_precision=4)


def measure(command: list[str], folder: Path) -> tuple[float, float, str]:
    """Wall seconds, peak megabytes and the output of one process."""
    started = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command[:3]} failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1024, output


def compare(folder: Path, peers: list[str], python: str, repeats: int) -> None:
    ours = [sys.executable, "-m", "ragcaliper", "retrieval", "qrels", "run", "--gain", "linear"]
    commands = {"ragcaliper": [*ours, "--metrics", ",".join(METRICS)]}
    commands |= {peer: [python, "-c", f"qrels, run = 'qrels', 'run'\n{PEERS[peer]}"] for peer in peers}
    summary = json.loads(measure([*commands["ragcaliper"], "--json"], folder)[2])["metrics"]
    runs: dict[str, list[tuple[float, float, str]]] = {name: [] for name in commands}
    for repeat in range(repeats):  # in turns, so that a busy minute hurts each alike
        for name, command in commands.items():
            if name != "ranx" or not repeat:
                runs[name].append(measure(command, folder))
    for name, timings in runs.items():
        seconds, megabytes, output = min(timings)
        print(f"  {name:12} {seconds:6.2f} s {megabytes:6,.0f} MB", end="")
        if name in peers:
            gap = max(abs(summary[m]["mean"] - x) for m, x in zip(METRICS, json.loads(output), strict=True))
            print(f"  {seconds / min(runs['ragcaliper'])[0]:5.1f}x ours, means within {gap:.0e}", end="")
        print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", default=sys.executable, help="a Python that has the peers")
    parser.add_argument("--against", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--repeats", type=int, default=3, help="the best counts; ranx is slow, and runs once")
    options = parser.parse_args()
    for case in options.cases:
        print("{}: {:,} queries x {:,} documents, {}".format(case, *CASES[case]), flush=True)
        with tempfile.TemporaryDirectory() as folder:
            # In a process of its own, since a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write_files, Path(folder), *CASES[case]).result()
            compare(Path(folder), options.against, str(Path(options.peers).absolute()), options.repeats)


if __name__ == "__main__":
    main()
