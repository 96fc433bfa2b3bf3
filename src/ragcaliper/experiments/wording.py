"""Analyses, rollouts and links as words and rows, for the terminal and the dashboard alike."""

from collections.abc import Sequence
from itertools import groupby
from typing import get_args

from ragcaliper.experiments.analysis import Analysis, Effect, Variant
from ragcaliper.experiments.checks import unit_word
from ragcaliper.experiments.registry import Decision, Experiment
from ragcaliper.experiments.stages import fallen
from ragcaliper.language import tr
from ragcaliper.report.changes import p_value, signed, verdict
from ragcaliper.report.wording import Reading, Rows, headers, moment, number
from ragcaliper.settings.experiments import Group


def word(name: str) -> str:
    """For a group, a check or an action."""
    return {
        "behaviour": tr("Behaviour", "行为"),
        "satisfaction": tr("Satisfaction", "满意度"),
        "product": tr("Product", "产品"),
        "quality": tr("Quality", "质量"),
        "performance": tr("Performance", "性能"),
        "unequal_arms": tr("Sizes of the arms", "各组规模"),
        "both_arms": tr("Each in one arm", "组间不重叠"),
        "novelty": tr("Novelty", "新奇效应"),
        "changed_midway": tr("Same knowledge base and judge", "知识库与评审未变"),
        "start": tr("start", "开始"),
        "hold": tr("hold", "保持"),
        "advance": tr("advance", "扩大"),
        "release": tr("release", "全量发布"),
        "rollback": tr("roll back", "回滚"),
        "stop": tr("stop", "停止"),
    }[name]


def state(name: str) -> Reading:
    """Of an experiment or a check."""
    return {
        "running": Reading(tr("running", "进行中"), "fair"),
        "stopped": Reading(tr("stopped", "已停止"), "plain"),
        "released": Reading(tr("released", "已全量"), "good"),
        "rolled_back": Reading(tr("rolled back", "已回滚"), "poor"),
        "passed": Reading(tr("passed", "通过"), "good"),
        "failed": Reading(tr("failed", "未通过"), "poor"),
        "unchecked": Reading(tr("not checked", "未检查"), "plain"),
    }[name]


def percent(share: float) -> str:
    return f"{share * 100:.3g}%"


def span(low: float | None, high: float | None) -> str:
    return "–" if low is None else f"[{signed(low)}, {signed(high)}]"


def headline(analysis: Analysis, variant: Variant) -> Reading:
    found = verdict(variant.verdict)
    doubted = Reading(found.words + tr(", but see the checks", "，但有检查未通过"), "fair")
    return doubted if analysis.doubts else found


def sizes(analysis: Analysis) -> str:
    arms, unit = (
        ", ".join(f"{name} {count:,}" for name, count in analysis.arms.items()),
        unit_word(analysis.unit),
    )
    return tr(
        f"{analysis.events:,} events · {unit}: {arms}", f"{analysis.events:,} 条事件 · {unit}数：{arms}"
    )


def grouped(variant: Variant) -> list[tuple[str, Effect]]:
    return sorted(variant.metrics.items(), key=lambda each: get_args(Group).index(each[1].group))


def effect_rows(analysis: Analysis, variant: Variant) -> Rows:
    titles = headers("Group|Metric|Change|95% interval|p|Verdict", "类别|指标|变化|95% 区间|p|结论")
    rows: Rows = [[*titles[:2], analysis.control, variant.variant, *titles[2:]]]
    for name, each in grouped(variant):
        title, means = name + ("" if each.higher_is_better else " ↓"), (number(each.base), number(each.new))
        change = signed(each.difference), span(each.low, each.high), p_value(each.p)
        rows.append([word(each.group), title, *means, *change, verdict(each.verdict)])
    return rows


def check_rows(analysis: Analysis) -> Rows:
    rows = ((word(name), state(each.status), each.message) for name, each in analysis.checks.items())
    return [headers("Check|Result|", "检查|结果|"), *rows]


