"""A comparison in words, the same in the terminal, on a page and in a pull request."""

from ragcaliper.language import tr
from ragcaliper.report.wording import Reading, number, slice_name, some
from ragcaliper.results.comparison import Comparison, MetricChange, SliceChange
from ragcaliper.results.info import Label
from ragcaliper.results.run import Case


def verdict(name: str) -> Reading:
    return {
        "better": Reading(tr("better", "变好"), "good"),
        "worse": Reading(tr("worse", "变差"), "poor"),
        "mixed": Reading(tr("mixed", "有好有坏"), "fair"),
        "inconclusive": Reading(tr("inconclusive", "证据不足"), "plain"),
    }[name]


def signed(value: float | None) -> str:
    return "–" if value is None else f"{round(value, 3) + 0.0:+.3f}"


def change_interval(change: MetricChange) -> str:
    return "–" if change.low is None else f"[{signed(change.low)}, {signed(change.high)}]"


def p_value(p: float | None) -> str:
    return "–" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def slice_title(change: SliceChange) -> str:
    return f"{change.tag}={slice_name(change.value)}"


def setting_move(before: Label | None, after: Label | None) -> str:
    return " → ".join("–" if value is None else str(value) for value in (before, after))


def score_moves(scores: dict[str, tuple[float | None, float | None]]) -> list[str]:
    return [f"{name} {number(before, 2)} → {number(after, 2)}" for name, (before, after) in scores.items()]


def stand_in(case: Case) -> str:
    """What to show for a sample without an answer: why it failed, or what it retrieved."""
    sample = case.sample
    ids = sample.reranked_ids or sample.retrieved_ids or sample.context_ids or ()
    return sample.target_error or ", ".join(ids[:10]) or "–"


def remarks(comparison: Comparison) -> list[Reading]:
    """Which samples were compared, and what was left out."""
    overlap = comparison.samples
    paired = tr(f"{overlap.paired:,} samples paired", f"配对样本 {overlap.paired:,} 个")
    if count := comparison.clusters:
        paired += tr(
            f", from {count:,} users or conversations, which are the units of evidence",
            f"，来自 {count:,} 个用户或会话，检验以此为单位",
        )
    said = [Reading(paired + tr(".", "。"), "plain")]
    for ids, words in (
        (overlap.only_in_base, tr("only in the base", "个仅在基线中")),
        (overlap.only_in_new, tr("only in the new run", "个仅在新评测中")),
        (overlap.gold_changed, tr("whose question or gold changed", "个的问题或标准答案有变")),
    ):
        if ids:
            left_out = f"{len(ids):,} {words}"
            said.append(
                Reading(tr(f"Left out, {left_out}: ", f"未参与比较，{left_out}：") + some(ids), "fair")
            )
    said += [Reading(note, "fair") for note in comparison.notes]
    if any(map(_undone_by_correction, comparison.metrics.values())):
        words = tr(
            "An interval that excludes 0 is not enough: p also allows for the number of metrics.",
            "区间不含 0 还不够：p 值另按指标个数做了校正。",
        )
        said.append(Reading(words, "plain"))
    if thin := _thin_evidence(comparison):
        said.append(Reading(thin, "plain"))
    return said


def _undone_by_correction(change: MetricChange) -> bool:
    excludes_zero = (change.low or 0) * (change.high or 0) > 0
    return excludes_zero and change.p is not None and change.verdict == "inconclusive"


def _thin_evidence(comparison: Comparison) -> str | None:
    """For the inconclusive metric that came closest."""
    candidates = [
        (name, change)
        for name, change in comparison.metrics.items()
        if change.verdict == "inconclusive"
        and change.p is not None
        and (change.samples_needed or 0) > change.pairs
    ]
    if not candidates:
        return None
    name, change = min(candidates, key=lambda each: each[1].samples_needed or 0)
    seen, sought = number(change.detectable, 2), number(change.sought, 2)
    return tr(
        f"Inconclusive does not mean unchanged. In {name}, these samples can detect a change of {seen}; "
        f"one of {sought} would take about {change.samples_needed:,} samples.",
        f"证据不足不等于没有变化。以 {name} 为例，现有样本能检出 {seen} 的变化；"
        f"要检出 {sought}，约需 {change.samples_needed:,} 个样本。",
    )
