"""Before a trace is stored, its user is hashed and its text goes through the redaction hook."""

import hmac
import json
import re
import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.samples.sample import FIELDS
from ragcaliper.samples.table import as_text, name_key
from ragcaliper.settings.monitor import MonitorSettings
from ragcaliper.store import Store
from ragcaliper.store.notes import Notes
from ragcaliper.store.schema_monitor import SORTABLE, storable
from ragcaliper.targets.loading import load

LONGEST_NAME = 200
_MOST_TAGS = 50
_NAMES = {
    "user": ("user", "userid", "user.id", "enduser.id"),
    "session": ("session", "sessionid", "threadid"),
}
_NOT_TEXT = frozenset(
    ("kind", "parent", "id", "role", "context_ids", "retrieved_ids", "reranked_ids", "citations", "thumbs")
)
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?', re.DOTALL)
_CONTACTS = re.compile(
    r"(?P<email>(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8})"
    r"|(?<!\d)(?:(?P<id>\d{17}[\dXx]|\d{3}-\d\d-\d{4})"
    r"|(?P<card>\d{4}(?:[ -]?\d{4}){3}\d{0,3})"
    r"|(?P<phone>(?:\+?86[ -]?)?1[3-9]\d(?:[ -]?\d{4}){2}"
    r"|\+\d(?:[ -]?\d){7,14}|\(?\d{3}\)?[ -]\d{3}-\d{4}))(?!\d)",
    re.ASCII,
)


def mask_contacts(text: str) -> str:
    """A ready hook: email addresses, and phone, card and identity numbers become `[email]` and so on."""
    return _CONTACTS.sub(lambda found: f"[{found.lastgroup}]", text)


class Privacy:
    def __init__(self, settings: MonitorSettings, store: Store) -> None:
        given = settings.hash_key and settings.hash_key.get_secret_value()
        self._key = (given or Notes(store, "secret").setdefault("users", secrets.token_hex())).encode()
        hook: Any = load(settings.redact) if settings.redact else str
        if not callable(hook):
            raise InputError(tr("monitor.redact must name a function.", "monitor.redact 必须是一个函数。"))
        self._hook: Callable[[str], object] = hook

    def user(self, name: str) -> str:
        """Keyed, so that a list of likely ids does not undo it."""
        return hmac.digest(self._key, storable(name).encode(), "sha256")[:12].hex()

    def protect(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """A sample's or a part's fields as they may be stored. A user or session is taken out of the tags."""
        rest = dict(fields)
        given = rest.pop("tags", {})
        tags = {key: value for key, value in given.items() if isinstance(value, str | int | float)}
        names = {}
        for field, spellings in _NAMES.items():
            among = [as_text(tags.pop(key)) for key in list(tags) if name_key(key) in spellings]
            names[field] = next(filter(None, (rest.pop(field, None), *among)), None)
        protected: dict[str, Any] = self._redacted(rest)
        if names["user"]:
            protected["user"] = self.user(names["user"])
        if names["session"]:
            protected["session"] = storable(names["session"])[:LONGEST_NAME]
        kept = list(tags.items())[:_MOST_TAGS]
        short = {_tag_name(key): self._redacted(as_text(value) or "")[:LONGEST_NAME] for key, value in kept}
        return protected | {"tags": short}

    def _redacted(self, value: Any, is_text: bool = True) -> Any:
        if isinstance(value, dict):
            return {storable(key): self._redacted(each, key not in _NOT_TEXT) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [self._redacted(each, is_text) for each in value]
        if not isinstance(value, str):
            return value
        if is_text and "\\" in value and value.lstrip().startswith(("{", "[")):
            value = _JSON_STRING.sub(self._redacted_literal, value)
        return self._hooked(value) if is_text else storable(value)

    def _redacted_literal(self, literal: re.Match[str]) -> str:
        """Inside JSON, an escape such as `\\n` or `\\u5f20` would hide its neighbours from the hook."""
        with suppress(json.JSONDecodeError):
            if (text := self._hooked(plain := json.loads(literal[0]))) != storable(plain):
                return json.dumps(text, ensure_ascii=False)
        return literal[0]

    def _hooked(self, value: str) -> str:
        try:
            text = self._hook(value)
        except Exception as error:  # its message may quote the text
            text = error
        if not isinstance(text, str):
            gave = type(text).__name__
            raise InputError(
                tr(f"monitor.redact gave {gave}, not text.", f"monitor.redact 得到 {gave}，而不是文本。")
            )
        return storable(text)


def _tag_name(name: str) -> str:
    return "source." * (name in FIELDS or name in SORTABLE) + storable(name)[:LONGEST_NAME]
