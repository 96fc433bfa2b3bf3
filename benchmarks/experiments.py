"""Error rates and power of experiments and rollouts by seeded simulation, and the speed of a large analysis.

python -m benchmarks.experiments looks|power|checks|canary [--trials 400]
python -m benchmarks.experiments speed [--formats csv,jsonl,parquet] [--events 10000000]

The simulated events go through `analyse` and `decide`, which the commands call after reading a file.
"""

import argparse
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from ragcaliper.experiments.analysis import Design, analyse
from ragcaliper.experiments.events import DAY, Events
from ragcaliper.experiments.plan import plan_experiment
from ragcaliper.experiments.registry import Experiment
from ragcaliper.experiments.stages import decide
from ragcaliper.settings.experiments import CanarySettings

START = datetime(2026, 3, 2, tzinfo=UTC)
RULES = CanarySettings()
ARMS = {"variant": ["control", "treatment"]}


def simulate(random, users, days=30, effect=0.0, *, metrics=1, share=0.5, rate=0.3) -> Events:
    """In order of time. Activity is log-normal: the busiest tenth of the users make half of the events.

    Each user arrives on some day, returns at random after it, and has a rate of their own on each metric.
    """
    counts = np.ceil(random.lognormal(0.5, 1.4, users)).astype(int)
    who, arrival = np.repeat(np.arange(users, dtype=np.int32), counts), random.uniform(0, days, users)
    later = random.random(len(who)) * (np.diff(who, prepend=-1) == 0)
    time = arrival[who] + later * (days - arrival[who])
    order = np.argsort(time)
    who, treated = who[order], (random.random(users) < share).astype(np.int32)
    means, values = rate + effect * treated, {}
    for name in ("clicked", "adopted", "thumbs", "retained", "quality")[:metrics]:
        values[name] = (random.random(len(who)) < random.beta(3 * means, 3 * (1 - means))[who]).astype(float)
    keys = {"user": who, "variant": treated[who]}
    return Events("simulation", keys, values, ARMS, START.timestamp() + time[order] * DAY)


def until(events: Events, day: float) -> Events:
    return events.where(slice(np.searchsorted(events.time, START.timestamp() + day * DAY)))


def verdict(events: Events, *, final=False) -> str:
    """Without times, as the checks have no part in it."""
    return analyse(replace(events, time=None), Design(final=final)).variants[0].verdict


def false_winners(random, trials, users, looks=30, *, final=False, **shape) -> float:
    days = np.arange(1, looks + 1) * 30 / looks
    worlds = (simulate(random, users, **shape) for _ in range(trials))
    return np.mean(
        [any(verdict(until(w, day), final=final) != "inconclusive" for day in days) for w in worlds]
    )


def power(random, trials, effect, *, final=False, share=0.5) -> tuple[int, float]:
    """The plan takes its deviation from past events, as `plan --events` does."""
    past = simulate(random, 50_000)
    rows = {"user_id": past.keys["user"], "clicked": past.metrics["clicked"]}
    users = plan_experiment(effect, events=frame(rows), final=final, share=share).users
    worlds = (simulate(random, users, effect=effect, share=share) for _ in range(trials))
    return users, np.mean([verdict(world, final=final) == "better" for world in worlds])


def plant(fault: str | None, random, users=4000) -> Events:
    events = simulate(random, users, effect=0.03)
    who, variant = events.keys["user"], events.keys["variant"]
    day = (events.time - START.timestamp()) / DAY
    corpus = (day > 10) & (fault == "changed_midway")
    keys, labels = events.keys | {"corpus": corpus.astype(np.int32)}, ARMS | {"corpus": ["v1", "v2"]}
    events = replace(events, keys=keys, labels=labels)
    if fault == "unequal_arms":  # 15% of the treated go unlogged
        return events.where((random.random(users) > 0.15)[who] | (variant == 0))
    if fault == "both_arms":  # 1% of the users are assigned anew for each event
        keys["variant"] = np.where(
            who < users / 100, random.integers(2, size=len(who), dtype=np.int32), variant
        )
    if fault == "novelty":  # in the first week, three in ten of the treated's misses become clicks
        events.metrics["clicked"][(day < 7) & (variant == 1) & (random.random(len(who)) < 0.3)] = 1
    return events


def failed_checks(events: Events, days=range(1, 31)) -> set[str]:
    found = (analyse(until(events, day), Design()).checks for day in days)
    return {name for checks in found for name, check in checks.items() if check.status == "failed"}


def roll_out(random, fall: float, *, returning=False, hours=6, daily=20_000) -> tuple[str, float, float]:
    """The end state, the largest share reached, and the hours taken, with a check every `hours`.

    A user has one score, of mean 0.85 and deviation 0.25, in as many events as they are active.
    If `returning`, the same users come every day with the same score, so only one day brings evidence.
    """
    stages = RULES.stages
    rollout = Experiment(name="x", share=stages[0].share, since=START, canary=RULES)
    now, events = START, None
    while now < START + timedelta(days=10):
        now += timedelta(hours=hours)
        if events is None:
            events = _stage(random, rollout, fall, daily, 1 if returning else 3 + (rollout.stage > 0))
        decision = decide(rollout, RULES, events, now)
        if decision.action == "advance":
            changes = {"share": decision.share, "stage": rollout.stage + 1, "since": now}
            rollout, events = rollout.model_copy(update=changes), None
        elif decision.action != "hold":
            return decision.action, rollout.share, (now - START) / timedelta(hours=1)
    return "hold", rollout.share, 240


