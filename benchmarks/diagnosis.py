"""How often `diagnose` names a planted fault, finds a planted hotspot or invents one, and how fast it is.

python -m benchmarks.diagnosis DATA [causes] [ranks] [hotspots] [speed] [--seed N]. Judgments are cached in
the working folder's store.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl

import ragcaliper
from benchmarks.planted_faults import BEFORE_THE_GENERATOR, CAUSE_OF, IN_THE_GENERATOR, Pipeline
from ragcaliper.diagnosis.answers import SIGNALS
from ragcaliper.diagnosis.causes import FAMILY_OF
from ragcaliper.results.info import RunInfo
from ragcaliper.results.run import PARTS, Run
from ragcaliper.settings import load_settings
from ragcaliper.store import Store

JUDGED_CORPORA = ("xquad_en", "cmrc2018")
EACH_FAULT, GOOD = 7, ["healthy"] * 26 + ["terse"] * 10 + ["rank_8_but_seen"] * 4
WITHHELD = {
    "gold ids and evidence": [],
    "gold ids alone": ["evidence"],
    "evidence alone": ["relevant_ids"],
    "neither": ["relevant_ids", "evidence"],
}
TRIALS, TENANTS, TRIAL_SIZE = 200, 10, 1_000


def planted(
    data: Path, name: str, faults: list[str], seed: int, metrics: list[str]
) -> tuple[Run, list[dict]]:
    pipeline = Pipeline(data / "corpus" / f"{name}.jsonl", faults, seed)
    run = ragcaliper.evaluate(pipeline.samples(), metrics, progress=False, lang="en")
    assert not run.failed
    return run, [{"id": name, "text": text} for name, text in pipeline.corpus.items()]


def judged(data: Path, name: str, seed: int) -> tuple[Run, list[dict]]:
    faults = [*BEFORE_THE_GENERATOR, *IN_THE_GENERATOR] * EACH_FAULT + GOOD
    return planted(data, name, faults, seed, list(SIGNALS))


def remade(run: Run, rows: np.ndarray, **tags: pl.Series) -> Run:
    """A new run of these rows of a scored one."""
    parts = {part: getattr(run, part)[rows] for part in PARTS}
    ids = pl.int_range(len(rows)).cast(pl.String)
    parts["samples"] = parts["samples"].drop("planted").with_columns(id=ids, **tags)
    return Run(RunInfo(samples=len(rows), metrics=run.info.metrics, status="finished"), parts.get)


def marked(run: Run, corpus: list[dict], withheld: list[str]) -> pl.DataFrame:
    """Each sample's planted fault, the cause `due` for it, and the cause that was found."""
    samples = run.samples.drop(withheld)
    blind = Run(run.info, {"samples": samples, "scores": run.scores, "findings": run.findings}.get)
    found = ragcaliper.diagnose(blind, corpus=corpus).rows
    due = pl.col("planted").replace_strict(CAUSE_OF, return_dtype=pl.String)
    return samples.select("planted", due=due, cause=found["cause"])


def print_accuracy(title: str, rows: pl.DataFrame) -> None:
    bad, good = rows.filter(pl.col("due").is_not_null()), rows.filter(pl.col("due").is_null())
    families = bad.select(pl.col("due", "cause").replace(FAMILY_OF))
    right, near = ((each["due"] == each["cause"]).sum() for each in (bad, families))
    print(
        f"{title}: cause {right}/{bad.height} ({right / bad.height:.1%}), family {near / bad.height:.1%}, "
        f"good blamed {good['cause'].count()}/{good.height}"
    )
    wrong = rows.filter(pl.col("due").ne_missing(pl.col("cause"))).group_by("planted", "cause").len()
    print("   ", "; ".join(f"{fault} as {cause} {n}" for fault, cause, n in wrong.sort("planted").rows()))


def causes(data: Path, seed: int) -> None:
    for name in JUDGED_CORPORA:
        run, corpus = judged(data, name, seed)
        for title, withheld in WITHHELD.items():
            print_accuracy(f"{name}, {title}", marked(run, corpus, withheld))


def ranks(data: Path, seed: int) -> None:
    """The faults before the generator need no judge, so every paragraph gets one."""
    for name in (*JUDGED_CORPORA, "xquad_zh"):
        faults = [*BEFORE_THE_GENERATOR, "healthy", "rank_8_but_seen"] * 100
        run, corpus = planted(data, name, faults, seed, ["mrr"])
        for title, withheld in list(WITHHELD.items())[:-1]:
            print_accuracy(f"{name}, no judge, {title}", marked(run, corpus, withheld))


def hotspots(data: Path, seed: int) -> None:
    """A fifth of the samples have some fault. In one tenant, another quarter has the reranker's."""
    run, random = judged(data, JUDGED_CORPORA[0], seed)[0], np.random.default_rng(seed)
    faults = run.samples["planted"].to_numpy()
    good = np.isin(faults, GOOD)
    chances = np.where(good, 0.8 / good.sum(), 0.2 / (~good).sum())

    def top(share: float) -> str | None:
        rows, tenant = (
            random.choice(len(faults), TRIAL_SIZE, p=chances),
            random.integers(TENANTS, size=TRIAL_SIZE),
        )
        hit = (tenant == 3) & (random.random(TRIAL_SIZE) < share)
        rows[hit] = random.choice(np.flatnonzero(faults == "reranked_down"), hit.sum())
        kind = pl.Series(random.choice(["fact", "how", "compare"], TRIAL_SIZE))
        found = ragcaliper.diagnose(remade(run, rows, tenant=pl.Series(tenant), question_type=kind)).hotspots
        return found[0].name if found else None

    first = sum(top(0.25) == "wrongly_ranked/tenant=3" for _ in range(TRIALS // 2))
    print(f"the planted tenant is the top hotspot in {first}/{TRIALS // 2} trials")
    print(f"an even spread has a hotspot in {sum(top(0) is not None for _ in range(TRIALS))}/{TRIALS} trials")


def speed(data: Path, seed: int) -> None:
    """The real command, on 100,000 samples drawn from a judged run, of which 30% have a fault."""
    run, random = judged(data, JUDGED_CORPORA[0], seed)[0], np.random.default_rng(seed)
    good = np.isin(run.samples["planted"].to_numpy(), GOOD)
    rows = random.choice(len(good), 100_000, p=np.where(good, 0.7 / good.sum(), 0.3 / (~good).sum()))
    large = remade(run, rows, tenant=pl.Series(random.integers(TENANTS, size=len(rows))))
    large.info.name = "large"
    numbered = large.samples.select("id", "contexts").explode("contexts")
    numbered = numbered.group_by("id", maintain_order=True).agg(
        contexts=pl.format("{}. {}", "id", "contexts")
    )
    large.samples = large.samples.with_columns(numbered)  # no context repeats, so no cache helps
    with Store(load_settings()) as store:
        store.add(large.info, {part: getattr(large, part) for part in PARTS})
        store.finish(large.info, large.summary)
    started = time.perf_counter()
    command = [sys.executable, "-m", "ragcaliper", "diagnose", "large", "--out", "causes.jsonl"]
    subprocess.run(command, check=True, capture_output=True)
    print(f"{len(rows):,} samples in {time.perf_counter() - started:.1f} s")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (causes, ranks, hotspots, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seed", type=int, default=2)
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments.data, arguments.seed)
