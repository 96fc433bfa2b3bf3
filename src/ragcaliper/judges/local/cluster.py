"""The models' work on a Dask cluster.

A task is one judgment: texts in, findings out. The cache, the store and every LLM call stay in the process
that started the run. So its rate limit and budget hold for the whole run, and no key reaches a task.
"""

import asyncio
import logging
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

from ragcaliper.errors import JudgeUnavailableError, JudgmentError
from ragcaliper.extras import require
from ragcaliper.judges.local.judge import instruments
from ragcaliper.judges.local.workers import available_cores
from ragcaliper.language import Language, current_language, speaking, tr
from ragcaliper.settings import load_settings
from ragcaliper.settings.local import LocalSettings

T = TypeVar("T")

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60
_SHARED = {"nli_model", "embedding_model", "precision"}
"""A model folder or a mirror is each worker's own setting."""


class Cluster:
    def __init__(self, address: str, settings: LocalSettings) -> None:
        self._dask = require("distributed", "dask")
        self._order = settings.model_dump_json(include=_SHARED), frozenset(instruments(settings).items())
        try:
            self._client = self._connect(address, settings)
        except (OSError, ValueError) as error:
            raise JudgeUnavailableError(
                tr(
                    f"Cannot use the Dask cluster at {address}: {error}. Start `dask scheduler` and at least "
                    "one `dask worker`, or give --cluster local.",
                    f"无法使用 {address} 的 Dask 集群：{error}。"
                    "请启动 `dask scheduler` 和至少一个 `dask worker`，或改用 --cluster local。",
                )
            ) from None
        self._executor = self._client.get_executor(pure=False)

    def _connect(self, address: str, settings: LocalSettings) -> Any:
        where: dict[str, Any] = {"address": address}
        if address == "local":
            where = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
            where |= {"n_workers": settings.workers or available_cores(), "threads_per_worker": 1}
            where |= {"memory_limit": None, "env": {"RAGCALIPER_LOCAL": settings.model_dump_json()}}
        client = self._dask.Client(**where, timeout=_CONNECT_SECONDS, set_as_default=False)
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except BaseException:
            client.close()
            raise
        return client

    @property
    def cores(self) -> int:
        """Asked again for each batch, so that workers that join are put to use."""
        try:
            return max(1, sum(self._client.nthreads().values()))
        except (OSError, AttributeError):  # the scheduler is gone, which the next task reports
            return 1

    async def run(self, work: Callable[..., T], *inputs: object) -> T:
        try:
            task = self._executor.submit(_judge, *self._order, current_language(), work, _Opaque(inputs))
            outcome = await asyncio.wrap_future(task)
        except self._dask.KilledWorker:
            raise JudgmentError(
                tr("several workers died on this sample", "多个工作进程在处理此样本时退出")
            ) from None
        except (Exception, asyncio.CancelledError) as error:
            if (current := asyncio.current_task()) and current.cancelling():
                raise
            raise JudgeUnavailableError(
                tr(f"The Dask cluster failed: {error!r}", f"Dask 集群出错：{error!r}")
            ) from None
        if isinstance(outcome, Exception):
            raise outcome
        return cast("T", outcome)

    async def close(self) -> None:
        await asyncio.to_thread(self._client.close)


class _Opaque:
    """Dask looks inside lists and tuples for keys and calls, and prints them in its logs."""

    def __init__(self, values: tuple[object, ...]) -> None:
        self.values = values


def _judge(
    order: str, ruler: frozenset[tuple[str, str]], language: Language, work: Callable[..., T], inputs: _Opaque
) -> T | Exception:
    """Runs on a worker. An error travels back as a value, since one that is raised is logged there."""
    from ragcaliper.judges.local.models import shared_models

    with speaking(language):
        try:
            return work(shared_models(_settings_for(order, ruler)), *inputs.values)
        except Exception as error:
            return error


@cache
def _settings_for(order: str, ruler: frozenset[tuple[str, str]]) -> LocalSettings:
    given = LocalSettings.model_validate_json(order).model_dump(exclude_unset=True)
    settings = load_settings(local=given).local
    if frozenset(instruments(settings).items()) != ruler:
        raise JudgeUnavailableError(
            tr(
                "A Dask worker has another version of the judge. Install the same ragcaliper everywhere.",
                "某个 Dask 工作进程的评审版本不同。请在所有机器上安装同一版本的 ragcaliper。",
            )
        )
    return settings
