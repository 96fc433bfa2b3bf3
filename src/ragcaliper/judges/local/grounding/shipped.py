"""The trained files that ship with the package. `training/` makes them."""

import hashlib
from functools import cache
from pathlib import Path

from ragcaliper.settings.local import ENGLISH_MODEL, NLI_MODEL

_FOLDER = Path(__file__).with_name("adapters")
ADAPTERS = {NLI_MODEL: _FOLDER / "multilingual.safetensors", ENGLISH_MODEL: _FOLDER / "english.safetensors"}
"""By the model that each was trained on. Its calibration lies beside it, as JSON."""

_METHOD = 6
"""Raise this with any change, here or in `ragcaliper.text`, that can move a claim or its probability."""


@cache
def version() -> str:
    """Identifies the method and the weights."""
    digest = hashlib.blake2b(digest_size=4)
    for adapter in ADAPTERS.values():
        digest.update(adapter.read_bytes() + adapter.with_suffix(".json").read_bytes())
    return f"{_METHOD}-{digest.hexdigest()}"
