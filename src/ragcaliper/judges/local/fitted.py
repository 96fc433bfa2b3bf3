"""The small logistic models behind relevance and short answers. Their benchmarks refit them with `--fit`."""

import json
import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path

FILE = Path(__file__).with_name("fitted.json")

Features = Mapping[str, float]


@cache
def weights() -> dict[str, Features]:
    """For each model, the weight of each feature and a bias."""
    return dict(json.loads(FILE.read_bytes()))


def probability(model: str, features: Features) -> float:
    own = weights()[model]
    return 1 / (1 + math.exp(-own["bias"] - sum(own[name] * value for name, value in features.items())))