def trade_off(variant: Variant) -> list[Reading]:
    won, lost = (", ".join(variant.that_are(each)) for each in ("better", "worse"))
    words = tr(f"A trade-off: it wins on {won}, and loses on {lost}.", f"有得有失：{won} 变好，{lost} 变差。")
    return [Reading(words, "fair")] if won and lost else []


def method(analysis: Analysis) -> str:
    if analysis.final:
        return tr(
            "These intervals hold only for one look, at a size fixed in advance.",
            "这些区间只适用于样本量事先确定、且只看一次的实验。",
        )
    return tr(
        "These intervals hold however often you look. Inconclusive does not mean unchanged.",
        "无论查看多少次，这些区间都有效。证据不足不等于没有变化。",
    )


def reason(rollout: Experiment, decision: Decision) -> str:
    if not (rules := rollout.canary) or decision.reason == "asked":
        return tr("on request", "手动操作")
    fell, unit = ", ".join(fallen(decision, rules)), unit_word(rollout.unit)
    most, far = percent(rules.max_fall), percent(rules.rule_out)
    return {
        "fell": tr(f"{fell} fell by more than {most}", f"{fell} 的降幅超过 {most}"),
        "time": tr("the stage's time has not passed", "本阶段的时间未到"),
        "data": tr(
            f"each metric needs {rules.min_units:,} {unit} in each arm during this stage",
            f"本阶段每个指标在每组都需要 {rules.min_units:,} 个{unit}",
        ),
        "doubt": tr(f"a fall of {far} is not yet ruled out", f"尚不能排除 {far} 的降幅"),
        "passed": tr("the time has passed, with enough data", "时间已到，数据充足"),
    }[decision.reason]


def news(rollout: Experiment, decision: Decision) -> str:
    action, share, why = word(decision.action), percent(decision.share), reason(rollout, decision)
    return tr(
        f"{rollout.name}: {action}, now at {share} ({why}).",
        f"{rollout.name}：{action}，当前比例 {share}（{why}）。",
    )


def evidence_rows(decision: Decision) -> Rows:
    rows: Rows = [
        headers(
            "Metric|Control|Canary|Sizes|Gain|95% interval", "指标|对照组|灰度组|样本量|改善幅度|95% 区间"
        )
    ]
    for name, each in decision.evidence.items():
        gain = ["–", "–"]
        if each.low is not None:
            gain = [f"{each.change:+.1%}", f"[{each.low:+.1%}, {each.high:+.1%}]"]
        rows.append([name, number(each.base), number(each.new), "{:,} / {:,}".format(*each.units), *gain])
    return rows


def doubts(decision: Decision) -> list[Reading]:
    failed = [tr("Failed check: ", "检查未通过：") + word(name) for name in decision.failed_checks]
    return [Reading(words, "fair") for words in (*failed, *decision.warnings)]


def milestones(log: Sequence[Decision]) -> list[Decision]:
    """Of holds in a row for one reason, only the newest."""
    alike = groupby(log, lambda each: (each.action, each.reason))
    return [each for (action, _), run in alike for each in ([next(run)] if action == "hold" else run)]


def log_rows(rollout: Experiment, log: Sequence[Decision]) -> Rows:
    rows = ([moment(e.at), word(e.action), percent(e.share), reason(rollout, e)] for e in milestones(log))
    return [headers("Time|Decision|Share|Reason", "时间|决定|比例|原因"), *rows]


def list_rows(experiments: Sequence[Experiment]) -> Rows:
    rows: Rows = [headers("Name|Kind|State|Unit|Share|Since", "名称|类型|状态|分流单位|比例|起始时间")]
    for each in experiments:
        kind = tr("rollout", "灰度发布") if each.canary else tr("experiment", "实验")
        traffic = unit_word(each.unit), percent(each.served), moment(each.since)
        rows.append([each.name, kind, state(each.state), *traffic])
    return rows
