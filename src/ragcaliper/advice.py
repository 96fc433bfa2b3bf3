"""A message offers a command-line option only where the running command has it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ragcaliper.language import tr

_has_option: ContextVar[Callable[[str], bool]] = ContextVar("has_option", default=lambda _option: True)


@contextmanager
def offering(has_option: Callable[[str], bool]) -> Iterator[None]:
    """Inside the block, `advice` names only the options that pass this test."""
    token = _has_option.set(has_option)
    try:
        yield
    finally:
        _has_option.reset(token)


def advice(option: str, en: str, zh: str) -> str:
    """A further sentence that tells of `option`, or nothing. For code that several commands share."""
    return tr(f" {en}", zh) if _has_option.get()(option) else ""
