"""Each page's examples run in order, in one empty folder.

A block with title="name" is written to that file. Python blocks run, and so do the `$ ` lines of console
blocks. Such a line must succeed, unless it ends in a comment like `# exits 1`.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def runnable(page):
    return any(kind in ("python", "console") for kind, _, _ in BLOCK.findall(page.read_text("utf-8")))


def run(command, code=0, **options):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | {"PATH": path}
    done = subprocess.run(command, capture_output=True, encoding="utf-8", env=env, timeout=900, **options)
    assert done.returncode == code, f"{command}\n{done.stdout}{done.stderr}"


@pytest.mark.parametrize("page", list(filter(runnable, PAGES)), ids=lambda page: page.name)
def test_examples_run(page):
    namespace = {"__name__": "__main__"}
    for kind, title, body in BLOCK.findall(page.read_text("utf-8")):
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(body, "utf-8")
        elif kind == "python":
            exec(compile(body, page.name, "exec"), namespace)
        elif kind == "console":
            for line in re.findall(r"^\$ (.*)", body.replace("\\\n", ""), re.MULTILINE):
                exits = re.search(r"# exits (\d)", line)
                run(line, int(exits[1]) if exits else 0, shell=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text("utf-8"))
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []
