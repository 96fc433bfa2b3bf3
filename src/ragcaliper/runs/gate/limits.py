"""Floors and ceilings: on means, on slices, and on single samples."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.metrics.base import GateRule
from ragcaliper.results.checks import MOST_CULPRITS, Check
from ragcaliper.results.run import Run, slicing_column
from ragcaliper.runs.gate.gaps import Gaps
from ragcaliper.runs.sheet import REFUSALS, ROUNDING, Column, Mask, Sheet, answerable, metric_among
from ragcaliper.samples.tiers import marked
from ragcaliper.settings.gate import GateSettings
from ragcaliper.stats.intervals import Floats

_KEY = re.compile(r"(?P<metric>[^\[]*)\[(?P<slice>.*=.*)\]\s*", re.DOTALL)
_REFUSAL_CEILINGS = {"needless_refusal": 0.2, "missed_refusal": 0.5}
_FEW_REFUSALS = 2  # so many are never held against a small set


@dataclass(frozen=True)
class Limit:
    metric: str
    value: float
    is_floor: bool
    slice: str | None = None
    """As `tag=value`."""

    @property
    def name(self) -> str:
        where = f"[{self.slice}]" if self.slice else ""
        return f"{self.metric}{where} {'≥' if self.is_floor else '≤'} {self.value:.10g}"

    def slack(self, values: Floats) -> Floats:
        """How far values are on the right side; not negative where they meet the limit."""
        return (values - self.value) * (1 if self.is_floor else -1) + ROUNDING


def read_limits(settings: GateSettings, sheet: Sheet) -> list[Limit]:
    limits = []
    for is_floor, given in ((True, settings.min), (False, settings.max)):
        for key, value in given.items():
            parts = _KEY.fullmatch(key)
            metric = metric_among(parts["metric"] if parts else key, sheet.columns)
            limits.append(Limit(metric, value, is_floor, parts["slice"] if parts else None))
            _refuse_percentage(limits[-1], sheet.columns[metric])
    return limits


def usual_ceilings(sheet: Sheet, rules: Mapping[str, GateRule], covered: set[str]) -> Iterator[Limit]:
    """Ceilings on wrong refusals where neither the user nor a baseline sets one. Refusing must not pay."""
    declared = {name: rule.ceiling for name, rule in rules.items() if rule.ceiling is not None}
    for name, share in (_REFUSAL_CEILINGS | declared).items():
        if name in sheet.columns and name not in covered and sheet.columns[name].scored.any():
            few = _FEW_REFUSALS / int(sheet.columns[name].scored.sum())
            yield Limit(name, min(max(share, float(np.ceil(few * 1000)) / 1000), 1), is_floor=False)


def check_limit(limit: Limit, run: Run, column: Column, gaps: Gaps) -> Check:
    rows = _slice_rows(run, limit.slice) if limit.slice else np.ones(len(column.values), bool)
    values = column.values[rows & column.scored]
    if not len(values):
        detail = tr("no sample was scored", "没有样本得到分数")
        return Check(kind="limit", name=limit.name, passed=False, detail=detail, limit=limit.value)
    owed = gaps.owed(limit.metric, rows, whole=limit.slice is None)
    ends = column.info.bounds or (values.min(), values.max())
    mean = (values.sum() + owed * ends[0 if limit.is_floor else 1]) / (len(values) + owed)
    detail = tr(
        f"mean {mean:.4g} over {len(values):,} scored", f"均值 {mean:.4g}（{len(values):,} 个已评分）"
    )
    if owed:
        detail += tr(f" and {owed:,} missing, taken as the worst", f"，另有 {owed:,} 个缺失的按最差计")
    passed = bool(limit.slack(mean) >= 0)
    ids = () if passed else worst_ids(run.outline["id"], np.where(rows, limit.slack(column.values), np.nan))
    return Check(
        kind="limit",
        name=limit.name,
        passed=passed,
        detail=detail,
        value=float(mean),
        limit=limit.value,
        ids=ids,
    )


def required_cases(selectors: Sequence[str], run: Run) -> dict[str, Mask]:
    """The samples that each selector names, and those that the gold set marks."""
    chosen = {selector: _case_rows(run, selector) for selector in selectors}
    promoted = marked(run.outline, "must_pass").to_numpy()
    return chosen | {"must_pass=true": promoted} if promoted.any() else chosen


def check_cases(
    selector: str, rows: Mask, limits: Sequence[Limit], run: Run, columns: Mapping[str, Column]
) -> Check:
    """Each chosen sample must meet each limit alone, and neither refuse nor answer wrongly."""
    breaches, should_answer = {}, answerable(run)
    for limit in limits:
        column = columns[limit.metric]
        applies = rows & _slice_rows(run, limit.slice) if limit.slice else rows
        unproven = column.failed | (~column.scored & should_answer & (limit.metric not in REFUSALS))
        breaches[limit.name] = applies & (unproven | (limit.slack(column.values) < 0))
    breaches |= {name: rows & (columns[name].values == 1) for name in REFUSALS if name in columns}
    breaches = {name: broken for name, broken in breaches.items() if broken.any()}
    failing = np.any([np.zeros_like(rows), *breaches.values()], axis=0)
    met, count = int((rows & ~failing).sum()), int(rows.sum())
    detail = tr(f"{met:,} of {count:,} pass", f"{count:,} 个中 {met:,} 个通过")
    if breaches:
        detail += tr("; at fault: ", "；问题在于：") + ", ".join(breaches)
    return Check(
        kind="case",
        name=tr(f"must pass {selector}", f"必过样本 {selector}"),
        passed=not breaches,
        detail=detail,
        value=met / count,
        limit=1,
        ids=run.outline["id"].filter(failing).head(MOST_CULPRITS).to_list(),
    )


def worst_ids(ids: pl.Series, slack: Floats) -> list[str]:
    """The samples with the most negative slack."""
    return [ids[row] for row in np.argsort(slack, kind="stable")[:MOST_CULPRITS].tolist() if slack[row] < 0]


def _case_rows(run: Run, selector: str) -> Mask:
    rows = (run.outline["id"] == selector).to_numpy()
    if rows.any():
        return rows
    if "=" in selector:
        return _slice_rows(run, selector)
    raise InputError(
        tr(
            f"Run {run.info.title} has no sample with the id {selector!r}, which must pass.",
            f"评测 {run.info.title} 中没有必过样本 {selector!r}。",
        )
    )


def _slice_rows(run: Run, selector: str) -> Mask:
    tag, _, value = (part.strip() for part in selector.partition("="))
    column = slicing_column(run.outline, tag)
    texts = column.cast(pl.String)
    rows = texts.eq_missing(value.lower() if column.dtype == pl.Boolean else value).to_numpy()
    if not rows.any():
        known = ", ".join(texts.drop_nulls().unique(maintain_order=True).head(10))
        raise InputError(
            tr(
                f"No sample has {tag}={value}. Values: {known}.",
                f"没有 {tag}={value} 的样本。现有取值：{known}。",
            )
        )
    return rows


def _refuse_percentage(limit: Limit, column: Column) -> None:
    """`refusal_rate=5` would be a ceiling that nothing can break."""
    if (bounds := column.info.bounds) and limit.value >= 2 * bounds[1] - bounds[0]:
        raise InputError(
            tr(
                f"{limit.name}: the metric runs from {bounds[0]:g} to {bounds[1]:g}. Write 85% as 0.85.",
                f"{limit.name}：该指标的范围是 {bounds[0]:g} 到 {bounds[1]:g}，85% 应写作 0.85。",
            )
        )
