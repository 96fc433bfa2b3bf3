"""A file of events, read in pieces so that only numbers stay in memory."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ragcaliper.errors import InputError
from ragcaliper.experiments import cells
from ragcaliper.experiments.events import Events
from ragcaliper.language import tr
from ragcaliper.samples.table import Table, name_key, noted
from ragcaliper.samples.tables import read_pieces

IDS = {
    "user": ("user_id", "user", "uid", "unit_id", "用户", "用户ID"),
    "conversation": ("conversation_id", "conversation", "session_id", "session", "会话", "会话ID"),
    "team": ("team_id", "team", "org_id", "tenant_id", "团队", "团队ID"),
}
LABELS = {
    "variant": ("variant", "arm", "group", "分组", "组别", "实验组"),
    "release": ("release", "version", "app_version", "版本"),
    "corpus": (
        "corpus_version",
        "kb_version",
        "knowledge_base",
        "index_version",
        "corpus",
        "kb",
        "知识库版本",
    ),
    "judge": ("judge_version", "judge_model", "judge", "ruler", "评审版本", "评审"),
}
_TIMES = ("timestamp", "ts", "datetime", "event_time", "created_at", "date", "time", "day", "week")
_FIELDS = IDS | LABELS | {"time": (*_TIMES, "时间", "日期", "时间戳", "天", "周")}
_KNOWN = {name_key(name) for names in _FIELDS.values() for name in names}
_AN_ID = re.compile(r"(?i:(^|[\s_.-])id|^unnamed: \d+|^index|^experiment|编号)$|[a-z\u4e00-\u9fff]I[dD]$")
_TOTALS = ("total", "totals", "grandtotal", "sum", "合计", "总计", "汇总")
_PIECE_BYTES = 16 << 20
_MOST_LABELS = {"variant": 20}


def read_events(
    source: object, columns: Mapping[str, str] | None = None, encoding: str | None = None
) -> Events:
    """From a path, rows or a data frame. `columns` names a field's column; "" leaves the field unread."""
    if unknown := set(columns or ()) - set(_FIELDS):
        name, known = min(unknown), ", ".join(_FIELDS)
        raise InputError(
            tr(f"There is no field {name!r}, only {known}.", f"没有字段 {name!r}，只有 {known}。")
        )
    reader = _Reader(columns or {})
    expect = [*_KNOWN, *(columns or {}).values()]
    with ThreadPoolExecutor(1) as helper:  # it takes one piece in while the next is parsed
        taken = None
        for table in read_pieces(source, _PIECE_BYTES, encoding=encoding, expect=expect):
            if taken:
                taken.result()
            taken = helper.submit(copy_context().run, reader.take, table)
        if taken:
            taken.result()
    return reader.finish(table.source)


