"""What the monitor may spend in one UTC day, over all its processes."""

import time
from collections.abc import Mapping

from ragcaliper.settings import Settings
from ragcaliper.store import Store
from ragcaliper.store.tallies import DAY, Entry, Tallies

_DEFAULT_TOKENS = 5_000_000
_TOKENS = ("prompt_tokens", "completion_tokens", "embeddings.prompt_tokens")


class Budget:
    """`llm.budget` and `llm.token_budget`, which elsewhere limit a run, here limit a day."""

    def __init__(self, settings: Settings, store: Store) -> None:
        llm, self._tallies = settings.llm, Tallies(store)
        tokens = llm.token_budget or (None if llm.budget or settings.judge == "local" else _DEFAULT_TOKENS)
        limits = {"traces": settings.monitor.daily_traces, "tokens": tokens, "cost": llm.budget}
        self.limits = {unit: float(limit) for unit, limit in limits.items() if limit}

    def used(self) -> dict[str, float]:
        """Today, in each unit that has a limit."""
        if not self.limits:
            return {}
        sums = self._tallies.totals([f"spent:{unit}" for unit in self.limits], DAY, time.time())
        return {unit: sums[f"spent:{unit}"].total for unit in self.limits}

    def allows(self, traces: int = 1) -> int:
        """How many of so many traces may be judged now."""
        left = {unit: self.limits[unit] - used for unit, used in self.used().items()}
        return 0 if min(left.values(), default=1) <= 0 else int(min(traces, left.get("traces", traces)))

    def spend(self, traces: int, before: Mapping[str, float], after: Mapping[str, float]) -> None:
        """Record a batch, given the judge's usage before and after it."""
        grown = {name: amount - before.get(name, 0) for name, amount in after.items()}
        tokens = sum(grown.get(name, 0) for name in _TOKENS)
        spent, now = {"traces": traces, "tokens": tokens, "cost": grown.get("cost", 0)}, time.time()
        self._tallies.add([Entry(f"spent:{unit}", now, amount) for unit, amount in spent.items() if amount])
