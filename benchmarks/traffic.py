"""Reading a million scored traces: `python -m benchmarks.traffic [TRACES]`, on the store in `RAGCALIPER_DB`.

An empty store is first filled with made-up traces over 29 days and ten segments.
"""

import json
import sys
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np

from ragcaliper.metrics import catalog
from ragcaliper.monitor import exposition
from ragcaliper.monitor.quality import check_quality
from ragcaliper.monitor.watch import Watch
from ragcaliper.results.info import MetricInfo
from ragcaliper.settings import load_settings
from ragcaliper.store import Store
from ragcaliper.store.notes import Notes
from ragcaliper.store.queue import Judged, Queue, body_of, columns_of
from ragcaliper.store.rollups import METRICS, Rollups
from ragcaliper.store.schema_monitor import SORTABLE, feedback, trace_bodies, traces
from ragcaliper.store.tallies import DAY, HOUR, MINUTES, Entry, Tallies, start_of
from ragcaliper.store.traffic import Filter, Traffic

RULER = "made-up"
BATCH = 20_000
DISLIKE = {"thumbs": "down", "values": {}, "satisfaction": 0}


def made_up(segment, supported):
    context = "The depot opens at 7. A locker costs 9 euros. Parcels are kept for 5 days. "
    sentences = [f"{each}. " for each in context.split(". ")[:supported]] + ["The ferry is green. "] * (
        3 - supported
    )
    ends = np.cumsum([0, *map(len, sentences)]).tolist()
    claims = [
        {"text": text.strip(), "start": ends[at], "end": ends[at + 1] - 1, "reason": "", "faults": []}
        | {
            "verdict": "supported" if at < supported else "unsupported",
            "probability": 0.9 if at < supported else 0.1,
        }
        | {"evidence": [{"passage": 0, "start": ends[at], "end": ends[at + 1] - 1}] * (at < supported)}
        for at, text in enumerate(sentences)
    ]
    values = (supported / 3, claims[-1]["probability"], 0.6 + supported / 10, 0.0)
    scores = {
        n: {"value": v, "status": "scored", "reason": None} for n, v in zip(SORTABLE, values, strict=True)
    }
    tags = {"segment": segment}
    sample = {
        "question": "How does the depot work?",
        "answer": "".join(sentences),
        "contexts": [context] * 3,
        "tags": tags,
    }
    findings = {"answer": {"claims": claims, "probability": values[1], "declines": False}}
    return Judged(0, segment, RULER, sample, scores, findings)


def fill(store, count):
    """Write traces as a worker would have, into a store that has none."""
    metrics = {each.name: each for each in catalog.resolve(SORTABLE, load_settings())}
    infos = {
        n: MetricInfo(higher_is_better=m.higher_is_better, reading=m.reading) for n, m in metrics.items()
    }
    Notes(store, "ruler").put(RULER, METRICS.dump_json(infos).decode())
    kinds = [made_up(f"segment-{segment}", supported) for segment in range(10) for supported in range(4)]
    columns, bodies = list(map(columns_of, kinds)), list(map(body_of, kinds))
    random, now, tally = np.random.default_rng(0), time.time(), Counter()
    which = (4 * (random.geometric(0.4, count).clip(max=10) - 1) + random.binomial(3, 0.9, count)).tolist()
    times, ids = (
        np.linspace(now - 29 * DAY, now, count).tolist(),
        [random.bytes(16).hex() for _ in range(count)],
    )
    for first in range(0, count, BATCH):
        numbers = range(first, min(first + BATCH, count))
        rows = [
            columns[which[n]]
            | {
                "number": n + 1,
                "project": store.project,
                "id": ids[n],
                "received": times[n],
                "time": times[n],
            }
            | {"session": f"s{n // 3:07}", "user": f"u{n % 50_000}", "flagged": n % 5_000 == 0 or None}
            for n in numbers
        ]
        body = json.dumps(dict.fromkeys(("user", "rating", "comment")) | DISLIKE)
        said = feedback.insert().values(project=store.project, user="", satisfaction=0, body=body)
        with store.database.transaction() as connection:
            connection.execute(traces.insert(), rows)
            connection.execute(trace_bodies.insert(), [bodies[which[n]] | {"trace": n + 1} for n in numbers])
            connection.execute(said, [{"trace_id": ids[n], "time": times[n]} for n in numbers[::100]])
        tally.update(
            (start_of(times[n], MINUTES if now - times[n] < 3 * DAY else HOUR), which[n]) for n in numbers
        )
    entries = [
        entry._replace(time=start, n=n * factor)
        for (start, kind), n in tally.items()
        for entry, factor in [
            *((each, 1) for each in kinds[kind].entries()),
            (Entry("received", 0), 20),
            (Entry("picked", 0), 1),
        ]
    ]
    Tallies(store).add(entries)
    Queue(store).expire(0)


def main(count=1_000_000):
    settings = load_settings()
    with Store(settings) as store:
        traffic = Traffic(store)
        if not traffic.page().total:
            fill(store, int(count))
        reads = {}
        for days in (1 / 24, 1, 7, 30):
            since = datetime.now(UTC) - timedelta(days=days)
            for name in ("summary", "series", "segments"):
                reads[f"{name}, {days:.2g} days"] = partial(getattr(Rollups(store), name), since)
            for where in (
                {},
                {"segment": "segment-0"},
                {"segment": "segment-9"},
                {"segment": "segment-0", "flagged": True},
                {"segment": "segment-0", "state": "failed"},
                {"segment": "segment-0", "liked": False},
                {"flagged": True},
                {"liked": False},
                {"state": "failed"},
                {"session": "s0000009"},
                {"text": "absent"},
                {"below": {"faithfulness": 1}},
                {"at_least": {"refusal_rate": 1}},
                {"segment": "segment-9", "text": "absent"},
                {"segment": "segment-9", "below": {"faithfulness": 1}},
            ):
                for sort in ("time", "answer_relevancy"):
                    reads[f"{where} by {sort}, {days:.2g} days"] = partial(
                        traffic.page, Filter(since=since, **where), sort=sort
                    )
        reads["last page"] = partial(traffic.page, offset=9_950)
        reads["/metrics"] = partial(exposition.collect, settings, store)
        reads["alert rules"] = partial(check_quality, Watch(settings, store))
        first, seconds = ({name: timed(read) for name, read in reads.items()} for _ in range(2))
    print(f"The first round, which may read the disk: at most {max(first.values()) * 1000:.0f} ms.")
    print(f"{len(seconds)} reads, median {np.median(list(seconds.values())) * 1000:.0f} ms. The slowest:")
    for name in sorted(seconds, key=seconds.get, reverse=True)[:5]:
        print(f"{seconds[name] * 1000:6.0f} ms  {name}")


def timed(read):
    started = time.perf_counter()
    read()
    return time.perf_counter() - started


if __name__ == "__main__":
    main(*sys.argv[1:])
