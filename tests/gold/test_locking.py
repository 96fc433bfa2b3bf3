import os
import subprocess
import sys
from pathlib import Path

from ragcaliper.gold.files import read_gold

WRITER = """
import sys
from pathlib import Path
from ragcaliper.gold.files import add_cases
print(flush=True), input()
for number in range(15):
    add_cases(Path("gold/gold.jsonl"), [{"question": f"{sys.argv[1]} {number}?"}])
"""


def test_writers_with_their_own_homes_lose_no_case_and_leave_no_file():
    """As a service and a person at a shell do."""
    writers = []
    for name in ("server", "ann"):
        (home := Path(name).absolute()).mkdir()
        own = os.environ | {"HOME": str(home), "TMPDIR": str(home)}
        command = [sys.executable, "-c", WRITER, name]
        writers.append(subprocess.Popen(command, env=own, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
    for each in writers:
        each.stdout.readline()
    for each in writers:
        each.stdin.write(b"\n")
        each.stdin.flush()
    for each in writers:
        each.communicate(timeout=120)
        assert each.returncode == 0
    assert read_gold(Path("gold/gold.jsonl")).samples.height == 30
    assert [path.name for name in ("gold", "server", "ann") for path in Path(name).iterdir()] == [
        "gold.jsonl"
    ]
