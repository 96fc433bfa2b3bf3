"""How far raters agree, from a table of item, rater and label."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.report.wording import Reading
from ragcaliper.review.columns import ITEM, LABEL, RATER, texts
from ragcaliper.samples.cells import number
from ragcaliper.samples.table import Table, as_text
from ragcaliper.samples.tables import read_table
from ragcaliper.settings.review import folded
from ragcaliper.stats.agreement import Patterns, cohen_kappa, fleiss_kappa, krippendorff_alpha
from ragcaliper.stats.intervals import Floats, Interval

MOST_CATEGORIES, MOST_RATERS_AN_ITEM, _MOST_PAIRS = 200, 200, 45

Votes = Mapping[str, Mapping[str, str]]
"""Item -> rater -> label."""


@dataclass(frozen=True)
class Coefficient:
    """A value and its 95% interval, or no value and the reason."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    reason: str | None = None

    @classmethod
    def of(cls, found: Interval | None) -> Self:
        if found is None:
            return cls(reason=tr("every label is the same", "所有标签都相同"))
        return cls(found.mean, found.low, found.high)

    @property
    def reading(self) -> Reading:
        if self.value is None:
            return Reading(self.reason or "", "plain")
        value = round(self.value, 9)
        if value >= 0.6:
            return Reading(tr("excellent", "优秀") if value > 0.8 else tr("acceptable", "可接受"), "good")
        if value >= 0.4:
            return Reading(tr("needs work", "有待改进"), "fair")
        return Reading(tr("the rubric is at fault", "标注标准有问题"), "poor")


@dataclass(frozen=True)
class Agreement:
    items: int
    compared: int
    """The items with two or more labels. The others say nothing of agreement."""
    raters: int
    coefficients: dict[str, Coefficient]
    pairs: list[tuple[str, str, int, Coefficient]]
    """Two raters, how many items they share, and their Cohen's kappa."""
    disputed: Votes
    """The most evenly split first."""

    def to_dict(self) -> dict[str, Any]:
        found = self.coefficients
        return {
            **{name: each.value for name, each in found.items()},
            "intervals": {name: {"low": each.low, "high": each.high} for name, each in found.items()},
            "readings": {name: each.reading.words for name, each in found.items() if not each.reason},
            "reasons": {name: each.reason for name, each in found.items() if each.reason},
            "items": self.items,
            "compared": self.compared,
            "raters": self.raters,
            "pairs": [{"raters": [a, b], "items": n, "cohen_kappa": asdict(k)} for a, b, n, k in self.pairs],
            "disputed": [{"item": item, "labels": labels} for item, labels in self.disputed.items()],
        }


def agreement(labels: object, *, order: Sequence[str] = (), encoding: str | None = None) -> Agreement:
    """Measure agreement in a file or table with the columns item, rater and label.

    Labels that are numbers, or that `order` lists from lowest to highest, also get the weighted measures.
    """
    table = read_table(labels, encoding=encoding, expect=(*ITEM, *RATER, *LABEL))
    scale = list(dict.fromkeys(map(_spelling, order)))
    column = table.require(*LABEL)
    given = [text and _spelling(text) for text in texts(table, column)]
    if all(_is_number(each) for each in set(given) if each):  # among numbers, "n/a" is no label
        given = [each if each and number(each) is not None else "" for each in given]
    for at, label in enumerate(given):
        if label and scale and label not in scale:
            raise table.error(at, column, tr(f"{label!r} is not in --order.", f"{label!r} 不在 --order 中。"))
    return measure(_votes(table, given), scale)


def _votes(table: Table, labels: Sequence[str]) -> Votes:
    """Rows with a blank label are passed over. A row may repeat, but not with another label."""
    columns = table.require(*ITEM), table.require(*RATER)
    votes: dict[str, dict[str, str]] = defaultdict(dict)
    spellings: dict[str, str] = {}
    for at, (item, name, label) in enumerate(zip(*(texts(table, c) for c in columns), labels, strict=True)):
        if not label:
            continue
        if not (item and name):
            raise table.error(at, columns[bool(item)], tr("it is blank.", "内容为空。"))
        rater = spellings.setdefault(folded(name), name)
        if (earlier := votes[item].setdefault(rater, label)) != label:
            problem = tr(
                f"{rater!r} has already labelled {item!r} as {earlier!r}. Keep one of the two rows.",
                f"{rater!r} 已把 {item!r} 标为 {earlier!r}，请只保留其中一行。",
            )
            raise table.error(at, None, problem)
    return votes


