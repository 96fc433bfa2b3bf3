"""The sentence encoder: a vector for a text of any length."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ragcaliper.judges.local.runtime.checkpoint import Checkpoint
from ragcaliper.judges.local.runtime.weights import Floats

BERT: dict[str, tuple[object, ...]] = {
    "model_type": ("bert",),
    "position_embedding_type": (None, "absolute"),
    "hidden_act": ("gelu",),
}


class Encoder:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._tokenizer = checkpoint.tokenizer
        self._size: int = checkpoint.config["hidden_size"]
        trained_on = checkpoint.read("sentence_bert_config.json").get("max_seq_length")
        self._window: int = (trained_on or checkpoint.config["max_position_embeddings"]) - 2
        self._first_token_only = checkpoint.read("1_Pooling/config.json").get("pooling_mode_cls_token", False)
        self.network = checkpoint.network()
        self._vector = lru_cache(maxsize=1 << 13)(self._pool)
        self._part_states = lru_cache(maxsize=64)(self._run)

    def embed(self, texts: Sequence[str]) -> Floats:
        """A unit row for each text. A text longer than the model knows is the mean of its equal parts."""
        return np.array([self._vector(text) for text in texts], np.float32).reshape(-1, self._size)

    def states(self, text: str) -> Floats:
        """A row for each token of the text, read in its context."""
        return np.concatenate([self._part_states(part)[1:-1] for part in self._parts(text)])

    def _pool(self, text: str) -> Floats:
        parts = map(self._part_states, self._parts(text))
        total: Floats = np.sum([s[0] if self._first_token_only else s.mean(axis=0) for s in parts], axis=0)
        return total / np.linalg.norm(total)

    def _parts(self, text: str) -> list[tuple[int, ...]]:
        ids = self._tokenizer.ids(text)
        return [tuple(part.tolist()) for part in np.array_split(ids, math.ceil(len(ids) / self._window) or 1)]

    def _run(self, ids: tuple[int, ...]) -> Floats:
        return self.network().run([self._tokenizer.start, *ids, self._tokenizer.end])[0]
