"""A Python application: a function, or a framework's object made to look like one."""

import functools
import inspect
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from typing import Any

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.settings.target import TargetSettings
from ragcaliper.targets.application import Turn
from ragcaliper.targets.frameworks import as_function
from ragcaliper.targets.loading import load
from ragcaliper.targets.objects import fields_of
from ragcaliper.targets.replies import join_chunks
from ragcaliper.targets.workers import Workers

_EXTRAS = ("history", "session", "user")


class PythonApplication:
    secrets = ()

    def __init__(self, spec: object, settings: TargetSettings) -> None:
        self.description = spec if isinstance(spec, str) else _name(spec)
        self._workers = Workers()
        try:
            # On a worker, where no loop is running, a module may call `asyncio.run` as it is imported.
            found = self._workers.submit(lambda: load(spec)).result() if isinstance(spec, str) else spec
            self._function = as_function(found, settings.input_key)
            self._bind = _binder(self._function, self.description)
        except BaseException:
            self._workers.close()
            raise

    async def call(self, turn: Turn) -> Mapping[str, Any]:
        call = self._bind(turn)
        reply = call() if inspect.iscoroutinefunction(self._function) else await self._workers.run(call)
        return await self._finish(reply)

    async def close(self) -> None:
        self._workers.close()

    async def _finish(self, reply: Any) -> Mapping[str, Any]:
        """Wait for what is still to come of a reply, so that the time-out and the latency cover it."""
        if inspect.isawaitable(reply):
            return await self._finish(await reply)
        if isinstance(reply, AsyncIterator):
            return join_chunks([fields_of(chunk) async for chunk in reply if chunk is not None])
        if isinstance(reply, Iterator):
            return await self._workers.run(lambda: join_chunks(fields_of(c) for c in reply if c is not None))
        if hasattr(reply, "get_response"):  # LlamaIndex's streams, of either kind
            return await self._finish(await self._workers.run(reply.get_response))
        return fields_of(reply)


def _binder(function: Callable[..., Any], description: str) -> Callable[[Turn], Callable[[], Any]]:
    """How to call `function` for a turn: the question first, then the extras that it accepts."""
    try:
        signature = inspect.signature(function)
        first, *rest = signature.parameters.values()
        named = {parameter.name: parameter for parameter in rest if parameter.name in _EXTRAS}
        by_name = first.kind is first.KEYWORD_ONLY
        signature.bind(
            *([] if by_name else [""]), **dict.fromkeys([first.name, *named] if by_name else named)
        )
    except (TypeError, ValueError) as error:
        raise InputError(
            tr(
                f"{description} cannot be the target. It must be a function that takes the question, and "
                "optionally history, session and user; or a LangChain runnable or LlamaIndex engine.",
                f"{description} 不能作为目标。目标应是以问题为参数的函数"
                "（可另外接收 history、session、user），或 LangChain 的 Runnable、LlamaIndex 的引擎。",
            )
        ) from error
    accepted = _EXTRAS if any(parameter.kind is parameter.VAR_KEYWORD for parameter in rest) else named
    required = {name for name, parameter in named.items() if parameter.default is parameter.empty}

    def bind(turn: Turn) -> Callable[[], Any]:
        extras = {name: getattr(turn, name) for name in accepted if getattr(turn, name) or name in required}
        if by_name:
            return functools.partial(function, **{first.name: turn.question}, **extras)
        return functools.partial(function, turn.question, **extras)

    return bind


def _name(target: object) -> str:
    """Never its repr, which can hold keys."""
    if isinstance(target, functools.partial):
        return _name(target.func)
    named: Any = target if inspect.isroutine(target) else type(target)
    return f"{named.__module__}:{named.__qualname__}"
