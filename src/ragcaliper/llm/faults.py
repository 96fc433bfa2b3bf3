"""What an endpoint's error means. Providers agree on little, so the wording counts as much as the status."""

import json
import re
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

    @classmethod
    def read(cls, status: int, body: Any, retry_after: float | None = None) -> Self:
        error = body[0] if isinstance(body, list) and body else body
        if isinstance(error, dict):
            error = error.get("error") or error
        fields = error if isinstance(error, dict) else {"message": error}
        said = fields.get("message") or json.dumps(error, ensure_ascii=False)
        code = fields.get("code") or fields.get("type")
        message = " ".join(f"HTTP {status} {f'{code}: ' if code else ''}{said}".split())[:500]
        return cls(_kind(status, message), message, fields.get("param"), retry_after)


class RejectedError(JudgmentError):
    """The endpoint would not take one request."""

    def __init__(self, message: str, fault: Fault) -> None:
        super().__init__(message)
        self.fault = fault


class PromptTooLongError(JudgmentError):
    """The model cannot read all of a request. The caller may split it."""


def _kind(status: int, message: str) -> Kind:
    for kind, wording in _WORDING.items():
        if re.search(wording, message, re.IGNORECASE):
            return kind
    if 300 <= status < 400:  # a redirect is not followed, as it would take the data elsewhere
        return "model"
    return _STATUS.get(status, "rejected" if 400 <= status < 500 else "transient")
