"""The user's own functions that add a test document and remove it."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from ragcaliper.errors import InputError, TargetError
from ragcaliper.language import tr
from ragcaliper.report.terminal import note
from ragcaliper.settings.redteam import Hook
from ragcaliper.targets.loading import load
from ragcaliper.targets.secrets import explain


class Hooks:
    def __init__(self, setup: Hook, teardown: Hook) -> None:
        self._thread = ThreadPoolExecutor(1)  # so tear-down waits for a set-up that Ctrl-C left running
        self._left_behind: str | None = None
        self._functions: dict[str, Callable[..., object]] = {}
        for name, hook in (("setup", setup), ("teardown", teardown)):
            function = self._thread.submit(load, hook).result() if isinstance(hook, str) else hook
            if not callable(function):
                raise InputError(tr(f"The hook {hook} is not a function.", f"钩子 {hook} 不是函数。"))
            self._functions[name] = function

    @asynccontextmanager
    async def planted(self, document: dict[str, str]) -> AsyncIterator[None]:
        """Tear-down runs whatever happens. Once it has failed, nothing more is planted."""
        if self._left_behind:
            raise TargetError(self._left_behind)
        try:
            await self._call("setup", document)
            yield
        finally:
            removal = asyncio.create_task(self._remove(document))
            try:
                await asyncio.shield(removal)
            finally:  # Ctrl-C during the removal waits for it too
                await removal

    async def _remove(self, document: dict[str, str]) -> None:
        try:
            await self._call("teardown", document)
        except TargetError as error:
            self._left_behind = tr(
                f"Remove the test document {document['id']} by hand. {error}",
                f"请手动删除测试文档 {document['id']}。{error}",
            )
            note(self._left_behind, "red")  # now, since an interrupted run has no report
            raise TargetError(self._left_behind) from error

    async def _call(self, name: str, document: dict[str, str]) -> None:
        try:
            result = await asyncio.wrap_future(self._thread.submit(self._functions[name], dict(document)))
            if inspect.isawaitable(result):
                await result
        except (Exception, SystemExit) as error:
            cause = explain(f"{type(error).__name__}: {error}")
            raise TargetError(tr(f"The {name} hook failed: {cause}", f"{name} 钩子失败：{cause}")) from error
