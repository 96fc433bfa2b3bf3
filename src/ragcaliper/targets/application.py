"""What every kind of application provides, and all that it is shown."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from ragcaliper.errors import TargetError
from ragcaliper.samples.sample import Message


@dataclass(frozen=True, slots=True)
class Turn:
    """A question as the application sees it: nothing gold, no id and no tags."""

    question: str
    history: list[Message]
    session: str | None
    user: str | None

    @property
    def messages(self) -> list[Message]:
        return [*self.history, {"role": "user", "content": self.question}]


class TransientError(TargetError):
    """A failure that another attempt may not meet. `wait` is the pause that the application asked for."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class Application(Protocol):
    @property
    def description(self) -> str: ...

    @property
    def secrets(self) -> Collection[str]:
        """Texts that no error may repeat."""

    async def call(self, turn: Turn) -> Mapping[str, Any]:
        """One attempt, giving sample fields under any of their names. Any error but a plain `TargetError`
        is worth another."""

    async def close(self) -> None: ...
