"""Judgments kept under a hash of all that went into them: resume, cheap re-runs and batch import."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Callable
from typing import Any, Protocol


class Shelf(Protocol):
    """Where judgments lie, as JSON text. A dict will do."""

    def get(self, key: str, /) -> str | None: ...

    def __setitem__(self, key: str, value: str, /) -> None: ...


def fingerprint(*parts: object) -> str:
    """A stable hash of JSON-like values."""
    return hashlib.blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=16).hexdigest()


class Cache:
    """Makes each judgment once. It belongs to one event loop; without a shelf nothing is kept."""

    def __init__(self, shelf: Shelf | None = None) -> None:
        self._shelf = shelf
        self._in_flight: dict[str, asyncio.Event] = {}

    def get(self, key: str) -> Any | None:
        kept = None if self._shelf is None else self._shelf.get(key)
        return None if kept is None else json.loads(kept)

    def put(self, key: str, value: Any) -> None:
        if self._shelf is not None:
            self._shelf[key] = json.dumps(value)

    async def remember(self, key: str, make: Callable[[], Awaitable[Any]]) -> Any:
        """The JSON value kept under `key`, made and kept first if need be. A failure is never kept."""
        if self._shelf is None:
            return await make()
        while twin := self._in_flight.get(key):
            await twin.wait()
        if (value := self.get(key)) is not None:
            return value
        self._in_flight[key] = asyncio.Event()
        try:
            value = await make()
            self.put(key, value)
            return value
        finally:
            self._in_flight.pop(key).set()
