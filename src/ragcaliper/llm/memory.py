"""What the client needs of a cache. `judges.cache.Cache` is one."""

import hashlib
import json
from collections.abc import Awaitable, Callable
from typing import Any, Protocol


class Memory(Protocol):
    def get(self, key: str) -> Any | None: ...

    def put(self, key: str, value: Any) -> None: ...

    async def remember(self, key: str, make: Callable[[], Awaitable[Any]]) -> Any: ...


def key_of(*parts: object) -> str:
    """Short enough to be a batch line's `custom_id`."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]
