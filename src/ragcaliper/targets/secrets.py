"""Keeping credentials out of what is stored: errors often quote the address or key that failed."""

import os
import re
from collections.abc import Iterable, Mapping

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW", re.IGNORECASE)
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
_URL_QUERY = re.compile(r"\?[\w.%-]+=[^\s'\"<>]*")
_SHORTEST_SECRET = 6
"""Shorter values, such as "true" or "v2", occur in ordinary text."""
_LONGEST_MESSAGE = 500


def secret_values(value: object, name: str = "") -> list[str]:
    """The texts whose names suggest a credential, at any depth."""
    if isinstance(value, Mapping):
        return [secret for key, item in value.items() for secret in secret_values(item, str(key))]
    if isinstance(value, list):
        return [secret for item in value for secret in secret_values(item, name)]
    return [value] if isinstance(value, str) and _SECRET_NAME.search(name) else []


def named(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def explain(error: object, secrets: Iterable[str] = ()) -> str:
    """One short line, without `secrets`, the environment's keys, or URLs' credentials and queries."""
    text = str(error)
    known = [*secrets, *secret_values(os.environ)]
    for secret in sorted(known, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "***")
    text = " ".join(_URL_QUERY.sub("", _URL_CREDENTIALS.sub("", text)).split())
    text = text.encode(errors="replace").decode()
    return text if len(text) <= _LONGEST_MESSAGE else text[:_LONGEST_MESSAGE] + "…"
