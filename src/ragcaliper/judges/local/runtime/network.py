"""One model under onnxruntime: its graph is built once, kept on disk, and checked on each machine."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from ragcaliper.judges.cache import fingerprint
from ragcaliper.judges.local.runtime.weights import Floats, Weights
from ragcaliper.judges.local.sources import WEIGHTS, digest, silence_telemetry
from ragcaliper.judges.local.workers import stop_if_abandoned
from ragcaliper.language import tr
from ragcaliper.settings.local import Precision

FORMAT = 2
"""Raised whenever the graphs change, so that kept graphs and judgments are made again."""

_AGREEMENT = 0.95
"""The least mean cosine between the 8-bit graph's states and the exact ones."""

_log = logging.getLogger(__name__)


class Network:
    """Runs one sequence on one core, from any number of threads. No sequence can affect another's result."""

    def __init__(
        self, folder: Path, adapter: Path | None, precision: Precision, probe: Sequence[int]
    ) -> None:
        self._weights = Weights(folder, adapter)
        changes = adapter and hashlib.blake2b(adapter.read_bytes()).hexdigest()
        self._key = fingerprint(FORMAT, digest(folder / WEIGHTS), self._weights.config, changes, list(probe))
        session = self._open_if_accurate(probe) if precision == "int8" else None
        self.precision: Precision = "int8" if session else "float32"
        self._session = session or self._open("float32")

    def run(self, ids: Sequence[int], flags: Sequence[int] | None = None) -> list[Floats]:
        """The last layer's states, then the logits if the model has any."""
        return self._run(self._session, ids, flags)

    def _run(self, session: Any, ids: Sequence[int], flags: Sequence[int] | None = None) -> list[Floats]:
        stop_if_abandoned()
        inputs = {"words": self._weights.embed(ids), "flags": np.array(flags or [0] * len(ids), np.int64)}
        return list(session.run(None, {wanted.name: inputs[wanted.name] for wanted in session.get_inputs()}))

    def _open_if_accurate(self, probe: Sequence[int]) -> Any | None:
        """Checked at every start: 8-bit sums overflow on some processors, and a cache can be moved."""

        def exact() -> bytes:
            return self._run(_start(self._build("float32")), probe)[0].tobytes()

        kept = _kept(f"{self._key}.probe", exact)
        session = self._open("int8")
        found = self._run(session, probe)[0]
        expected = np.frombuffer(kept.read_bytes() if isinstance(kept, Path) else kept, np.float32)
        expected = expected.reshape(found.shape)
        lengths = np.linalg.norm(found, axis=1) * np.linalg.norm(expected, axis=1)
        if np.mean(np.vecdot(found, expected) / lengths) >= _AGREEMENT:
            return session
        _log.warning(
            tr(
                "8-bit arithmetic is inaccurate for this model on this processor; using the slower 32 bits.",
                "该模型在此处理器上的 8 位运算不够准确，已改用较慢的 32 位运算。",
            )
        )
        return None

    def _open(self, precision: Precision) -> Any:
        graph = partial(_kept, f"{self._key}.{precision}.onnx", partial(self._build, precision))
        if isinstance(kept := graph(), Path):
            with suppress(Exception):  # onnxruntime's errors share no narrower class
                return _start(kept)
            kept.unlink(missing_ok=True)  # damaged, as by a power cut
            kept = graph()
        return _start(kept)

    def _build(self, precision: Precision) -> bytes:
        from ragcaliper.judges.local.runtime.architectures import build

        return build(self._weights, precision)


def _start(graph: Path | bytes) -> Any:
    silence_telemetry()
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every length of sequence
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _kept(name: str, make: Callable[[], bytes]) -> Path | bytes:
    """The cached file, which one process makes while the others wait; its content if it cannot be kept."""
    silence_telemetry()
    from huggingface_hub.constants import HF_ASSETS_CACHE

    path = Path(HF_ASSETS_CACHE, "ragcaliper", name)
    made = None
    with suppress(OSError):
        if not path.exists():
            with FileLock(f"{path}.lock"):
                if not path.exists():
                    made = make()
                    draft = Path(f"{path}.part")
                    draft.write_bytes(made)
                    draft.replace(path)
        return path
    return made or make()
