"""What the relevancy and correctness benchmarks share: reading the data, and fitting the small models."""

import json
import random
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from ragcaliper.judges.local import fitted
from ragcaliper.judges.local.workers import available_cores


def read(path: Path, split: str | None = None, most: int | None = None) -> list[dict]:
    """A seeded sample of a split. Where the file has no split, half of its source documents are `fit`."""
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    for row in rows:
        row.setdefault("split", ("fit", "test")[zlib.crc32(row["group"].encode()) % 2])
    rows = [row for row in rows if split in (None, row["split"])]
    return random.Random(0).sample(rows, min(most or len(rows), len(rows)))


def on_all_cores(function, arguments: list[tuple]) -> list:
    with ThreadPoolExecutor(available_cores()) as pool:
        return list(pool.map(lambda each: function(*each), arguments))


def fit(model: str, examples: list[tuple[dict, int, float]]) -> None:
    """Fit (features, label, weight) and write the result into the package. A row may set its own "bias"."""
    names = ["bias", *(name for name in examples[0][0] if name != "bias")]
    table = np.array([[features.get(name, 1) for name in names] for features, _, _ in examples], float)
    _, labels, weights = zip(*examples, strict=True)
    regression = LogisticRegression(C=3, fit_intercept=False, max_iter=2000).fit(table, labels, weights)
    found = dict(zip(names, regression.coef_[0].round(3).tolist(), strict=True))
    print(f"{model}, from {len(examples)} examples: {found}")
    kept = json.loads(fitted.FILE.read_bytes())
    fitted.FILE.write_text(json.dumps(kept | {model: found}, indent=2) + "\n")
