"""The language that ragcaliper speaks to its user. Every message carries both wordings."""

import locale
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

Language = Literal["en", "zh"]

_chosen: ContextVar[Language | None] = ContextVar("language", default=None)
_VARIABLES = ("RAGCALIPER_LANG", "LC_ALL", "LC_MESSAGES", "LANG")


def current_language() -> Language:
    """The language set by `speaking`, or else the locale's."""
    if chosen := _chosen.get():
        return chosen
    name = next(filter(None, map(os.environ.get, _VARIABLES)), None) or locale.getlocale()[0] or ""
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"


@contextmanager
def speaking(language: Language | None) -> Iterator[None]:
    """Speak `language` inside the block; None keeps the current one."""
    token = _chosen.set(language or current_language())
    try:
        yield
    finally:
        _chosen.reset(token)


def tr(en: str, zh: str) -> str:
    """Pick the wording in the current language. Call it when the message is needed, never at import."""
    return zh if current_language() == "zh" else en
