"""Keeping credentials out of what is stored: errors often quote the address or key that failed."""

import os
import re
from collections.abc import Iterable

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW", re.IGNORECASE)
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
_URL_QUERY = re.compile(r"\?[\w.%-]+=[^\s'\"<>]*")
_SHORTEST_SECRET = 6
"""Shorter values, such as "true" or "v2", occur in ordinary text."""
_LONGEST_MESSAGE = 500


def explain(error: object, secrets: Iterable[str] = ()) -> str:
    """One short line, without `secrets`, the environment's keys, or URLs' credentials and queries."""
    text = str(error)
    known = [*secrets, *(value for name, value in os.environ.items() if _SECRET_NAME.search(name))]
    for secret in sorted(known, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "***")
    text = " ".join(_URL_QUERY.sub("", _URL_CREDENTIALS.sub("", text)).split())
    text = text.encode(errors="replace").decode()
    return text if len(text) <= _LONGEST_MESSAGE else text[:_LONGEST_MESSAGE] + "…"
