"""A diagnosis and an action in words, the same in the terminal and on a page."""

from typing import TYPE_CHECKING

from ragcaliper.diagnosis.result import Diagnosis, Hotspot, Lead
from ragcaliper.language import tr
from ragcaliper.report.changes import change_interval, p_value, setting_move, signed, verdict
from ragcaliper.report.wording import Reading, Rows, headers, some

if TYPE_CHECKING:
    from ragcaliper.diagnosis.actions import Action, Verification
    from ragcaliper.diagnosis.drop import Drop


def sentences(*said: str | None) -> str:
    return tr(" ", "").join(filter(None, said))


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"


def points(share: float | None) -> str:
    return "–" if share is None else f"{100 * share:+.1f}"


def headline(found: Diagnosis) -> str:
    bad, checked, rest = found.bad, found.checked, found.facts.height - found.checked
    unchecked = tr(
        f"{rest:,} more have no score that could show a fault.", f"另有 {rest:,} 个没有可供诊断的分数。"
    )
    counts = tr(f"Bad samples: {bad:,} of {checked:,}.", f"{checked:,} 个样本中有 {bad:,} 个问题样本。")
    return sentences(counts, unchecked if rest else None)


def trial(lead: Lead) -> str:
    return sentences(lead.change, lead.replay)


def at_best(lead: Lead) -> str:
    return tr(
        f"at best {points(lead.gain)} points of good samples", f"良好率最多 {points(lead.gain)} 个百分点"
    )


def excess(spot: Hotspot) -> str:
    counts, rates = f"{spot.cases:,}/{spot.samples:,} ({percent(spot.rate)})", percent(spot.rate_elsewhere)
    return tr(
        f"{counts} here, {rates} elsewhere (p {p_value(spot.p)}). Mostly {spot.cause}.",
        f"此处 {counts}，其余样本 {rates}（p {p_value(spot.p)}）。主要原因是 {spot.cause}。",
    )


def no_hotspot(found: Diagnosis) -> str:
    if tags := ", ".join(found.segments.table.columns):
        return tr(
            f"No hotspot stands out from chance by {tags}.", f"按 {tags} 分组，没有超出随机波动的热点。"
        )
    return tr("Hotspots need a tag, such as a tenant or a date.", "查找热点需要标签列，例如租户或日期。")


def change(drop: "Drop") -> str:
    size = f"{signed(drop.difference)} [{signed(drop.low)}, {signed(drop.high)}]"
    fixed, broken = len(drop.fixed), len(drop.broken)
    return tr(
        f"Since the baseline, {drop.metric or 'the share of good samples'} moved by {size} "
        f"over {drop.pairs:,} samples: {broken:,} broke, and {fixed:,} were fixed.",
        f"与基线相比，{drop.pairs:,} 个样本上的{drop.metric or '良好率'}变化 {size}："
        f"新增问题 {broken:,} 个，修复 {fixed:,} 个。",
    )


def parts(drop: "Drop") -> list[Rows]:
    """What each cause adds to the change, and what each slice does."""
    measures = headers("Adds|Share of the change", "贡献|占总变化")
    return [
        [[title, *measures], *([each.name, signed(each.difference), percent(each.share)] for each in found)]
        for title, found in ((tr("Cause", "原因"), drop.causes), (tr("Slice", "分组"), drop.slices))
        if found
    ]


def quadrants() -> dict[str, str]:
    return {
        "quick_win": tr("High gain, low cost: do first", "收益高、成本低：优先做"),
        "major_project": tr("High gain, high cost: plan", "收益高、成本高：排期做"),
        "fill_in": tr("Low gain, low cost: when there is time", "收益低、成本低：有空再做"),
        "avoid": tr("Low gain, high cost: leave", "收益低、成本高：暂缓"),
    }


def outcome(action: "Action") -> Reading:
    return {
        None: Reading(tr("not verified", "未验证"), "plain"),
        "worked": Reading(tr("worked", "有效"), "good"),
        "fell_short": Reading(tr("fell short", "未达预期"), "fair"),
        "harmed": Reading(tr("did harm", "适得其反"), "poor"),
        "inconclusive": verdict("inconclusive"),
    }[action.verifications[-1].outcome if action.verifications else None]


def aim(action: "Action") -> str:
    gain, days = points(action.expected), f"{action.cost:g}"
    return tr(
        f"Aims at {action.hotspot} in {action.run}. Expected: {gain} points of good samples. Days: {days}.",
        f"针对 {action.run} 的 {action.hotspot}。预期良好率 {gain} 个百分点，成本 {days} 人天。",
    )


def actual(check: "Verification") -> str:
    return f"{points(check.actual)} [{points(check.low)}, {points(check.high)}]"


def verified(action: "Action", check: "Verification") -> list[Reading]:
    """What a later run showed."""
    expected, fixed, broken = points(action.expected), len(check.fixed), len(check.broken)
    aimed = f"{check.fixed_of_aim:,}/{len(action.ids):,}"
    effect = tr(
        f"Good samples, in points: expected {expected}, actual {actual(check)}.",
        f"良好率（百分点）：预期 {expected}，实际 {actual(check)}。",
    )
    counts = tr(
        f"Fixed: {fixed:,}, with {aimed} of those aimed at. Newly broken: {broken:,}",
        f"修复 {fixed:,} 个，其中目标样本 {aimed}。新增问题 {broken:,} 个",
    )
    named = f" ({some(check.broken)})" if broken else ""
    said = [Reading(effect, "plain"), Reading(counts + named + tr(".", "。"), "fair" if broken else "plain")]
    return said + _side_effects(check)


def _side_effects(check: "Verification") -> list[Reading]:
    said = [
        Reading(f"{name} {signed(moved.difference)} {change_interval(moved)}: {word.words}", word.tone)
        for name, moved in check.metrics.items()
        if moved.verdict != "inconclusive" and (word := verdict(moved.verdict))
    ] or [Reading(tr("No metric moved beyond chance.", "各项指标的变化均未超出随机波动。"), "plain")]
    if times := ", ".join(f"{at} {old:.3f} → {new:.3f} s" for at, (old, new) in check.latency.items()):
        said.append(Reading(tr(f"Latency: {times}.", f"应用耗时：{times}。"), "plain"))
    if changed := ", ".join(f"{name} {setting_move(*both)}" for name, both in check.changed.items()):
        said.append(Reading(tr(f"Changed: {changed}.", f"改动：{changed}。"), "plain"))
    if len(check.changed) > 1:
        warning = tr(
            "More than one setting changed, so the effect cannot be put down to this action alone.",
            "同时改动了多项设置，效果不能全部归于此行动。",
        )
        said.append(Reading(warning, "poor"))
    return said


def case_status(status: str) -> Reading:
    return {
        "open": Reading(tr("open", "未修复"), "fair"),
        "fixed": Reading(tr("fixed", "已修复"), "good"),
        "returned": Reading(tr("came back", "复发"), "poor"),
    }[status]
