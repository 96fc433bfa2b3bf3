"""Asks one chat model, and returns only replies that pass the caller's check."""

import functools
from collections.abc import Callable
from typing import Any

from ragcaliper.errors import JudgmentError
from ragcaliper.language import tr
from ragcaliper.llm.access import OPENAI, base_url, model_name
from ragcaliper.llm.batch import RATE, Batch, Pending, UnansweredError
from ragcaliper.llm.dialect import Dialect
from ragcaliper.llm.endpoint import FAILURES_IN_A_ROW, Connect, Endpoint
from ragcaliper.llm.faults import Fault, PromptTooLongError, RejectedError
from ragcaliper.llm.memory import Memory, key_of
from ragcaliper.llm.reply import BadReplyError, Completion
from ragcaliper.llm.request import Request, Shape
from ragcaliper.llm.tokens import estimate_tokens
from ragcaliper.llm.usage import Ledger
from ragcaliper.settings.llm import ChatSettings

_ASKS = 3
_RAW_REPLY_KEPT = 2000
_SMALLEST_WINDOW = 1200
_PLACEHOLDER_COUNT = 100
_SEEN_AT_LEAST = 0.6

Kept = dict[str, Any]
"""A checked reply and the model that gave it, as cached."""
Check = Callable[[Shape], object]
"""Raises `BadReplyError` if the reply does not answer the request."""