def _stage(random, rollout: Experiment, fall: float, daily: int, days: int) -> Events:
    users = daily * days
    treated = (random.random(users) < rollout.share).astype(np.int32)
    mean = 0.85 * (1 - fall * treated)
    size = mean * (1 - mean) / 0.25**2 - 1
    scores = random.beta(mean * size, (1 - mean) * size)
    who = np.repeat(np.arange(users, dtype=np.int32), np.ceil(random.lognormal(-1, 1.4, users)).astype(int))
    time = rollout.since.timestamp() + who / daily * DAY
    return Events("simulation", {"user": who, "variant": treated[who]}, {"quality": scores[who]}, ARMS, time)


def frame(columns):
    import polars as pl

    return pl.DataFrame(columns)


def write(count: int, path: Path) -> None:
    import polars as pl

    events = simulate(np.random.default_rng(0), count // 4, effect=0.002, metrics=2).where(slice(count))
    rows = frame(
        {"user_id": events.keys["user"], "variant": events.keys["variant"], "timestamp": events.time}
    )
    rows = rows.with_columns(
        *(pl.Series(name, values).cast(pl.Int8) for name, values in events.metrics.items()),
        user_id=pl.format("user-{}", "user_id"),
        variant=pl.col("variant").replace_strict([0, 1], ARMS["variant"]),
        timestamp=pl.from_epoch(pl.col("timestamp").cast(pl.Int64)),
        quality=pl.Series(np.random.default_rng(1).random(rows.height).round(3)),
    )
    if path.suffix == ".parquet":
        rows.write_parquet(path)
    else:
        rows = rows.with_columns(pl.col("timestamp").dt.to_string("%Y-%m-%dT%H:%M:%S"))
        rows.write_csv(path) if path.suffix == ".csv" else rows.write_ndjson(path)


def speed(formats: list[str], count: int) -> None:
    from benchmarks.retrieval import measure

    for suffix in formats:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"events.{suffix}")
            with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts from its parent's
                pool.submit(write, count, path).result()
            command = [sys.executable, "-m", "ragcaliper", "experiment", "analyze", path.name, "--json"]
            seconds, megabytes, _ = measure(command, Path(folder))
            print(
                f"{suffix:8}{path.stat().st_size / 1e6:6,.0f} MB: {seconds:5.1f} s {megabytes:6,.0f} MB",
                flush=True,
            )


def looks(random, trials: int) -> None:
    for title, users, options in (
        ("daily", 3000, {}),
        ("daily, 300 users", 300, {}),
        ("daily, 5 metrics", 3000, {"metrics": 5}),
        ("daily, a 2% rate and a 10% share", 3000, {"rate": 0.02, "share": 0.1}),
        ("every 3 hours", 1000, {"looks": 240}),
        ("daily, by the one-look test", 3000, {"final": True}),
    ):
        print(f"{title:36}{false_winners(random, trials, users, **options):.1%}", flush=True)


def powers(random, trials: int) -> None:
    for effect, options in ((0.1, {}), (0.03, {}), (0.1, {"share": 0.1}), (0.03, {"final": True})):
        users, found = power(random, trials, effect, **options)
        print(f"effect {effect} {options}: {users:,} users, found {found:.1%}", flush=True)


def checks(random, trials: int) -> None:
    alarms = Counter(name for _ in range(trials) for name in failed_checks(plant(None, random)))
    for fault in ("unequal_arms", "both_arms", "novelty", "changed_midway"):
        fired = sum(fault in failed_checks(plant(fault, random), [30]) for _ in range(trials))
        print(f"{fault:16} planted {fired / trials:.1%}, sound {alarms[fault] / trials:.1%}", flush=True)


def canaries(random, trials: int) -> None:
    for fall, returning in ((0.05, False), (0.05, True), (0, False), (0, True), (0.02, True)):
        ends = [roll_out(random, fall, returning=returning, hours=12) for _ in range(trials)]
        early = np.mean([action == "rollback" and share < 0.5 for action, share, _ in ends])
        counts, hours = dict(Counter(end[0] for end in ends)), np.median([end[2] for end in ends])
        wide = np.mean([share >= 0.5 for _, share, _ in ends])
        print(f"fall {fall}, {returning=}: back early {early:.1%}, at 50% {wide:.1%}, {counts}, {hours} h")


if __name__ == "__main__":
    studies = {"looks": looks, "power": powers, "checks": checks, "canary": canaries}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=[*studies, "speed"])
    parser.add_argument("--trials", type=int, default=400)
    parser.add_argument("--formats", default="csv,jsonl,parquet")
    parser.add_argument("--events", type=int, default=10_000_000)
    given = parser.parse_args()
    if given.study == "speed":
        speed(given.formats.split(","), given.events)
    else:
        studies[given.study](np.random.default_rng(0), given.trials)
