"""The scores that a run owes and lacks. None of them may help it to pass."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import polars as pl

from ragcaliper.language import tr
from ragcaliper.metrics.base import Metric, is_met, ways_to_meet
from ragcaliper.results.checks import MOST_CULPRITS, Check
from ragcaliper.results.run import Run
from ragcaliper.runs.compare.pairs import Pairs
from ragcaliper.runs.sheet import ROUNDING, Mask, Sheet, answerable
from ragcaliper.samples.sample import OUTPUT_FIELDS


class Gaps:
    """For the gated metrics: failed scores, outputs that the application withheld, and vanished samples."""

    def __init__(
        self, run: Run, sheet: Sheet, pairs: Pairs | None, gated: Mapping[str, Metric | None]
    ) -> None:
        self._run, self._sheet, self._pairs = run, sheet, pairs
        self._missing = {
            name: sheet.columns[name].failed | (self._withheld(name, metric) if metric else False)
            for name, metric in gated.items()
        }

    def check(self, allowed: float) -> Check:
        crashed = self._run.field("target_error").is_not_null().to_numpy()
        failed = self._sheet.ids.filter(np.any([crashed, *self._missing.values()], axis=0)).to_list()
        gone = self._pairs.overlap.only_in_base if self._pairs else []
        changed = self._pairs.overlap.gold_changed if self._pairs else []
        total = len(self._sheet.ids) + len(gone)
        share = len({*failed, *gone, *changed}) / total
        causes = (
            (failed, tr("failed or gave no output", "个样本失败或没有输出")),
            (gone, tr("of the baseline's samples vanished", "个基线样本不见了")),
            (
                changed,
                tr("changed their question or gold since the baseline", "个样本的问题或标准答案与基线不同"),
            ),
        )
        detail = tr("; ", "；").join(f"{len(ids):,} {words}" for ids, words in causes if ids)
        if detail:
            detail += tr(
                f" ({share:.1%}; --allow-missing is {allowed:g})",
                f"（占 {share:.1%}；--allow-missing 为 {allowed:g}）",
            )
        return Check(
            kind="complete",
            name=tr("nothing missing", "结果完整"),
            passed=share <= allowed + ROUNDING,
            detail=detail or tr(f"all {total:,} samples are accounted for", f"{total:,} 个样本齐全"),
            value=share,
            limit=allowed,
            ids=[*failed, *gone, *changed][:MOST_CULPRITS],
        )

    def owed(self, metric: str, rows: Mask, *, whole: bool) -> int:
        """How many scores of these rows count as the worst: the missing, and skips beyond the baseline's."""
        missing, pairs = self._missing[metric], self._pairs
        count = int((missing & rows).sum())
        if pairs is None or metric not in pairs.base.columns:
            return count
        track = pairs.track(pairs.base.columns[metric], self._sheet.columns[metric])
        here = pairs.paired & rows[pairs.positions]
        skips = int((track.lost & here & ~missing[pairs.positions]).sum() - (track.gained & here).sum())
        # The tags of a vanished sample are unknown, so only the overall mean is charged with it.
        vanished = int((track.lost & ~pairs.present).sum()) if whole else 0
        return count + max(skips, 0) + vanished

    def _withheld(self, name: str, metric: Metric) -> Mask:
        """Skipped for want of the application's output, with no refusal or baseline to excuse it."""
        column, pairs = self._sheet.columns[name], self._pairs
        unexcused = ~column.scored & ~self._run.declined.fill_null(False).to_numpy() & answerable(self._run)
        if pairs and (before := pairs.base.columns.get(name)):
            unexcused[pairs.positions[pairs.paired & ~before.scored & ~before.failed]] = False
        lacking = np.zeros_like(column.failed)
        for need in metric.needs if unexcused.any() else ():
            if all(way <= set(OUTPUT_FIELDS) for way in ways_to_meet(need)):
                lacking |= ~self._given.select(is_met(need, pl.col)).to_series().to_numpy()
        if other := metric.gate.owed_unless:
            lacking |= ~self._sheet.columns.get(other, column).scored
        return np.asarray(lacking & unexcused)

    @cached_property
    def _given(self) -> pl.DataFrame:
        """Whether each sample has each field of output."""
        return pl.concat(
            rows.select(pl.all().is_not_null()) for rows in self._run.scan_fields(*OUTPUT_FIELDS)
        )
