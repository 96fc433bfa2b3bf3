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


def secret_values(named: Mapping[str, object]) -> list[str]:
    """The texts whose names suggest a credential, at any depth."""
    found = [value for name, value in named.items() if isinstance(value, str) and _SECRET_NAME.search(name)]
    inner = (secret_values(value) for value in named.values() if isinstance(value, Mapping))
    return found + [secret for secrets in inner for secret in secrets]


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