class Client:
    """It belongs to one event loop. With a `batch` it needs no endpoint, and sends nothing."""

    def __init__(
        self,
        settings: ChatSettings,
        memory: Memory,
        ledger: Ledger,
        batch: Batch | None = None,
        connect: Connect = Endpoint,
    ) -> None:
        self.model = model_name(settings)
        self.settings = settings
        self.served: set[str] = set()
        """The names that the replies used so far came under."""
        self._memory = memory
        self._ledger = ledger
        self._lost = 0
        self._source = batch or connect(settings)
        self._url = base_url(settings) or OPENAI
        self._longest_prompt = settings.context_window and settings.context_window * 2 // 3

    @property
    def rejected(self) -> list[str]:
        """What the endpoint would not take, and is no longer sent."""
        return sorted(self._dialect.rejected)

    def key(self, request: Request[Any]) -> str:
        """It leaves out the address and the dialect, so a reply counts however it was fetched."""
        sampling = float(self.settings.temperature), sorted(self.settings.extra_body.items())
        return key_of(self.model, sampling, request.instructions, request.text, request.schema)

    async def ask(self, request: Request[Shape], check: Check[Shape] = lambda reply: None) -> Shape:
        """The model's reply, from the cache if it is there.

        Raises `PromptTooLongError` if the request must be split, `JudgmentError` if no sound reply came, and
        `JudgeUnavailableError` if none will.
        """
        key, source, fresh = self.key(request), self._source, False

        async def fetch() -> Kept:
            nonlocal fresh
            fresh = True
            self._refuse_if_known_too_long(request)
            if isinstance(source, Batch):
                return self._from_batch(source, key, request, check)
            return await self._from_endpoint(source, request, check)

        if isinstance(source, Batch):
            source.asked.add(key)
        kept = await self._memory.remember(key, fetch)
        self._lost = 0  # also for a cached reply: a repeat run asks only what failed before
        if not fresh:
            self._ledger.count(request.purpose, "cached")
        self.served.add(kept["model"])
        return request.shape.model_validate(kept["reply"])

    async def close(self) -> None:
        if isinstance(self._source, Endpoint):
            await self._source.close()

    @functools.cached_property
    def _dialect(self) -> Dialect:
        dialect = Dialect(self.model, self.settings, openai=self._url == OPENAI)
        dialect.rejected.update(name for name in dialect.optional if self._memory.get(self._lesson(name)))
        return dialect

    def _lesson(self, name: str) -> str:
        return key_of("rejected", self._url, self.model, name, self.settings.extra_body.get(name))

    async def _from_endpoint(self, endpoint: Endpoint, request: Request[Shape], check: Check[Shape]) -> Kept:
        cap, note = self.settings.max_tokens, ""
        for _ in range(_ASKS):
            completion = await self._complete(endpoint, request, cap, note)
            try:
                return self._accept(completion, request, check)
            except BadReplyError as problem:
                cap, note = self._mend(completion, problem, cap)
                error = _unusable(completion, problem)
        self._count_loss(endpoint, error)
        raise error

    def _count_loss(self, endpoint: Endpoint, error: JudgmentError) -> None:
        self._lost += 1
        if self._lost >= FAILURES_IN_A_ROW:
            fix = tr(
                "No call succeeds. Check the server, or use a stronger model.",
                "所有请求均告失败，请检查模型服务，或换用更强的模型。",
            )
            endpoint.stop(str(error), fix)

    async def _complete(self, endpoint: Endpoint, request: Request[Any], cap: int, note: str) -> Completion:
        async with self._ledger.reserve(self.settings, request.tokens, cap) as cap:
            while True:
                body = self._dialect.body(request, cap, note)
                try:
                    reply = await endpoint.post(
                        "/chat/completions", body, request.tokens + request.reply_tokens
                    )
                except RejectedError as error:
                    if not self._learn(error.fault, body, request):
                        self._count_loss(endpoint, error)
                        raise
                else:
                    completion = Completion.read(reply)
                    self._count(completion, request)
                    self._keep_lessons()
                    return completion

    def _from_batch(self, batch: Batch, key: str, request: Request[Shape], check: Check[Shape]) -> Kept:
        cap, note, replies = self.settings.max_tokens, "", batch.replies.get(key, [])
        error: JudgmentError = UnansweredError(
            tr("The batch holds no reply to this request.", "批量结果中没有这条请求的回复。")
        )
        for reply in replies:
            if isinstance(reply, Fault):
                self._learn(reply, self._dialect.body(request, cap), request)
                error = JudgmentError(reply.message)
                continue
            self._count(reply, request, RATE)
            try:
                return self._accept(reply, request, check)
            except BadReplyError as problem:
                cap, note = self._mend(reply, problem, cap)
                error = _unusable(reply, problem)
        body = self._dialect.body(request, cap, note)
        batch.pending[key] = Pending(key, body, self.settings, request.tokens, request.reply_tokens)
        raise error

    def _accept(self, completion: Completion, request: Request[Shape], check: Check[Shape]) -> Kept:
        # Ollama cuts a prompt to about half its window, and only the count gives that away.
        seen = completion.prompt_tokens or 0
        if request.tokens > _SMALLEST_WINDOW and _PLACEHOLDER_COUNT < seen < _SEEN_AT_LEAST * request.tokens:
            raise self._too_long(request, tr(f"the server read only {seen}", f"服务端只读取了 {seen} 个"))
        reply = completion.parse(request.shape)
        check(reply)
        return {"model": completion.model or self.model, "reply": reply.model_dump(mode="json")}

    def _mend(self, completion: Completion, problem: BadReplyError, cap: int) -> tuple[int, str]:
        """The cap and the note to ask again with."""
        if completion.cut_short:
            return 2 * cap, ""
        self._dialect.needs_schema = True
        return cap, tr(
            f"Your last reply could not be used: {problem}. Reply again, with the whole JSON object only.",
            f"上一次回复无法使用：{problem}。请重新回复，只输出完整的 JSON 对象。",
        )

    def _learn(self, fault: Fault, body: dict[str, Any], request: Request[Any]) -> bool:
        if fault.kind in ("rejected", "overflow") and self._dialect.learn(fault, body):
            return True
        if fault.kind == "overflow":
            raise self._too_long(request, fault.message)
        return False

    def _keep_lessons(self) -> None:
        """Only after a call has gone through, which shows that the lessons were right."""
        for name in self._dialect.rejected:
            if not self._memory.get(self._lesson(name)):
                self._memory.put(self._lesson(name), True)

    def _count(self, completion: Completion, request: Request[Any], rate: float = 1) -> None:
        prompt = completion.prompt_tokens or request.tokens
        reply = completion.completion_tokens or estimate_tokens(completion.text)
        self._ledger.count_call(request.purpose, self.settings, prompt, reply, rate)
        if completion.prompt_tokens is None:
            self._ledger.count(request.purpose, "estimated_calls")

    def _refuse_if_known_too_long(self, request: Request[Any]) -> None:
        if self._longest_prompt and request.tokens > self._longest_prompt:
            most = self._longest_prompt
            raise self._too_long(request, tr(f"at most {most} fit", f"最多容纳 {most} 个"))

    def _too_long(self, request: Request[Any], sign: str) -> PromptTooLongError:
        self._longest_prompt = min(self._longest_prompt or request.tokens, request.tokens - 1)
        return PromptTooLongError(
            tr(
                f"A prompt of about {request.tokens} tokens is too long for {self.model} ({sign}). "
                "Enlarge the model's context window; for Ollama, set OLLAMA_CONTEXT_LENGTH.",
                f"提示词约 {request.tokens} 个 token，超出 {self.model} 的窗口（{sign}）。"
                "请增大模型的上下文窗口；Ollama 可设置 OLLAMA_CONTEXT_LENGTH。",
            )
        )


def _unusable(completion: Completion, problem: BadReplyError) -> JudgmentError:
    text, half = completion.text, _RAW_REPLY_KEPT // 2
    raw = text if len(text) <= _RAW_REPLY_KEPT else f"{text[:half]} … {text[-half:]}"
    return JudgmentError(
        tr(
            f"The model's reply could not be used: {problem}. It was: {raw}",
            f"模型的回复无法使用：{problem}。原文：{raw}",
        )
    )
