"""A model's tensors, read from its safetensors file as they are needed."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import load_file

from ragcaliper.judges.local.sources import WEIGHTS

Floats = NDArray[np.float32]


class Weights:
    """Tensors by name, without the architecture's prefix, and with an adapter's changes.

    In an adapter, `NAME.lora_b @ NAME.lora_a` is added to `NAME.weight`, `encoder.layer.N.flags` holds the
    vectors that tokens' flags add to that layer's input, and any of the model's own tensors is replaced.
    """

    def __init__(self, folder: Path, adapter: Path | None = None) -> None:
        self.config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
        self._path = folder / WEIGHTS
        self._file = self._open()
        stored = self._file.keys()
        self._names = {name.removeprefix("deberta.").removeprefix("bert."): name for name in stored}
        self._table = self._file.get_slice(self._names["embeddings.word_embeddings.weight"])
        self.adapter: dict[str, Floats] = {
            name: tensor.astype(np.float32)
            for name, tensor in (load_file(adapter) if adapter else {}).items()
        }

    def _open(self) -> Any:
        return safe_open(self._path, "numpy")

    def base(self, name: str) -> Floats:
        # A mapping of its own lets the pages go again, which matters while a graph is being built.
        with self._open() as file:
            return np.asarray(file.get_tensor(self._names[name]), np.float32)

    def __getitem__(self, name: str) -> Floats:
        return self.adapter[name] if name in self.adapter else self.base(name)

    def linear(self, name: str) -> tuple[Floats, Floats]:
        """The matrix, as [out, in], and the bias."""
        matrix = self[f"{name}.weight"]
        if f"{name}.lora_a" in self.adapter:
            matrix = matrix + self[f"{name}.lora_b"] @ self[f"{name}.lora_a"]
        return matrix, self[f"{name}.bias"]

    def embed(self, ids: Sequence[int]) -> Floats:
        """Rows of the word table. It is most of the file, so it stays on disk, mapped into memory."""
        return np.concatenate([self._table[id : id + 1] for id in ids], dtype=np.float32)