def measure(votes: Votes, order: Sequence[str] = ()) -> Agreement:
    found = sorted({label for labels in votes.values() for label in labels.values()})
    most_raters = max(map(len, votes.values()), default=0)
    if len(order or found) > MOST_CATEGORIES or most_raters > MOST_RATERS_AN_ITEM:
        raise InputError(
            tr(
                f"Agreement takes up to {MOST_CATEGORIES} different labels and {MOST_RATERS_AN_ITEM} raters "
                "an item. Round or group the labels.",
                f"最多支持 {MOST_CATEGORIES} 种标签、每条 {MOST_RATERS_AN_ITEM} 人。请先取整或归类。",
            )
        )
    numeric = all(_is_number(each) and number(each) is not None for each in order or found)
    scale = list(order) or (sorted(found, key=float) if numeric else found)
    values = np.array(scale, float) if numeric else np.arange(len(scale), dtype=float)
    index = {label: at for at, label in enumerate(scale)}

    compared = {item: labels for item, labels in votes.items() if len(labels) > 1}
    shared: dict[tuple[str, str], Counter[tuple[int, ...]]] = defaultdict(Counter)
    for labels in compared.values():
        for first, second in combinations(sorted(labels), 2):
            shared[first, second][index[labels[first]], index[labels[second]]] += 1
    busiest = sorted(shared.items(), key=lambda pair: (-pair[1].total(), pair[0]))[:_MOST_PAIRS]
    patterns = Counter(tuple(sorted(map(index.__getitem__, each.values()))) for each in compared.values())
    pairs = [(*pair, seen.total(), Coefficient.of(cohen_kappa(seen, len(scale)))) for pair, seen in busiest]
    coefficients = _coefficients(patterns, list(shared.values()), values, bool(order) or numeric)
    if not order and 0 < len(words := [each for each in found if not _is_number(each)]) < len(found) - 1:
        reason = tr(
            f"{words[0]!r} is not a number, so all count as categories",
            f"{words[0]!r} 不是数字，各标签均按类别处理",
        )
        coefficients["krippendorff_alpha_ordinal"] = Coefficient(reason=reason)
    raters = {rater for labels in votes.values() for rater in labels}
    return Agreement(len(votes), len(compared), len(raters), coefficients, pairs, _disputed(compared))


def _disputed(votes: Votes) -> Votes:
    majority = {item: max(Counter(each.values()).values()) / len(each) for item, each in votes.items()}
    return {item: votes[item] for item in sorted(votes, key=majority.__getitem__) if majority[item] < 1}


def _coefficients(items: Patterns, pairs: list[Any], values: Floats, ordered: bool) -> dict[str, Coefficient]:
    if not items:
        alone = Coefficient(reason=tr("no item has two labels", "没有条目获得两个以上的标签"))
        return dict.fromkeys(("krippendorff_alpha", "fleiss_kappa", "cohen_kappa"), alone)
    graded, size = ordered and len(values) > 2, len(values)
    found = {"krippendorff_alpha": Coefficient.of(krippendorff_alpha(items, values))}
    for level in ("ordinal", "interval") if graded else ():
        found[f"krippendorff_alpha_{level}"] = Coefficient.of(krippendorff_alpha(items, values, level))
    uneven = Coefficient(reason=tr("items have different numbers of labels", "各条目的标签数不同"))
    found["fleiss_kappa"] = (
        Coefficient.of(fleiss_kappa(items, size)) if len(set(map(len, items))) == 1 else uneven
    )
    many = Coefficient(reason=tr("it is for two raters; see the pairs", "仅适用于两位标注人，请看两两结果"))
    for power, weighting in enumerate(("", "_linear", "_quadratic") if graded else ("",)):
        found[f"cohen_kappa{weighting}"] = (
            many if pairs[1:] else Coefficient.of(cohen_kappa(pairs[0], size, power))
        )
    return found


def _is_number(label: str) -> bool:
    try:
        number(label)
    except ValueError:
        return False
    return True


def _spelling(label: str) -> str:
    """One spelling for "Yes." and "yes", and for 1 and 1.0."""
    value = number(label) if _is_number(label) else None
    return as_text(value) or folded(label).rstrip(".。") or folded(label)
