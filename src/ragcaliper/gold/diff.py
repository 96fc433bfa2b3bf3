"""What changed between two versions of a gold set."""

import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from ragcaliper.errors import InputError
from ragcaliper.gold.files import read_gold
from ragcaliper.gold.logs import is_run
from ragcaliper.language import tr
from ragcaliper.results.run import Run
from ragcaliper.samples.reader import Dataset
from ragcaliper.samples.sample import OUTPUT_FIELDS
from ragcaliper.samples.table import as_text
from ragcaliper.samples.tiers import in_tier
from ragcaliper.settings import Settings, load_settings
from ragcaliper.store import Store


@dataclass(frozen=True)
class GoldDiff:
    old: str
    new: str
    """The two versions."""
    added: dict[str, str]
    removed: dict[str, str]
    """Each case's question, by its id."""
    changed: dict[str, dict[str, tuple[Any, Any]]]
    """By id and column, the old value and the new."""


def diff_gold(old: Any, new: Any, **settings: Any) -> GoldDiff:
    """Each side is a file or a table, `REVISION:FILE` in git, a run, or a version that a run recorded.

    A run holds only the cases that it took, so the other side is cut to the same tier.
    """
    chosen = load_settings(**settings)
    sides = [_version(each, chosen) for each in (old, new)]
    for version in [side.version for side in sides if side.numbers is None]:
        tier: Any = version.partition(":")[2] or None
        sides = [replace(side, samples=side.samples.filter(in_tier(side.samples, tier))) for side in sides]
    before, after = (_by_id(side.samples) for side in sides)
    changes = {name: _changes(before[name], row) for name, row in after.items() if name in before}
    return GoldDiff(
        sides[0].version,
        sides[1].version,
        {name: row.get("question", "") for name, row in after.items() if name not in before},
        {name: row.get("question", "") for name, row in before.items() if name not in after},
        {name: own for name, own in changes.items() if own},
    )


def _by_id(samples: pl.DataFrame) -> dict[str, dict[str, Any]]:
    return {row["id"]: row for row in samples.drop(OUTPUT_FIELDS, strict=False).iter_rows(named=True)}


def _changes(old: dict[str, Any], new: dict[str, Any]) -> dict[str, tuple[Any, Any]]:
    """Compared as text too, since one new cell can turn a column of numbers into one of texts."""
    pairs = {name: (old.get(name), new.get(name)) for name in old | new}
    return {name: (a, b) for name, (a, b) in pairs.items() if a != b and as_text(a) != as_text(b)}


def _version(source: Any, settings: Settings) -> Dataset:
    if not is_run(source):
        return read_gold(source, settings.columns)
    with Store(settings) as store:
        recorded = (
            run
            for run in store.runs()
            if source in (run.info.data_version.partition(":")[0], run.info.data_version)
        )
        if run := source if isinstance(source, Run) else store.find(source) or next(recorded, None):
            return Dataset(run.samples, run.info.title, {}, run.info.data_version)
    revision, _, name = source.partition(":")
    if not (content := name and _from_git(revision, Path(name))):
        raise InputError(
            tr(
                f"{source} is no file, run, recorded version or REVISION:FILE in git.",
                f"{source} 不是文件、评测、已记录的版本，也不是 git 中的 提交:文件。",
            )
        )
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder) / Path(name).name).write_bytes(content)
        return read_gold(copy, settings.columns)


def _from_git(revision: str, path: Path) -> bytes:
    command = ["git", "cat-file", "blob", "--end-of-options", f"{revision}:./{path.name}"]
    try:
        return subprocess.run(command, cwd=path.parent, capture_output=True, timeout=60).stdout
    except (OSError, subprocess.TimeoutExpired):
        return b""
