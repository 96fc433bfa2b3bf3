"""The judge beside reviewers' labels. No judgment is made afresh."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ragcaliper.calibration.checks import FEWEST, Check, opened
from ragcaliper.calibration.labels import Row, labelled
from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.review.sources import Source
from ragcaliper.settings import split_names
from ragcaliper.stats.agreement import cohen_kappa

LEAST_AGREEMENT, LEAST_KAPPA = 0.7, 0.4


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
        check, rows = found.begin("alignment"), [row for row in found.scored if row.human != 0.5]
        if even := len(found.scored) - len(rows):
            check.note(
                f"Borderline or evenly split labels left out: {even:,}.",
                f"有 {even:,} 条标注处于边界或意见对半，未计入。",
            )
        _measure(check, rows, None)
        for group, members in _slices(rows, split_names(by)).items():
            _measure(check, members, group)
        missed = (row for row in rows if row.passed != (row.human > 0.5))
        check.cases = [{"id": row.sample.id, "judge": row.item.score, "people": row.human} for row in missed]
        if len(rows) >= FEWEST and (share := check["agreement"].value or 0) < LEAST_AGREEMENT:
            check.warn(
                f"The judge agrees with people on only {share:.0%} of answers.",
                f"评审与人工的一致率只有 {share:.0%}。",
            )
        elif len(rows) >= FEWEST and (kappa := check["kappa"].high) is not None and kappa < LEAST_KAPPA:
            check.warn(
                "The judge agrees with people little more than chance would.",
                "评审与人工的一致程度仅略高于随机。",
            )
        return check.keep(store)


def _measure(check: Check, rows: list[Row], group: str | None) -> None:
    pairs = [(int(not row.passed), int(row.human < 0.5)) for row in rows]
    flagged, bad = np.array(pairs, bool).reshape(-1, 2).T
    check.add_rate("agreement", flagged == bad, group)
    check.add("kappa", cohen_kappa(Counter(pairs), 2) if rows else None, len(rows), group)
    check.add_rate("precision", bad[flagged], group)
    check.add_rate("recall", flagged[bad], group)


def _slices(rows: list[Row], tags: Sequence[str]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        if unknown := [tag for tag in tags if tag.casefold() not in row.tags]:
            raise InputError(
                tr(f"There is no tag {unknown[0]!r} to slice by.", f"没有可用于分组的列 {unknown[0]!r}。")
            )
        values = {"language": row.language, "drawn": "random" if row.weight else "picked"}
        for tag, value in (values | {tag: row.tags[tag.casefold()] for tag in tags}).items():
            groups[f"{tag}={value}"].append(row)
    return {name: members for name, members in sorted(groups.items()) if len(members) < len(rows)}
