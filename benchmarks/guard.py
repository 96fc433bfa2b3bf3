"""The guard's latency for a five-sentence answer over five passages: `python -m benchmarks.guard`."""

import time

import numpy as np

from ragcaliper import Guard

CHECKS = 40
FACTS = {
    "en": (
        "Plan {n} costs {m} euros a month and includes storage for up to {k} people.",
        "Customers on plan {n} can return a device within {m} days if they keep the receipt.",
        "The support desk for plan {n} answers on weekdays and usually replies within {k} hours.",
        "Backups under plan {n} are kept for {m} weeks in two separate data centres.",
        "An upgrade from plan {n} takes effect after {k} days and is billed pro rata.",
    ),
    "zh": (
        "{n}号套餐每月收费{m}元，最多可供{k}人共用存储空间。",
        "{n}号套餐的用户凭发票可在{m}天内退回设备。",
        "{n}号套餐的客服在工作日值班，通常{k}小时内回复。",
        "{n}号套餐的备份会在两个机房各保留{m}周。",
        "{n}号套餐升级后{k}天生效，费用按天折算。",
    ),
}


def sample(facts, random):
    """Each passage is about another plan. The answer takes one sentence from each, and gets one wrong."""
    plans = random.choice(90, 5, replace=False) + 10
    figures = [{"n": n, "m": random.integers(10, 60), "k": random.integers(2, 9)} for n in plans]
    contexts = [" ".join(fact.format(**each) for fact in facts) for each in figures]
    figures[3]["m"] += 40
    answer = " ".join(fact.format(**each) for fact, each in zip(facts, figures, strict=True))
    return {"answer": answer, "contexts": contexts}


def main():
    started = time.perf_counter()
    guard = Guard()
    print(f"warm-up {time.perf_counter() - started:.2f} s")
    for language, facts in FACTS.items():
        random = np.random.default_rng(0)
        checks = [guard.check(sample(facts, random)) for _ in range(CHECKS)]
        middle, tail = np.percentile([check.seconds for check in checks], (50, 95))
        unchecked = sum(check.verdict == "unchecked" for check in checks)
        print(f"{language}: p50 {middle:.2f} s, p95 {tail:.2f} s, {unchecked} of {CHECKS} unchecked")


if __name__ == "__main__":
    main()
