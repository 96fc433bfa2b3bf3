"""Did a change help? Runs compared sample by sample."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ragcaliper.errors import InputError
from ragcaliper.language import Language, speaking, tr
from ragcaliper.results.comparison import ADVISORY, Comparison, MetricChange, Regression
from ragcaliper.results.info import Label, MetricInfo, RunInfo
from ragcaliper.runs.baseline import RunOrName, base_sheet, run_of
from ragcaliper.runs.compare.pairs import Pairs, Track
from ragcaliper.runs.compare.slices import moved_slices, verdict_of
from ragcaliper.runs.sheet import REFUSALS, Column, Sheet, metric_among
from ragcaliper.settings import split_names
from ragcaliper.stats.change import Change
from ragcaliper.stats.intervals import Floats
from ragcaliper.stats.permutation import ALPHA, joint_test

Names = str | Sequence[str] | None

_MOST_REGRESSIONS = 20
_LEAST_SOUGHT = 0.02


def compare(
    base: RunOrName,
    new: RunOrName,
    *,
    metrics: Names = None,
    by: Names = None,
    lang: Language | None = None,
    **settings: Any,
) -> Comparison:
    """Compare two runs, paired by sample.

    Args:
        base: A result, a run's id or name, or a baseline file.
        new: A result, or a run's id or name.
        metrics: By default, all that both runs have.
        by: Tags to slice by. By default, all that look like categories.
        lang: The language of notes and messages.
        **settings: Where the runs are kept: `db` and `project`.

    Raises:
        InputError: The runs were judged differently, or share no sample or metric.
    """
    return compare_all(base, [new], metrics=metrics, by=by, lang=lang, **settings)[0]


def compare_all(
    base: RunOrName,
    others: Sequence[RunOrName],
    *,
    metrics: Names = None,
    by: Names = None,
    lang: Language | None = None,
    **settings: Any,
) -> list[Comparison]:
    """Compare several runs with one base, as `compare` does. P-values are corrected for their number too."""
    with speaking(lang):
        sheet = base_sheet(base, settings)
        laid = (Pairs(sheet, Sheet.of(run_of(new, settings))) for new in others)
        return [
            _compare(pairs, split_names(metrics) or (), split_names(by) or (), len(others)) for pairs in laid
        ]


def _compare(pairs: Pairs, wanted: Sequence[str], by: Sequence[str], rivals: int) -> Comparison:
    base, new = pairs.base, pairs.new
    if not pairs.overlap.paired:
        raise _nothing_pairs(pairs)
    tracks = pairs.tracks(_shared_metrics(pairs, wanted))
    if base.failed.any() or new.failed.any():  # or else crashing on the hard questions would look harmless
        tracks["failure_rate"] = pairs.track(_failures(base), _failures(new))
    test = joint_test(
        np.column_stack([t.differences for t in tracks.values()]), pairs.clusters, ALPHA / rivals
    )
    changes = {
        name: _change(pairs, track, min(float(p) * rivals, 1), test.critical)
        for (name, track), p in zip(tracks.items(), test.p, strict=True)
    }
    notes = _notes(pairs, changes)
    if "refusal_rate" in tracks and "missed_refusal" in new.columns:  # some refusals are right
        changes["refusal_rate"] = replace(changes["refusal_rate"], verdict="inconclusive", p=None)
        del tracks["refusal_rate"]
    tracks = {name: track for name, track in tracks.items() if name not in ADVISORY or wanted}
    return Comparison(
        base=base.info,
        new=new.info,
        metrics=changes,
        samples=pairs.overlap,
        clusters=pairs.units if pairs.units < pairs.overlap.paired else None,
        settings=_different_settings(base.info, new.info, from_file=base.run is None),
        slices=moved_slices(pairs, tracks, by, rivals),
        regressions=_regressions(pairs, tracks),
        notes=notes,
    )


def _shared_metrics(pairs: Pairs, wanted: Sequence[str]) -> list[str]:
    sides = pairs.base.columns, pairs.new.columns
    shared = [name for name in sides[0] if name in sides[1]]
    if not shared:
        listed = " | ".join(", ".join(side) for side in sides)
        raise InputError(
            tr(
                f"The runs share no metric ({listed}). `ragcaliper rejudge RUN --metrics …` adds some.",
                f"两次评测没有共同的指标（{listed}）。可用 `ragcaliper rejudge 评测 --metrics …` 补算。",
            )
        )
    if wanted:
        return [metric_among(name, shared) for name in wanted]
    if "refusal_rate" in shared and "missed_refusal" not in shared:  # then every refusal is a needless one
        return [name for name in shared if name not in REFUSALS]
    return [
        name for name in shared if name not in REFUSALS or any(np.nansum(s[name].values) for s in sides)
    ] or shared


def _failures(sheet: Sheet) -> Column:
    failed = sheet.failed
    return Column(MetricInfo(higher_is_better=False), failed.astype(np.float64), np.zeros_like(failed))


def _change(pairs: Pairs, track: Track, p: float, critical: float) -> MetricChange:
    both, span = ~np.isnan(track.differences), track.base.span
    lost = int((track.lost & pairs.paired).sum())
    if not both.any():
        return MetricChange(lost=lost)
    change = Change.of(track.differences[both], span, pairs.clusters_among(both))
    base, interval = float(track.base.values[both].mean()), change.interval
    sought = max(abs(interval.mean), _LEAST_SOUGHT * (span or abs(base)))
    has_scale = interval.low is not None
    return MetricChange(
        base=base,
        new=float(track.new.values[both].mean()),
        difference=interval.mean,
        low=interval.low,
        high=interval.high,
        p=p,
        verdict=verdict_of(interval.mean * track.base.sign, p),
        pairs=change.pairs,
        lost=lost,
        detectable=min(change.detectable(critical), span or np.inf) if has_scale else None,
        sought=sought or None,
        samples_needed=change.samples_needed(sought, critical) if has_scale and sought else None,
    )


def _regressions(pairs: Pairs, tracks: Mapping[str, Track]) -> list[Regression]:
    """The samples that lost most over all bounded metrics together."""
    bounded = {name: track for name, track in tracks.items() if track.base.span}
    total = sum(map(_gains, bounded.values()), np.zeros(len(pairs.paired))) * pairs.paired
    rows = [row for row in np.argsort(total, kind="stable")[:_MOST_REGRESSIONS].tolist() if total[row] < 0]
    gains = {name: _gains(track)[rows] for name, track in bounded.items()}
    before = pairs.base.run.cases(rows) if pairs.base.run else [None] * len(rows)
    after = pairs.run.cases(pairs.positions[rows].tolist())
    regressions = []
    for at, (row, base, new) in enumerate(zip(rows, before, after, strict=True)):
        dropped = sorted((name for name in gains if gains[name][at] < 0), key=lambda name: gains[name][at])
        scores = {name: (tracks[name].base.at(row), tracks[name].new.at(row)) for name in dropped}
        regressions.append(Regression(scores=scores, base=base, new=new))
    return regressions


def _gains(track: Track) -> Floats:
    """As shares of the metric's range."""
    return np.nan_to_num(track.charged) * track.base.sign / (track.base.span or 1)


