"""Time and peak memory of reading samples, beside pandas loading the same file.

python -m benchmarks.reader [--rows 100000] [--formats jsonl,csv,parquet]

pandas only parses: it decodes the lists of a spreadsheet, but maps, checks and hashes nothing.
"""

import argparse
import multiprocessing
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl

WORDS = "the depot opens at seven and ferry tickets cost nine euros 仓库 七点 开门 保修 三年 可以 退货"

MEASURE = """
import resource, sys, time
path = sys.argv[1]
{imports}
start = time.perf_counter()
{read}
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""
OURS = MEASURE.format(imports="from ragcaliper.samples.reader import read_samples", read="read_samples(path)")
PANDAS = {
    "jsonl": "pd.read_json(path, lines=True)",
    "csv": "pd.read_csv(path, converters={'contexts': json.loads, 'relevant_ids': json.loads})",
    "parquet": "pd.read_parquet(path)",
    "xlsx": "pd.read_excel(path)[['contexts', 'relevant_ids']].map(json.loads)",
}


def make_samples(rows: int) -> pl.DataFrame:
    """Rows of about 1 kB in two scripts, with three contexts each and no ids."""
    rng = random.Random(0)

    def text(words: int) -> pl.Expr:
        pool = pl.Series([" ".join(rng.choices(WORDS.split(), k=words)) for _ in range(1000)])
        return pl.lit(pool).gather(pl.col("row") % 1000) + pl.format(" {}.", "row")

    return pl.DataFrame({"row": range(rows)}).select(
        question=text(8),
        answer=text(25),
        contexts=pl.concat_list(text(40), text(40), text(40)),
        ground_truth=text(12),
        relevant_ids=pl.concat_list(pl.format("d{}", "row")),
        topic=pl.format("topic-{}", pl.col("row") % 7),
    )


def write(rows: int, path: Path) -> None:
    write_frame(make_samples(rows), path)


def write_frame(samples: pl.DataFrame, path: Path) -> None:
    if path.suffix == ".jsonl":
        return samples.write_ndjson(path)
    if path.suffix == ".parquet":
        return samples.write_parquet(path)
    lists = [name for name, kind in samples.schema.items() if kind.is_nested()]
    cells = samples.with_columns(
        pl.format('["{}"]', pl.col(name).list.join('", "')).alias(name) for name in lists
    )
    if path.suffix == ".csv":
        return cells.write_csv(path)
    cells.write_excel(path)
    return None


def measure(program: str, path: Path) -> str:
    """In a process of its own, so that the peak memory is that of this reading alone."""
    done = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True, check=True)
    seconds, megabytes = map(float, done.stdout.split())
    return f"{seconds:6.2f} s {megabytes:6.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--formats", default="jsonl,csv,parquet")
    parser.add_argument("--ours-only", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in options.formats.split(","):
            path = Path(folder, f"samples.{name}")
            # In another process, since a child inherits its parent's peak memory.
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.apply(write, (options.rows, path))
            line = f"{name:8} {path.stat().st_size / 2**20:6.0f} MB   ragcaliper {measure(OURS, path)}"
            if not options.ours_only:
                program = MEASURE.format(imports="import json, pandas as pd", read=PANDAS[name])
                line += f"   pandas {measure(program, path)}"
            print(line, flush=True)


if __name__ == "__main__":
    main()
