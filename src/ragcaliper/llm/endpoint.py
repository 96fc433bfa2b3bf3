"""Calls to one endpoint: paced, retried where that can help, and stopped at once where it cannot."""

import asyncio
import contextlib
import functools
import json
import os
import random
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from ragcaliper.errors import JudgeUnavailableError, JudgmentError
from ragcaliper.language import tr
from ragcaliper.llm.access import Access, is_loopback, model_name
from ragcaliper.llm.faults import Fault, RejectedError, asked_pause
from ragcaliper.llm.pace import Pace
from ragcaliper.settings.llm import ModelSettings

if TYPE_CHECKING:
    from ssl import SSLContext

    from openai import AsyncOpenAI

T = TypeVar("T")

_CONNECT_TIMEOUT = 4
_LONGEST_PAUSE = 120
FAILURES_IN_A_ROW = 20
"""So many are no longer about single samples."""


class Endpoint:
    """It belongs to one event loop, and connects at the first call."""

    def __init__(self, settings: ModelSettings) -> None:
        self.access = Access.of(settings)
        self._settings = settings
        self._pace = Pace(settings)
        self._answered = False
        self._failures = 0
        self._failing_since: float | None = None
        self._stopped: str | None = None

    async def post(self, path: str, body: Mapping[str, Any], tokens: int) -> dict[str, Any]:
        async def send(_sdk: object) -> dict[str, Any] | Fault:
            if isinstance(reply := await self._post(path, body), Fault):
                return reply
            with contextlib.suppress(ValueError, RecursionError):
                reply = json.loads(reply) if isinstance(reply, str) else reply
            return reply if isinstance(reply, dict) and not reply.get("error") else Fault.read(200, reply)

        return await self.call(send, tokens)

    async def call(self, send: Callable[["AsyncOpenAI"], Awaitable[T | Fault]], tokens: int = 0) -> T:
        """What `send` returns. `RejectedError` is for a request that may do better in another form."""
        failed = throttled = 0
        while isinstance(outcome := await self._attempt(send, tokens), Fault):
            self._stop_if_hopeless(outcome)
            if outcome.kind == "rate":
                throttled += 1
            elif outcome.kind in ("transient", "unreachable"):
                failed += 1
                self._give_up_if_spent(outcome, failed)
            else:
                raise RejectedError(self._about(outcome), outcome)
            if not outcome.retry_after:
                await asyncio.sleep(min(0.25 * 2 ** min(failed + throttled, 7), 30) * random.uniform(0.5, 1))
        self._answered, self._failures, self._failing_since = True, 0, None
        return outcome

    def stop(self, cause: str, fix: str) -> NoReturn:
        """Fail this call and all later ones."""
        self._stopped = self._stopped or f"{cause.rstrip('.。')}{tr('.', '。')}\n{fix}"
        self._pace.open_up()
        raise JudgeUnavailableError(self._stopped)

    async def close(self) -> None:
        if "_sdk" in vars(self):
            await self._sdk.close()

    async def _post(self, path: str, body: Mapping[str, Any]) -> Any:
        """The reply as text or as parsed JSON, or else a `Fault`."""
        # The SDK's typed methods cost several times the CPU, and trust the reply's shape.
        return await self._sdk.post(path, body=body, cast_to=str)

    @functools.cached_property
    def _sdk(self) -> "AsyncOpenAI":
        import openai

        url, key = self.access.url, self.access.key or "none"
        headers: dict[str, Any] = {}
        if not self.access.openai:
            headers = dict.fromkeys(_ambient_headers(), openai.omit) | {"Authorization": f"Bearer {key}"}
        sdk = openai.AsyncOpenAI(
            base_url=url,
            api_key=key,
            max_retries=0,
            timeout=openai.Timeout(None, connect=_CONNECT_TIMEOUT),
            http_client=openai.DefaultAsyncHttpxClient(
                verify=_certificates(), follow_redirects=False, trust_env=not is_loopback(url)
            ),
            default_headers=headers,
        )
        sdk.admin_api_key = None
        return sdk

    async def _attempt(self, send: Callable[["AsyncOpenAI"], Awaitable[T | Fault]], tokens: int) -> T | Fault:
        import openai

        sdk = self._sdk
        self._raise_if_stopped()
        try:
            async with self._pace.slot(tokens) as started:
                self._raise_if_stopped()
                outcome = await send(sdk)
        except TimeoutError:
            self._pace.slow_down(started)
            seconds = f"{self._settings.timeout:g}"
            return Fault(
                "transient", tr(f"no reply within the timeout of {seconds} s", f"{seconds} 秒内无响应")
            )
        except openai.APIConnectionError as error:
            cause = error.__cause__ or error
            kind = type(cause).__name__
            return Fault(
                "unreachable" if kind.startswith(("Connect", "Proxy")) else "transient", f"{kind} {cause}"
            )
        except openai.APIStatusError as error:
            outcome = Fault.read(error.status_code, error.body, asked_pause(error.response.headers))
        if not isinstance(outcome, Fault):
            self._pace.answered(started)
        elif outcome.busy:
            self._pace.slow_down(started, min(outcome.retry_after or 0, _LONGEST_PAUSE))
        return outcome

    def _stop_if_hopeless(self, fault: Fault) -> None:
        model, variable = model_name(self._settings), self.access.variable
        fixes = {
            "key": tr(f"Put a key for this endpoint in {variable}.", f"请把该服务的密钥放在 {variable} 中。"),
            "credit": tr("The account has no credit left. Top it up.", "账户余额不足，请充值。"),
            "model": tr(
                f"Check the model's name ({model}), and the address, which usually ends in /v1.",
                f"请核对模型名（{model}）和地址（通常以 /v1 结尾）。",
            ),
        }
        if fault.kind in fixes:
            self.stop(self._about(fault), fixes[fault.kind])
        if fault.kind in ("rate", "transient"):
            self._failing_since = self._failing_since or time.monotonic()
            waited = time.monotonic() - self._failing_since
            if waited > self._settings.timeout + _LONGEST_PAUSE or (fault.retry_after or 0) > _LONGEST_PAUSE:
                self.stop(
                    self._about(fault),
                    tr("It takes no calls for now. Try later.", "服务暂不可用，请稍后再试。"),
                )

    def _give_up_if_spent(self, fault: Fault, failed: int) -> None:
        # A server that has answered before may be restarting; one that never has is not there.
        if fault.kind == "unreachable" and failed > (self._settings.retries if self._answered else 1):
            self.stop(
                self._about(fault),
                tr("Check the address, and that the server is running.", "请核对地址，并确认服务已启动。"),
            )
        if fault.kind == "transient" and failed > self._settings.retries:
            self._failures += 1
            if self._failures >= FAILURES_IN_A_ROW:
                self.stop(
                    self._about(fault),
                    tr("No call succeeds. Check the server.", "所有请求均告失败，请检查模型服务。"),
                )
            raise JudgmentError(self._about(fault))

    def _about(self, fault: Fault) -> str:
        message = f"{self.access.url}: {fault.message.strip()}"
        # Servers echo a wrong key. A very short one is a placeholder, and would match ordinary words.
        return message.replace(self.access.key, "***") if len(self.access.key) > 5 else message

    def _raise_if_stopped(self) -> None:
        if self._stopped:
            raise JudgeUnavailableError(self._stopped)


Connect = Callable[[ModelSettings], Endpoint]


@functools.cache
def _certificates() -> "SSLContext":
    """Loading them takes longer than all else that a connection needs."""
    import httpx2

    return httpx2.create_ssl_context()


def _ambient_headers() -> list[str]:
    """The headers that the SDK fills from `OPENAI_*` variables, whatever the address."""
    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    return ["OpenAI-Organization", "OpenAI-Project", *(line.partition(":")[0].strip() for line in lines)]
