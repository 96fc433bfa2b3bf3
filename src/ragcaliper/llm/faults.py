"""What an endpoint's error means. Providers agree on little, so the wording counts as much as the status."""

import contextlib
import email.utils
import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from ragcaliper.errors import JudgmentError

Kind = Literal["key", "credit", "model", "overflow", "rate", "unreachable", "transient", "rejected"]

_WORDING: dict[Kind, str] = {
    "credit": r"insufficient[_ ](quota|balance|credit)|credit balance|arrearage|billing_hard"
    r"|余额不足|欠费",
    "overflow": r"context[_ ](length|size|window)|prompt is too long|range of input length|input token count"
    r"|request too large|prompt.{0,3}超长",
    "key": r"(invalid|incorrect)[_ ]api[_ -]?key|api key not valid",
    "model": r"model[_ ]not[_ ](found|exist)|(unknown|invalid|no such) model|模型不存在"
    r"|model.{0,80}(does not exist|not found)",
}
_STATUS: dict[int, Kind] = {
    401: "key",
    402: "credit",
    403: "key",
    404: "model",
    405: "model",
    408: "transient",
    409: "transient",
    413: "overflow",
    429: "rate",
}


@dataclass(frozen=True, slots=True)
class Fault:
    kind: Kind
    message: str
    parameter: str | None = None
    retry_after: float | None = None
    busy: bool = False
    """The server asks for fewer calls, or for a pause."""

    @classmethod
    def read(cls, status: int, body: Any, retry_after: float | None = None) -> Self:
        error = body[0] if isinstance(body, list) and body else body
        if isinstance(error, dict):
            error = error.get("error") or error
        fields = error if isinstance(error, dict) else {"message": error}
        said = fields.get("message") or json.dumps(error, ensure_ascii=False)
        code = fields.get("code") or fields.get("type")
        message = " ".join(f"HTTP {status} {f'{code}: ' if code else ''}{said}".split())[:500]
        kind = _kind(status, message)
        busy = kind == "rate" or (kind == "transient" and (status in (503, 529) or bool(retry_after)))
        return cls(kind, message, fields.get("param"), retry_after, busy)


class RejectedError(JudgmentError):
    """The endpoint would not take one request."""

    def __init__(self, message: str, fault: Fault) -> None:
        super().__init__(message)
        self.fault = fault


class PromptTooLongError(JudgmentError):
    """The model cannot read all of a request. The caller may split it."""


def asked_pause(headers: Mapping[str, str]) -> float | None:
    """The seconds that a reply's `Retry-After` asks for, in any of its forms."""
    with contextlib.suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with contextlib.suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with contextlib.suppress(KeyError, ValueError):
        return max(0, email.utils.parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


def _kind(status: int, message: str) -> Kind:
    for kind, wording in _WORDING.items():
        if re.search(wording, message, re.IGNORECASE):
            return kind
    if 300 <= status < 400:  # a redirect is not followed, as it would take the data elsewhere
        return "model"
    return _STATUS.get(status, "rejected" if 400 <= status < 500 else "transient")
