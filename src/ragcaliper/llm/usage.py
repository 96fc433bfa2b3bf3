"""What a run has used, and the budget that it may not pass."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ragcaliper.errors import JudgeUnavailableError
from ragcaliper.language import tr
from ragcaliper.settings.llm import LlmSettings, ModelSettings

_ALWAYS = ("calls", "cached", "prompt_tokens", "completion_tokens")
_SHORTEST_REPLY = 256
_PROMPT_MARGIN = 1.5


class Ledger:
    """One for a run, shared by all its models."""

    def __init__(self, settings: LlmSettings) -> None:
        self._in_tokens = settings.token_budget is not None
        self._budget = settings.token_budget or settings.budget
        self._counts: dict[str, float] = {}
        self._spent = 0.0
        self._held: list[float] = []
        self._queue = asyncio.Lock()
        self._settled = asyncio.Event()

    def report(self) -> dict[str, float]:
        """Totals, then the same under `PURPOSE.`. There is no `cost` without prices."""
        return {name: round(amount, 8) for name, amount in (dict.fromkeys(_ALWAYS, 0) | self._counts).items()}

    def note(self, name: str) -> None:
        """Count an event that belongs to no total."""
        self._add({name: 1})

    def count(self, purpose: str, name: str, amount: float = 1) -> None:
        self._add({name: amount, f"{purpose}.{name}": amount})

    def count_call(
        self, purpose: str, model: ModelSettings, prompt: int, completion: int, rate: float = 1
    ) -> None:
        """`rate` is the share of the list price that was paid."""
        self._spent += self._charge(model, prompt, completion, rate)
        self.count(purpose, "calls")
        self.count(purpose, "prompt_tokens", prompt)
        self.count(purpose, "completion_tokens", completion)
        if model.input_price is not None:
            self.count(purpose, "cost", rate * cost_of(model, prompt, completion))

    def count_embedding(self, model: ModelSettings, tokens: int) -> None:
        """Kept out of the totals of calls and tokens, which are the chat models'."""
        self._spent += self._charge(model, tokens, 0)
        self._add({"embeddings.calls": 1, "embeddings.prompt_tokens": tokens})
        if model.input_price is not None:
            self.count("embeddings", "cost", cost_of(model, tokens, 0))

    def check_budget(self) -> None:
        if self._budget and self._spent > self._budget:
            raise self._exhausted()

    @asynccontextmanager
    async def reserve(self, model: ModelSettings, prompt: int, cap: int) -> AsyncIterator[int]:
        """Hold the most that a call can cost while it runs. Yields the cap that the budget allows."""
        if self._budget is None:
            yield cap
            return
        prompt = round(prompt * _PROMPT_MARGIN)
        most = self._charge(model, prompt, cap)
        async with self._queue:
            while self._held and self._spent + sum(self._held) + most > self._budget:
                self._settled.clear()
                await self._settled.wait()
            cap = self._cap_within(self._budget - self._spent, model, prompt, cap)
            held = max(self._charge(model, prompt, cap), self._mean_charge())
            self._held.append(held)
        try:
            yield cap
        finally:
            self._held.remove(held)
            self._settled.set()

    def _add(self, amounts: dict[str, float]) -> None:
        for name, amount in amounts.items():
            self._counts[name] = self._counts.get(name, 0) + amount

    def _cap_within(self, left: float, model: ModelSettings, prompt: int, cap: int) -> int:
        if left < max(self._charge(model, prompt, min(cap, _SHORTEST_REPLY)), self._mean_charge()):
            raise self._exhausted()
        a_token = self._charge(model, 0, 1)
        return min(cap, int((left - self._charge(model, prompt, 0)) / a_token)) if a_token else cap

    def _mean_charge(self) -> float:
        """A floor under the estimates, for a server that counts more than they do."""
        return self._spent / self._counts["calls"] if "calls" in self._counts else 0

    def _charge(self, model: ModelSettings, prompt: int, completion: int, rate: float = 1) -> float:
        return prompt + completion if self._in_tokens else rate * cost_of(model, prompt, completion)

    def _exhausted(self) -> JudgeUnavailableError:
        used = f"{self._spent:,.10g} / {self._budget:,.10g}" + " tokens" * self._in_tokens
        return JudgeUnavailableError(
            tr(
                f"The budget does not cover the calls that remain ({used}). "
                "What is judged is kept: raise the budget, or run again to go on.",
                f"预算不足以完成剩余调用（{used}）。已有结果均已保存，可提高预算或再次运行以继续。",
            )
        )


def cost_of(model: ModelSettings, prompt: int, completion: int) -> float:
    return (prompt * (model.input_price or 0) + completion * (model.output_price or 0)) / 1e6
