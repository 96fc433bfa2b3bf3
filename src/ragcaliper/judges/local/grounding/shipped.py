"""The trained files that ship with the package. `training/` makes them."""

import hashlib
from functools import cache
from pathlib import Path

ADAPTER = Path(__file__).with_name("adapter.safetensors")
CALIBRATION = Path(__file__).with_name("calibration.json")

_METHOD = 5
"""Raise this with any change, here or in `ragcaliper.text`, that can move a claim or its probability."""


@cache
def version() -> str:
    """Identifies the method and the weights."""
    digest = hashlib.blake2b(digest_size=4)
    for path in (ADAPTER, CALIBRATION):
        digest.update(path.read_bytes())
    return f"{_METHOD}-{digest.hexdigest()}"
