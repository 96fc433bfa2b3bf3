"""Sending an application's answers to the server, without ever blocking or breaking the application."""

import atexit
import json
import logging
import os
import queue
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, is_dataclass
from typing import TYPE_CHECKING, Any, Literal
from uuid import uuid4

if TYPE_CHECKING:
    import httpx2

    from ragcaliper.samples.sample import Sample

_BATCH, _BATCH_BYTES = 200, 1 << 20
_PAUSES = (0, 0.5, 1, 2, 4, 8, 15, 30)
_RETRIED = (408, 429, 500, 502, 503, 504)
_QUIET_SECONDS = 60
_EXIT_SECONDS = 5

_log = logging.getLogger(__name__)

Message = tuple[str, dict[str, Any]]


class Recorder:
    """Make one and share it among threads. A background thread sends, in batches, and retries for a minute.

    Args:
        url: The server's address.
        token: A token with the role `send`; by default, `RAGCALIPER_TOKEN`.
        capacity: How many messages may wait. Beyond that, new ones are dropped.
    """

    def __init__(
        self, url: str = "http://127.0.0.1:8765", token: str | None = None, *, capacity: int = 10_000
    ) -> None:
        token = token or os.environ.get("RAGCALIPER_TOKEN")
        self._url, self._capacity = url.rstrip("/"), capacity
        self._headers = {"Content-Type": "application/json"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
        self._queues: dict[int, queue.Queue[Message]] = {}  # by process, since threads do not survive a fork
        self._warned = -float("inf")
        self.dropped = 0
        """How many messages were lost. The causes are logged."""
        atexit.register(self._leave)

    def record(self, sample: "Sample | Mapping[str, Any] | None" = None, /, **fields: Any) -> str:
        """Send a sample's fields, such as `question`, `answer` and `contexts`. Any other is a tag.

        Returns the trace id: its `id`, or else a new one.
        """
        trace_id = uuid4().hex
        try:
            given = {**(asdict(sample) if is_dataclass(sample) else sample or {}), **fields}
            trace_id = str(given.get("trace_id") or given.get("id") or trace_id)
            own = {key: each.copy() if isinstance(each, list | dict) else each for key, each in given.items()}
            self._put("/v1/samples", {"timestamp": time.time(), **own, "trace_id": trace_id})
        except Exception as error:
            self._drop(1, type(error).__name__)
        return trace_id

    def feedback(self, trace_id: str, thumbs: Literal["up", "down"] | None = None, **fields: Any) -> None:
        """Send what a user thought: `thumbs`, a `rating` from 1 to 5, `comment`, `user` or other `values`."""
        try:
            self._put("/v1/feedback", {"trace_id": trace_id, "thumbs": thumbs, **fields})
        except Exception as error:
            self._drop(1, type(error).__name__)

    def flush(self, timeout: float = 10) -> bool:
        """Wait until nothing is left to send. False if the time runs out first."""
        if (waiting := self._queues.get(os.getpid())) is None:
            return True
        with waiting.all_tasks_done:
            return waiting.all_tasks_done.wait_for(lambda: not waiting.unfinished_tasks, timeout)

    def _leave(self) -> None:
        if not self.flush(_EXIT_SECONDS):
            unsent = self._queues[os.getpid()].unfinished_tasks
            _log.warning("ragcaliper's recorder exits with %d messages unsent. Call flush() to wait.", unsent)

    def _put(self, path: str, message: dict[str, Any]) -> None:
        if os.getpid() not in self._queues:
            made: queue.Queue[Message] = queue.Queue(self._capacity)
            if self._queues.setdefault(os.getpid(), made) is made:
                threading.Thread(target=self._run, args=[made], name=__name__, daemon=True).start()
        self._queues[os.getpid()].put_nowait((path, message))

    def _run(self, waiting: "queue.Queue[Message]") -> None:
        client = None
        while True:
            batch = [waiting.get()]
            with suppress(queue.Empty):
                while len(batch) < _BATCH:
                    batch.append(waiting.get_nowait())
            try:
                client = client or _client(self._url, self._headers)
                for path in ("/v1/samples", "/v1/feedback"):
                    bodies = (self._encoded(message) for to, message in batch if to == path)
                    self._send(client, path, list(filter(None, bodies)))
            except Exception as error:
                self._drop(len(batch), type(error).__name__)
            for _ in batch:
                waiting.task_done()

    def _encoded(self, message: dict[str, Any]) -> str | None:
        try:
            return json.dumps(message, default=_plain)
        except Exception as error:
            self._drop(1, type(error).__name__)
            return None

    def _send(self, client: "httpx2.Client", path: str, bodies: list[str]) -> None:
        if len(bodies) > 1 and sum(map(len, bodies)) > _BATCH_BYTES:
            self._send(client, path, bodies[: len(bodies) // 2])
            self._send(client, path, bodies[len(bodies) // 2 :])
        elif bodies:
            self._drop(*_post(client, path, bodies))

    def _drop(self, count: int, cause: str) -> None:
        self.dropped += count
        if count and time.monotonic() - self._warned > _QUIET_SECONDS:
            self._warned = time.monotonic()
            _log.warning("ragcaliper's recorder has dropped %d messages so far: %s", self.dropped, cause)


def _post(client: "httpx2.Client", path: str, bodies: list[str]) -> tuple[int, str]:
    """How many were lost, and why."""
    import httpx2

    for pause in _PAUSES:
        time.sleep(pause)
        try:
            reply = client.post(path, content=f"[{','.join(bodies)}]")
        except httpx2.TransportError as error:
            cause = type(error).__name__
            continue
        if reply.is_success:
            rejected = reply.json()["rejected"]
            return len(rejected), next(iter(rejected.values()), "")
        cause = f"HTTP {reply.status_code}: {reply.text[:200]}"
        if reply.status_code not in _RETRIED:
            break
    return len(bodies), cause


def _client(url: str, headers: Mapping[str, str]) -> "httpx2.Client":
    import httpx2

    from ragcaliper.llm.access import is_loopback

    return httpx2.Client(base_url=url, headers=headers, timeout=10, trust_env=not is_loopback(url))


def _plain(value: object) -> object:
    from ragcaliper.samples.table import plain

    return plain(value)