def _different_settings(
    base: RunInfo, new: RunInfo, *, from_file: bool
) -> dict[str, tuple[Label | None, Label | None]]:
    fields = {"commit", "data_version"} | (set() if from_file else {"target", "source"})
    before, after = (info.model_dump(include=fields) | info.labels for info in (base, new))
    both = {key: (before.get(key), after.get(key)) for key in base.labels | new.labels | before}
    return {key: values for key, values in both.items() if values[0] != values[1]}


def _notes(pairs: Pairs, changes: Mapping[str, MetricChange]) -> list[str]:
    notes = pairs.notes()
    if alone := ", ".join(sorted(pairs.base.info.metrics.keys() ^ pairs.new.info.metrics.keys())):
        notes.append(tr(f"Only one run has {alone}.", f"只有一次评测包含 {alone}。"))
    if lost := ", ".join(f"{name} {each.lost:,}" for name, each in changes.items() if each.lost):
        notes.append(
            tr(
                f"Scored in the base, but skipped or failed in the new run, and so left out: {lost}.",
                f"基线有分数、而新评测跳过或失败的样本未计入均值：{lost}。",
            )
        )
    decided = {name: each for name, each in changes.items() if each.verdict != "inconclusive"}
    if wide := ", ".join(name for name, each in decided.items() if (each.low or 0) * (each.high or 0) < 0):
        notes.append(
            tr(
                "The samples moved one way too often for chance, but are too few to rule out a rare large "
                f"change the other way, so the interval still includes 0: {wide}.",
                "样本的变化方向一致，不像是偶然；但样本太少，无法排除少见的反向大幅变化，"
                f"所以区间仍包含 0：{wide}。",
            )
        )
    return notes


def _nothing_pairs(pairs: Pairs) -> InputError:
    if count := len(pairs.overlap.gold_changed):
        cause = tr(
            f"All {count:,} shared ids have another question or gold",
            f"{count:,} 个相同 id 的问题或标准答案都变了",
        )
    else:
        cause = tr("The runs share no sample id", "两次评测没有相同 id 的样本")
    return InputError(
        cause
        + tr(
            ", so nothing can be paired. Evaluate both on one gold set.", "，无法配对。请用同一份测试集评测。"
        )
    )
