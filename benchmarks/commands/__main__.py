"""Time every command, the Python API and every route, once each, on a small and a large input.

Each group of jobs runs in an empty folder, apart from the user's store, settings and keys.
"""

import argparse
import contextlib
import os
import tempfile
import time

from benchmarks.commands import judged, plain
from benchmarks.commands.clock import Clock
from benchmarks.commands.coverage import untimed

GROUPS = {
    "runs": (plain.runs, (100, 100_000)),
    "gold": (plain.gold, (100, 100_000)),
    "people": (plain.people, (100, 100_000)),
    "traffic": (plain.traffic, (100, 100_000)),
    "local": (judged.local, (20, 100)),
    "llm": (judged.llm, (20, 200)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS), help="some of the groups")
    parser.add_argument("--sizes", nargs="+", type=int, help="rows, from 20 up, in place of each group's own")
    given = parser.parse_args()
    for name in list(os.environ):
        # `[local]` says where the models lie.
        if name.startswith(("RAGCALIPER_", "OPENAI_")) and not name.startswith("RAGCALIPER_LOCAL__"):
            del os.environ[name]
    timed = []
    for group in given.only:
        jobs, sizes = GROUPS[group]
        clocks, started = [Clock(size) for size in given.sizes or sizes], time.perf_counter()
        for clock in clocks:
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                jobs(clock)
        heading = f"{group}: rows, then seconds ({time.perf_counter() - started:.0f} s in all)"
        print(*(f"{clock.size:7,}" for clock in clocks), heading, sep="  ")
        # By position, since a job's name may hold an id that differs with the size.
        for job, *times in zip(clocks[0].seconds, *(clock.seconds.values() for clock in clocks), strict=True):
            print(*(f"{seconds:7.2f}" for seconds in times), job, sep="  ")
        print(flush=True)
        timed += clocks[0].seconds
    if set(given.only) == set(GROUPS):
        print("Commands and routes not timed:", ", ".join(untimed(timed)) or "none")


if __name__ == "__main__":
    main()
