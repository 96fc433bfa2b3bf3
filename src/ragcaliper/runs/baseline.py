"""A baseline as a file for the repository: ids, hashes and scores, one sample a line, and no text."""

import json
import math
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl
from pydantic import BaseModel, FiniteFloat, ValidationError
from typing_extensions import TypedDict

from ragcaliper.errors import InputError
from ragcaliper.files import read_text
from ragcaliper.language import tr
from ragcaliper.results.files import write_text
from ragcaliper.results.info import MetricInfo, RunInfo
from ragcaliper.results.run import Run
from ragcaliper.runs.result import load_run
from ragcaliper.runs.sheet import REFUSALS, Column, Sheet

RunOrName = Run | str | Path

_KEPT = {"id", "name", "created", "samples", "data_version", "commit", "labels"}
_MARK = "ragcaliper_baseline"


class _Row(TypedDict):
    id: str
    gold: str
    scores: dict[str, FiniteFloat | Literal["failed"]]
    """Skipped ones are left out."""


class _File(BaseModel):
    ragcaliper_baseline: Literal[1]
    run: RunInfo
    metrics: dict[str, MetricInfo]
    samples: list[_Row]


def save_baseline(run: RunOrName, file: str | Path, **settings: Any) -> None:
    """Write a run's scores to a .json file that `compare` and `gate` take in place of a base run."""
    path = Path(file)
    if not is_baseline_file(path):
        raise InputError(tr(f"{path} must end in .json.", f"{path} 的扩展名应为 .json。"))
    if path.is_file() and path.stat().st_size and _MARK not in read_text(path, None):
        raise InputError(
            tr(
                f"{path} exists and is not a baseline. Name another file.",
                f"{path} 已存在且不是基线文件，请换一个文件名。",
            )
        )
    sheet = Sheet.of(run_of(run, settings), every_refusal=True)
    head = {
        _MARK: 1,
        "run": sheet.info.model_dump(mode="json", include=_KEPT),
        "metrics": {name: column.info.model_dump(mode="json") for name, column in sheet.columns.items()},
    }
    lines = [f"{json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}," for key, value in head.items()]
    rows = ",\n".join(json.dumps(row, ensure_ascii=False) for row in _rows(sheet))
    write_text(path, "\n".join(["{", *lines, '"samples": [', rows, "]}", ""]))


def is_baseline_file(name: RunOrName) -> bool:
    return not isinstance(name, Run) and str(name).lower().endswith(".json")


def run_of(run: RunOrName, settings: dict[str, Any]) -> Run:
    return run if isinstance(run, Run) else load_run(str(run), **settings)


def base_sheet(base: RunOrName, settings: dict[str, Any], *, every_refusal: bool = False) -> Sheet:
    """The sheet of a run, or of a baseline file."""
    if is_baseline_file(base):
        return _read(Path(str(base)))
    return Sheet.of(run_of(base, settings), every_refusal=every_refusal)


def _rows(sheet: Sheet) -> list[_Row]:
    rows = [_Row(id=name, gold=gold, scores={}) for name, gold in zip(sheet.ids, sheet.gold, strict=True)]
    for name, column in sheet.columns.items():
        for row, value, failed in zip(rows, column.values.tolist(), column.failed.tolist(), strict=True):
            if failed or not math.isnan(value):
                row["scores"][name] = "failed" if failed else value
    return rows


def _read(path: Path) -> Sheet:
    try:
        file = _File.model_validate_json(read_text(path, None))
    except ValidationError as error:
        fault = error.errors()[0]
        raise _damaged(path, f"{'.'.join(map(str, fault['loc']))} {fault['msg']}".strip()) from None
    rows = file.samples
    ids = pl.Series([row["id"] for row in rows], dtype=pl.String)
    if not len(rows) == ids.n_unique() == file.run.samples:
        raise _damaged(path, tr("samples are missing or repeated", "样本有缺失或重复"))
    if not file.metrics or {name for row in rows for name in row["scores"]} - file.metrics.keys():
        raise _damaged(path, tr("a metric is not declared", "有未声明的指标"))
    columns = {}
    for name, info in file.metrics.items():
        cells = [row["scores"].get(name, math.nan) for row in rows]
        values = np.array([math.nan if cell == "failed" else cell for cell in cells], np.float64)
        columns[name] = Column(info, values, np.array([cell == "failed" for cell in cells], bool))
    file.run.metrics = {name: info for name, info in file.metrics.items() if name not in REFUSALS}
    return Sheet(file.run, ids, pl.Series([row["gold"] for row in rows], dtype=pl.String), columns)


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(
        tr(
            f"{path} is not a whole baseline ({cause}). Write it with `ragcaliper baseline RUN FILE`.",
            f"{path} 不是完整的基线文件（{cause}）。请用 `ragcaliper baseline 评测 文件` 生成。",
        )
    )
