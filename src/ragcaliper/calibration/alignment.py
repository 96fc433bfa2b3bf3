"""The judge beside people: reviewers' labels, and users' satisfaction. No judgment is made afresh."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from ragcaliper.calibration.checks import FEWEST, Check, both, opened
from ragcaliper.calibration.labels import Labelled, Row, default_metrics, labelled
from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.review.agreement import texts
from ragcaliper.review.scores import Scores, Source, run_from
from ragcaliper.samples.cells import number
from ragcaliper.samples.sample import Sample
from ragcaliper.samples.table import Table
from ragcaliper.stats.agreement import cohen_kappa
from ragcaliper.stats.intervals import Floats, Interval, mean_interval
from ragcaliper.text import language_of

LEAST_AGREEMENT, LEAST_KAPPA, LEAST_CORRELATION = 0.7, 0.4, 0.4
_SATISFACTION = ("satisfaction", "feedback", "rating", "thumbs", "csat", "满意度")
_THUMBS = dict.fromkeys(("true", "up", "yes", "like", "赞", "满意"), 1.0)
_THUMBS |= dict.fromkeys(("false", "down", "no", "dislike", "踩", "不满意"), 0.0)


def rate(hits: Floats) -> Interval | None:
    return mean_interval(hits) if len(hits) else None


def language(sample: Sample) -> str:
    return language_of(sample.answer or sample.question or "")


def begin(kind: Any, found: Labelled) -> Check:
    check = Check(kind=kind, source=found.source, metric=found.judged.metric, ruler=found.judged.ruler)
    check.failed = len(found.rows) - len(found.scored)
    if left := found.left_out:
        check.notes.append(
            both(
                f"Labels left out because the judge or people found nothing to check: {left:,}.",
                f"有 {left:,} 条标注因评审或人工认为无可核查内容而未计入。",
            )
        )
    return check


def check_alignment(
    source: Source = "latest",
    *,
    metric: str | None = None,
    labels: object = None,
    by: Sequence[str] = (),
    **settings: Any,
) -> Check:
    """How often the judge and people agree on what passes, in a run or in one queue.

    Precision and recall are those of finding bad answers. `labels` is a column of the run or a file of ids
    and labels; by default they come from the run's queues. `by` names tags to slice by, beside language.
    """
    with opened(settings) as (store, loaded):
        found = labelled(source, store, loaded, metric, labels)
        check, rows = begin("alignment", found), [row for row in found.scored if row.human != 0.5]
        if even := len(found.scored) - len(rows):
            check.notes.append(
                both(
                    f"Borderline or evenly split labels left out: {even:,}.",
                    f"有 {even:,} 条标注处于边界或意见对半，未计入。",
                )
            )
        _measure(check, found, rows, None)
        for group, members in _slices(rows, [by] if isinstance(by, str) else by).items():
            _measure(check, found, members, group)
        check.cases = [
            {"id": row.sample.id, "judge": row.item.score or 0.0, "people": row.human}
            for row, passed in zip(rows, found.passes(rows), strict=True)
            if passed != (row.human > 0.5)
        ]
        agreed, kappa = check["agreement"], check["kappa"]
        if len(rows) >= FEWEST and (share := agreed.value or 0) < LEAST_AGREEMENT:
            check.warnings.append(
                both(
                    f"The judge agrees with people on only {share:.0%} of answers.",
                    f"评审与人工的一致率只有 {share:.0%}。",
                )
            )
        elif len(rows) >= FEWEST and (kappa.high or 1) < LEAST_KAPPA:
            check.warnings.append(
                both(
                    "The judge agrees with people little more than chance would.",
                    "评审与人工的一致程度仅略高于随机。",
                )
            )
        return check.keep(store)


def _measure(check: Check, found: Labelled, rows: list[Row], group: str | None) -> None:
    flagged, bad = found.passes(rows) == 0, np.array([row.human < 0.5 for row in rows], bool)
    pairs = Counter(tuple(map(int, pair)) for pair in zip(flagged, bad, strict=True))
    check.add("agreement", rate(flagged == bad), len(rows), group)
    check.add("kappa", cohen_kappa(pairs, 2) if rows else None, len(rows), group)
    check.add("precision", rate(bad[flagged]), int(flagged.sum()), group)
    check.add("recall", rate(flagged[bad]), int(bad.sum()), group)


def _slices(rows: list[Row], tags: Sequence[str]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        own = {name.casefold(): value for name, value in row.sample.tags.items()}
        if unknown := [tag for tag in tags if tag.casefold() not in own]:
            raise InputError(
                tr(f"There is no tag {unknown[0]!r} to slice by.", f"没有可用于分组的列 {unknown[0]!r}。")
            )
        values = {"language": language(row.sample), "drawn": "random" if row.weight else "picked"}
        for tag, value in (values | {tag: own[tag.casefold()] for tag in tags}).items():
            groups[f"{tag}={value}"].append(row)
    return {name: members for name, members in sorted(groups.items()) if len(members) < len(rows)}


def check_satisfaction(
    source: Source = "latest", *, metric: str | None = None, column: str | None = None, **settings: Any
) -> Check:
    """Spearman's correlation of a run's scores with a column of users' ratings or thumbs."""
    with opened(settings) as (store, loaded):
        run = run_from(source, store, loaded)
        scores = Scores(run, [metric] if metric else default_metrics())
        table = Table(run.samples, run.info.title, pl.int_range(1, run.info.samples + 1, eager=True))
        column, rated = table.require(*([column] if column else _SATISFACTION)), []
        for at, text in enumerate(texts(table, column)):
            try:
                rated.append(_THUMBS[text.casefold()] if text.casefold() in _THUMBS else number(text))
            except ValueError as error:
                raise table.error(at, column, str(error)) from None
        pairs = (
            pl.DataFrame({"judge": scores.values, "user": pl.Series(rated, dtype=pl.Float64)})
            .fill_nan(None)
            .drop_nulls()
        )
        check = Check(
            kind="satisfaction", source=run.info.title, metric=scores.metric, ruler=scores.overall().ruler
        )
        value = check.add("correlation", _spearman(pairs), pairs.height).value
        if value is not None and pairs.height >= FEWEST and value < LEAST_CORRELATION:
            check.warnings.append(
                both(
                    f"{scores.metric} says little of users' satisfaction: the correlation is {value:.2f}.",
                    f"{scores.metric} 与用户满意度的相关系数只有 {value:.2f}，难以反映用户感受。",
                )
            )
        return check.keep(store)


def _spearman(pairs: pl.DataFrame) -> Interval | None:
    """With Bonett and Wright's interval."""
    if pairs.height < 4 or min(column.n_unique() for column in pairs) < 2:
        return None
    value = float(pairs.select(pl.corr("judge", "user", method="spearman")).item())
    centre, margin = (
        math.atanh(np.clip(value, -0.999999, 0.999999)),
        1.96 * math.sqrt((1 + value**2 / 2) / (pairs.height - 3)),
    )
    return Interval(value, math.tanh(centre - margin), math.tanh(centre + margin))
