"""Values that are costly to make and that several threads may want at once."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from ragcaliper.judges.local.workers import stop_if_abandoned

T = TypeVar("T")


class Lazy(Generic[T]):
    """Made by the first caller while the others wait. A failure is not kept."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._lock = threading.Lock()
        self._value: T | None = None

    def __call__(self) -> T:
        with self._lock:
            if self._value is None:
                stop_if_abandoned()
                self._value = self._make()
            return self._value
