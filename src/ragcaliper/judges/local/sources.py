"""Where a model's files are, how they get there, and what tells one model from another."""

import hashlib
import logging
import os
import shutil
import sys
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from ragcaliper.errors import InputError, JudgeUnavailableError
from ragcaliper.judges.local.workers import abandonable
from ragcaliper.language import tr
from ragcaliper.settings.local import EMBEDDING_MODEL, ENGLISH_MODEL, NLI_MODEL, LocalSettings

WEIGHTS = "model.safetensors"
_REQUIRED = ("config.json", "tokenizer.json", WEIGHTS)
_OPTIONAL = ("sentence_bert_config.json", "1_Pooling/config.json")

# The adapter and the calibrations were fitted on exactly these weights.
_REVISIONS = {
    NLI_MODEL: "b5113eb38ab63efdd7f280f8c144ea8b13f978ce",
    ENGLISH_MODEL: "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
    EMBEDDING_MODEL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
_DIGESTS = {
    "760ecca02b611447": NLI_MODEL,
    "cc2a8d9cf377e7e6": ENGLISH_MODEL,
    "a40b2993df71caf9": EMBEDDING_MODEL,
}

_log = logging.getLogger(__name__)


def digest(weights: Path) -> str:
    """A hash of 256 places spread over the file: any training changes it, and it takes milliseconds."""
    size = weights.stat().st_size
    hashed = hashlib.blake2b(str(size).encode(), digest_size=8)
    with weights.open("rb") as file:
        for position in range(0, size, size // 256 + 1):
            file.seek(position)
            hashed.update(file.read(1024))
    return hashed.hexdigest()


def silence_telemetry() -> None:
    """Both libraries read these once, as they are imported."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def _bar() -> Any:
    """Under a run's own bar, which takes over standard error, each refresh is a line, so there are few."""
    from huggingface_hub.utils.tqdm import tqdm

    seconds = 0.1 if sys.stderr is sys.__stderr__ else 5

    class Bar(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"mininterval": seconds, "leave": False})  # type: ignore[no-untyped-call]

    return Bar


@dataclass(frozen=True)
class Source:
    """A model as the user named it."""

    name: str
    settings: LocalSettings

    @cached_property
    def identity(self) -> str:
        """The same for the same weights wherever they lie, and known without loading or fetching them."""
        if not (self._own_folder / WEIGHTS).is_file():
            return self.name
        found = digest(self._own_folder / WEIGHTS)
        return _DIGESTS.get(found, f"{self._own_folder.resolve().name}@{found}")

    def locate(self) -> Path:
        """The folder with the model's files, which are downloaded if this machine does not have them."""
        if self._own_folder.is_dir():
            return self._complete(self._own_folder)
        if self.settings.folder:
            return self._complete(self.settings.folder.expanduser() / self._subfolder)
        return self._from_hub()

    def copy_to(self, folder: Path) -> Path:
        """Put plain copies of the files where the setting `folder` will find them."""
        source, target = self.locate(), folder / self._subfolder
        try:
            for name in (*_OPTIONAL, *_REQUIRED):
                if (source / name).is_file():
                    (target / name).parent.mkdir(parents=True, exist_ok=True)
                    Path(shutil.copyfile(source / name, target / f"{name}.part")).replace(target / name)
        except OSError as error:
            raise InputError(
                tr(f"Cannot write to {folder}: {error}", f"无法写入 {folder}：{error}")
            ) from error
        return target

    @property
    def _own_folder(self) -> Path:
        return Path(self.name).expanduser()

    @property
    def _subfolder(self) -> str:
        return self._own_folder.resolve().name if self._own_folder.is_dir() else self.name.replace("/", "--")

    def _complete(self, folder: Path) -> Path:
        if missing := ", ".join(name for name in _REQUIRED if not (folder / name).is_file()):
            raise JudgeUnavailableError(
                tr(
                    f"The model {self.name} is not in {folder}: it lacks {missing}. "
                    "Run `ragcaliper models pull FOLDER` with internet access, and copy the folder.",
                    f"{folder} 中没有模型 {self.name}：缺少 {missing}。"
                    "请在能联网的机器上运行 `ragcaliper models pull 目录`，再把该目录复制过来。",
                )
            )
        return folder

    def _from_hub(self) -> Path:
        silence_telemetry()
        import huggingface_hub as hub
        from httpx2 import HTTPError

        repository, _, revision = self.name.partition("@")
        wanted = revision or _REVISIONS.get(repository)
        # A Hugging Face token is no business of a mirror's, and the default models need none.
        token = False if self.settings.mirror or repository in _REVISIONS else None
        fetch = partial(
            hub.hf_hub_download,
            repository,
            revision=wanted,
            endpoint=self.settings.mirror,
            token=token,
            tqdm_class=_bar(),
        )

        notice = tr(f"Downloading {self.name}, this once.", f"正在下载 {self.name}，仅需一次。")

        def download() -> str:
            _log.warning(notice)
            for name in _OPTIONAL:
                try:
                    fetch(name)
                except hub.errors.EntryNotFoundError as error:
                    # The Hub names a missing file as such; a mirror may answer with a bare 404.
                    reply = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
                    if reply is None or reply.status_code != 404:
                        raise
            return [str(fetch(name)) for name in _REQUIRED][-1]

        try:
            kept = [hub.try_to_load_from_cache(repository, name, revision=wanted) for name in _REQUIRED]
            return Path(
                str(kept[0]) if all(isinstance(k, str) for k in kept) else abandonable(download)
            ).parent
        except (OSError, ValueError, RuntimeError, HTTPError, hub.errors.EntryNotFoundError) as error:
            raise self._cannot_download(error) from error

    def _cannot_download(self, error: Exception) -> JudgeUnavailableError:
        cause = type(error).__name__  # its text may hold a mirror's address, password included
        return JudgeUnavailableError(
            tr(
                f"The model {self.name} is not on this machine and cannot be downloaded ({cause}). "
                "Check its name and the connection, or set HF_ENDPOINT to a mirror such as "
                "https://hf-mirror.com. Without internet access, run `ragcaliper models pull FOLDER` "
                "elsewhere, copy the folder here and set RAGCALIPER_LOCAL__FOLDER to it.",
                f"本机没有模型 {self.name}，也无法下载（{cause}）。请检查模型名称和网络，"
                "或把 HF_ENDPOINT 设为镜像站（如 https://hf-mirror.com）。内网环境请在能联网的机器上运行 "
                "`ragcaliper models pull 目录`，复制过来后把 RAGCALIPER_LOCAL__FOLDER 设为该目录。",
            )
        )
