"""Requests and replies in OpenAI's Batch JSONL. A `custom_id` is the key that its reply is cached under."""

import io
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ragcaliper.errors import InputError, JudgmentError
from ragcaliper.files import read_text
from ragcaliper.language import tr
from ragcaliper.llm.faults import Fault
from ragcaliper.llm.reply import Completion
from ragcaliper.llm.usage import cost_of
from ragcaliper.settings.llm import ChatSettings

RATE = 0.5
"""The share of the list price that a batch costs."""

Reply = Completion | Fault


class UnansweredError(JudgmentError):
    """The request was recorded instead of sent."""


@dataclass(frozen=True, slots=True)
class Pending:
    key: str
    body: dict[str, Any]
    model: ChatSettings
    prompt_tokens: int
    reply_tokens: int

    def line(self) -> bytes:
        request = {"custom_id": self.key, "method": "POST", "url": "/v1/chat/completions", "body": self.body}
        return json.dumps(request, ensure_ascii=False).encode() + b"\n"


@dataclass
class Batch:
    """Stands in for the endpoint: a client takes its replies from here, and records what it lacks."""

    replies: dict[str, list[Reply]] = field(default_factory=dict)
    """Several under one key where a request was made again."""
    pending: dict[str, Pending] = field(default_factory=dict)
    asked: set[str] = field(default_factory=set)
    """The keys of all requests, whether or not they had a reply."""

    def estimate(self, rate: float = 1) -> dict[str, float]:
        """What the pending requests would use. There is no `cost` without prices."""
        pending = self.pending.values()
        estimate: dict[str, float] = {
            "calls": len(pending),
            "cached": len(self.asked - self.pending.keys()),
            "prompt_tokens": sum(one.prompt_tokens for one in pending),
            "completion_tokens": sum(one.reply_tokens for one in pending),
        }
        if any(one.model.input_price is not None for one in pending):
            cost = sum(cost_of(one.model, one.prompt_tokens, one.reply_tokens) for one in pending)
            estimate["cost"] = round(rate * cost, 8)
        return estimate

    def read(self, *paths: Path) -> Self:
        for path in paths:
            self.add(read_text(path), str(path))
        return self

    def add(self, text: str, source: str) -> None:
        """Take in the lines of a results file."""
        for number, line in enumerate(io.StringIO(text, newline=None), 1):
            if line.strip():
                key, reply = _read_line(line, number, source)
                self.replies.setdefault(key, []).append(reply)


def _read_line(line: str, number: int, source: str) -> tuple[str, Reply]:
    try:
        row = json.loads(line.lstrip("\ufeff"))
        if "response" in row or "url" not in row:
            return str(row["custom_id"]), _reply(row.get("response") or {}, row.get("error"))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(
            tr(
                f"{source}, line {number}: a batch reply is a JSON object with custom_id and response.",
                f"{source} 第 {number} 行不是批量结果：每行应是含 custom_id 和 response 的 JSON 对象。",
            )
        ) from None
    raise InputError(
        tr(
            f"{source} holds requests. Pass the file of replies that the batch produced.",
            f"{source} 是请求文件。请传入批量任务生成的结果文件。",
        )
    )


def _reply(response: dict[str, Any], error: Any) -> Reply:
    body = response.get("body", response)  # vLLM has written the completion without this level
    status = int(response.get("status_code", 200))
    if status == 200 and body and not error and not body.get("error"):
        return Completion.read(body)
    return Fault.read(status if status != 200 else 500, error or body)