class _Reader:
    def __init__(self, chosen: Mapping[str, str]) -> None:
        self._chosen, self._rows = chosen, 0
        self._columns: dict[str, str] = {}
        self._is_metric: dict[str, bool | None] = {}
        self._fields: dict[str, dict[int, NDArray[Any]]] = defaultdict(dict)  # by each piece's first row
        self._metrics: dict[str, dict[int, NDArray[Any]]] = defaultdict(dict)
        self._labels: dict[str, dict[str, str]] = defaultdict(dict)
        self._blanks: dict[str, str] = {}
        self._warnings: list[str] = []

    def take(self, table: Table) -> None:
        table = _without_total(table)
        self._find_fields(table)
        for field, name in self._columns.items():
            self._fields[field][self._rows] = self._read(table, field, name)
        for name in table.frame.columns:
            # A second name for a field is no metric, though `time` beside a timestamp may be.
            is_field = name in self._columns.values() or name_key(name) in _KNOWN - {"time"}
            if not is_field and not _AN_ID.search(name):
                if self._is_metric.get(name) is None:
                    self._is_metric[name] = cells.holds_numbers(table.frame[name])
                if self._is_metric[name]:
                    self._metrics[name][self._rows] = cells.numbers(table, name).to_numpy()
        self._rows += table.frame.height
        self._warnings += table.warnings

    def _find_fields(self, table: Table) -> None:
        for field, names in _FIELDS.items():
            if field in self._chosen:
                self._columns |= {field: table.require(self._chosen[field])} if self._chosen[field] else {}
            elif field not in self._columns:
                found = (name for name in map(table.find, names) if name and not _is_a_duration(table, name))
                if name := next((name for name in found if name not in self._chosen.values()), None):
                    self._columns[field] = name

    def _read(self, table: Table, field: str, name: str) -> NDArray[Any]:
        if field == "time":
            return cells.seconds(table, name).to_numpy()
        text = cells.texts(table.frame[name])
        if text.has_nulls():
            self._blanks.setdefault(field, table.where(text.is_null().index_of(True) or 0))
        if field in IDS:  # 0 is a blank
            return np.where(text.is_null().to_numpy(), np.uint64(0), text.hash().to_numpy())
        known, codes, most = self._labels[field], {}, _MOST_LABELS.get(field, 1000)
        for label in text.drop_nulls().unique(maintain_order=True):
            known.setdefault(key := unicodedata.normalize("NFKC", label).casefold(), label)
            if len(known) > most:
                problem = tr(
                    f"more than {most} different values, the limit.", f"不同的取值超过了 {most} 个的上限。"
                )
                raise table.error(text.index_of(label) or 0, name, problem)
            codes[label] = list(known).index(key)
        return text.replace_strict(codes, default=-1, return_dtype=pl.Int32).to_numpy()

    def finish(self, source: str) -> Events:
        time = self._whole(self._fields.pop("time"), np.nan) if "time" in self._fields else None
        keys: dict[str, NDArray[Any]] = {}
        for field, pieces in self._fields.items():
            codes = _counted(self._whole(pieces, 0)) if field in IDS else self._whole(pieces, -1)
            keys |= {field: codes} if codes.max() >= 0 else {}
        if unused := ", ".join(name for name, is_metric in self._is_metric.items() if not is_metric):
            self._warnings.append(
                tr(f"Left out, as they hold no numbers: {unused}.", f"这些列不是数字，未作为指标：{unused}。")
            )
        metrics = {name: self._whole(pieces, np.nan) for name, pieces in self._metrics.items()}
        labels = {field: list(known.values()) for field, known in self._labels.items()}
        return Events(source, keys, metrics, labels, time, blanks=self._blanks, warnings=(*self._warnings,))

    def _whole(self, pieces: dict[int, NDArray[Any]], blank: float) -> NDArray[Any]:
        whole = np.full(self._rows, blank, next(iter(pieces.values())).dtype)
        while pieces:
            start, piece = pieces.popitem()
            whole[start : start + len(piece)] = piece
        return whole


def _without_total(table: Table) -> Table:
    """A spreadsheet's last row of sums would count as one huge event."""
    last = table.frame.height - 1
    if table.kind == "typed" or last < 1 or name_key(str(table.frame[last, 0])) not in _TOTALS:
        return table
    note = noted(table.where(last), tr("left out, as it is a total", "是合计行，未参与分析"), 1)
    kept = table.filter(pl.int_range(last + 1, eager=True) < last)
    return replace(kept, warnings=(*table.warnings, note))


def _is_a_duration(table: Table, name: str) -> bool:
    """A column `time` of small numbers is a metric."""
    if name_key(name) not in ("time", "时间") or not cells.holds_numbers(table.frame[name]):
        return False
    return bool((cells.numbers(table, name) < cells.EARLIEST / 10).all())


def _counted(hashes: NDArray[np.uint64]) -> NDArray[np.int32]:
    ranks = pl.Series(hashes).rank("dense").cast(pl.Int32)
    return (ranks - (1 if hashes.all() else 2)).to_numpy()
