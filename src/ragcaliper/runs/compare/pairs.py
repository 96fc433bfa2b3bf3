"""Two runs laid side by side."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.report.wording import command_line
from ragcaliper.results.comparison import Overlap
from ragcaliper.results.run import Run
from ragcaliper.results.summary import clusters_of
from ragcaliper.runs.sheet import ROUNDING, Column, Mask, Sheet, answerable
from ragcaliper.stats.intervals import Floats, cluster_codes


@dataclass(frozen=True)
class Track:
    """One metric in both runs, with a row for each sample of the base."""

    base: Column
    new: Column
    lost: Mask
    """Only the base has a score, and the new run owes one."""
    gained: Mask
    """Only the new run has a score, and the base skipped one that it owed."""

    @cached_property
    def differences(self) -> Floats:
        """New minus base; NaN unless both are scored."""
        differences = self.new.values - self.base.values
        return np.where(np.abs(differences) < ROUNDING, 0, differences)

    @property
    def charged(self) -> Floats:
        """The differences with an owed score taken as the worst, so that withholding one never pays."""
        worst = min(self.base.worst, self.new.worst, key=lambda value: value * self.base.sign)
        one_sided = [worst - self.base.values, self.new.values - worst]
        return np.select([self.lost, self.gained], one_sided, self.differences)


class Pairs:
    """Samples pair by id, unless their question or gold changed. Arrays follow the rows of the base."""

    def __init__(self, base: Sheet, new: Sheet) -> None:
        assert new.run is not None
        self.base, self.new = base, new
        self.run: Run = new.run
        theirs = pl.DataFrame({"id": new.ids, "new_gold": new.gold}).with_row_index("position")
        ours = pl.DataFrame({"id": base.ids, "gold": base.gold})
        joined = ours.join(theirs, "id", "left", maintain_order="left")
        self.present: Mask = joined["position"].is_not_null().to_numpy()
        self.paired: Mask = joined["gold"].eq_missing(joined["new_gold"]).to_numpy()
        self.positions: NDArray[np.uint32] = joined["position"].fill_null(0).to_numpy()
        """Where each sample is in the new run, if it is paired."""
        self._owed = answerable(self.run)[self.positions]  # a right refusal has no score, and owes none
        self.overlap = Overlap(
            paired=int(self.paired.sum()),
            only_in_base=base.ids.filter(~self.present).to_list(),
            only_in_new=theirs.join(ours, "id", "anti", maintain_order="left")["id"].to_list(),
            gold_changed=base.ids.filter(self.present & ~self.paired).to_list(),
        )

    @cached_property
    def clusters(self) -> NDArray[np.int64] | None:
        labels = clusters_of(self.run.outline)
        if labels is None:
            return None
        alone = -1 - np.arange(len(self.paired))
        return np.where(self.paired, labels[self.positions].astype(np.int64), alone)

    @cached_property
    def units(self) -> int:
        """How many independent samples or clusters are paired."""
        codes = cluster_codes(self.clusters_among(self.paired))
        return self.overlap.paired if codes is None else int(codes.max()) + 1

    def clusters_among(self, rows: Mask | NDArray[np.integer]) -> NDArray[np.int64] | None:
        return None if self.clusters is None else self.clusters[rows]

    def track(self, base: Column, new: Column) -> Track:
        values = np.where(self.paired, new.values[self.positions], np.nan)
        new = Column(new.info, values, new.failed[self.positions] & self.paired)
        lost = base.scored & ~new.scored & (self._owed | new.failed | ~self.paired)
        return Track(base, new, lost, gained=new.scored & ~base.scored & ~base.failed & self._owed)

    def tracks(self, names: Iterable[str]) -> dict[str, Track]:
        """These metrics, which both runs must have judged alike."""
        both = {name: (self.base.columns[name], self.new.columns[name]) for name in names}
        for name, (base, new) in both.items():
            if base.info.ruler != new.info.ruler and base.scored.any() and new.scored.any():
                raise self._different_rulers(name, base.info.ruler, new.info.ruler)
        return {name: self.track(base, new) for name, (base, new) in both.items()}

    def notes(self) -> list[str]:
        if self.base.info.id != self.new.info.id:
            return []
        return [
            tr(
                "Both sides are the same run. A name stands for the newest run that has it.",
                "两边是同一次评测。名称指向的是使用该名称的最新一次评测。",
            )
        ]

    def _different_rulers(self, metric: str, old: dict[str, str], new: dict[str, str]) -> InputError:
        changes = "; ".join(
            f"{key}: {old.get(key, '–')} → {new.get(key, '–')}"
            for key in old | new
            if old.get(key) != new.get(key)
        )
        info = self.base.info
        command = command_line("rejudge", info.id, *(["--name", info.name] if info.name else []))
        english = f"Judge the base's answers again, with the settings of the new run: `{command}`."
        chinese = f"请用新评测的设置重新评判基线的回答：`{command}`。"
        if self.base.run is None:
            english += " Then write the baseline file again."
            chinese += "然后重新生成基线文件。"
        return InputError(
            tr(
                f"The two runs judged {metric} differently ({changes}), so its scores cannot be compared.\n"
                f"{english} Or choose other metrics with --metrics.",
                f"两次评测对 {metric} 的评判方式不同（{changes}），分数不可比。\n"
                f"{chinese}也可以用 --metrics 只比较其他指标。",
            )
        )
