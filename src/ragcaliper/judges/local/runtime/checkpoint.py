"""A model's folder, with clear errors for one that ragcaliper cannot run."""

import json
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from ragcaliper.errors import JudgeUnavailableError
from ragcaliper.judges.local.runtime.lazy import Lazy
from ragcaliper.judges.local.runtime.network import Network
from ragcaliper.judges.local.runtime.tokens import Tokenizer
from ragcaliper.judges.local.sources import Source
from ragcaliper.language import tr

T = TypeVar("T")

_PROBE = (
    "The depot opens at 7 on weekdays, and parcels over 20 kg cost more. "
    "仓库工作日七点开门，超过二十公斤的包裹另行收费。"
)


class Checkpoint:
    def __init__(self, source: Source, required: Mapping[str, tuple[object, ...]]) -> None:
        """`required` gives the values that keys of config.json may have; None among them allows absence."""
        self.folder = source.locate()
        self._source = source
        self.config = self.read("config.json")
        for key, allowed in required.items():
            if self.config.get(key) not in allowed:
                raise self.unsuitable(f"{key} = {self.config.get(key)}")
        self.tokenizer = self._intact(lambda: Tokenizer(self.folder / "tokenizer.json"))

    def read(self, name: str) -> dict[str, Any]:
        path = self.folder / name
        return self._intact(lambda: dict(json.loads(path.read_bytes()))) if path.is_file() else {}

    def network(self, adapter: Path | None = None) -> Lazy[Network]:
        probe = [self.tokenizer.start, *self.tokenizer.ids(_PROBE), self.tokenizer.end]
        load = partial(Network, self.folder, adapter, self._source.settings.precision, probe)
        return Lazy(lambda: self._intact(load))

    def unsuitable(self, fact: str) -> JudgeUnavailableError:
        return JudgeUnavailableError(
            tr(
                f"The model {self._source.name} cannot be used: it has {fact}. "
                "`nli_model` must be a DeBERTa-v3 model with the labels entailment, neutral and "
                "contradiction, and `embedding_model` a BERT model.",
                f"无法使用模型 {self._source.name}：其配置为 {fact}。`nli_model` 须为带 entailment、neutral、"
                "contradiction 三个标签的 DeBERTa-v3 模型，`embedding_model` 须为 BERT 模型。",
            )
        )

    def _intact(self, load: Callable[[], T]) -> T:
        try:
            return load()
        except CancelledError:
            raise
        except Exception as error:  # tokenizers, safetensors and onnxruntime share no narrower class
            raise JudgeUnavailableError(
                tr(
                    f"The model in {self.folder} cannot be loaded: {error!r}. "
                    "If its files are damaged, delete that folder and run `ragcaliper models pull`.",
                    f"无法加载 {self.folder} 中的模型：{error!r}。"
                    "如果文件已损坏，请删除该目录，再运行 `ragcaliper models pull`。",
                )
            ) from error
