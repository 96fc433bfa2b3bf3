"""The scores that a run owes and lacks. None of them may help it to pass."""

from collections.abc import Collection

import numpy as np

from ragcaliper.language import tr
from ragcaliper.metrics import catalog
from ragcaliper.metrics.base import ways_to_meet
from ragcaliper.results.checks import MOST_CULPRITS, Check
from ragcaliper.results.run import Run
from ragcaliper.runs.compare.pairs import Pairs
from ragcaliper.runs.sheet import ATTACKS, ROUNDING, Mask, Sheet, answerable
from ragcaliper.samples.sample import OUTPUT_FIELDS
from ragcaliper.settings import Settings


class Gaps:
    """For the gated metrics: failed scores, outputs that the application withheld, and vanished samples."""

    def __init__(
        self, run: Run, sheet: Sheet, pairs: Pairs | None, gated: Collection[str], settings: Settings
    ) -> None:
        self._run, self._sheet, self._pairs = run, sheet, pairs
        self._missing = {name: sheet.columns[name].failed | self._withheld(name, settings) for name in gated}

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

    def _withheld(self, name: str, settings: Settings) -> Mask:
        """Skipped for want of the application's output, with no refusal or baseline to excuse it."""
        column, metric = self._sheet.columns[name], catalog.find(name, settings)
        lacking = np.zeros_like(column.failed)
        for ways in map(ways_to_meet, metric.needs if metric else ()):
            if all(way <= set(OUTPUT_FIELDS) for way in ways):
                met = [[self._run.field(field).is_not_null().to_numpy() for field in way] for way in ways]
                lacking |= ~np.any([np.all(fields, axis=0) for fields in met], axis=0)
        if name == ATTACKS:  # a probe that was not decided is not safe
            lacking |= ~self._sheet.columns.get("over_refusal", column).scored
        if self._pairs and (before := self._pairs.base.columns.get(name)):
            lacking[self._pairs.positions[self._pairs.paired & ~before.scored & ~before.failed]] = False
        declined = self._run.declined.fill_null(False).to_numpy()
        return np.asarray(lacking & ~column.scored & ~declined & answerable(self._run))
