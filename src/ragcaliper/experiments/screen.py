"""Plans, analyses, rollouts and links in the terminal."""

from collections.abc import Iterator
from functools import singledispatch

from rich.console import RenderableType

from ragcaliper.experiments import wording
from ragcaliper.experiments.analysis import Analysis
from ragcaliper.experiments.canary import Status
from ragcaliper.experiments.kpi import Kpi, Link
from ragcaliper.experiments.plan import Plan
from ragcaliper.language import tr
from ragcaliper.report.changes import signed, verdict
from ragcaliper.report.terminal import TONES, grid, plain, toned
from ragcaliper.report.wording import headers

Blocks = Iterator[RenderableType]


@singledispatch
def blocks(found: object) -> Blocks:
    """What to print for each kind of result."""
    raise NotImplementedError


@blocks.register
def _plan(plan: Plan) -> Blocks:
    change = f"{plan.baseline:.4g} → {plan.baseline + plan.effect:.4g}"
    days = f"{plan.days:,}" if plan.days else tr("give --traffic", "需 --traffic")
    thumb = tr("Rule of thumb an arm: 16·variance/effect²", "经验公式（每组）：16·方差/效果²")
    rows = [
        [tr(f"To find {change} four times in five", f"以八成把握检出 {change}"), ""],
        [tr("Users in the smaller arm", "较小一组的用户数"), f"{plan.users_per_arm:,}"],
        [tr("Users in all", "用户总数"), f"{plan.users:,}"],
        [tr("Days (at least 7)", "天数（至少 7 天）"), days],
        [thumb, f"{plan.rule_of_thumb:,}"],
    ]
    yield grid(rows)
    if not plan.final:
        words = tr(
            "The rule of thumb is for one look at the end (--final). This size lets you look every day.",
            "经验公式适用于只在结束时看一次（--final）；按这里的样本量，可以每天查看。",
        )
        yield plain(words, "dim")


@blocks.register
def _analysis(analysis: Analysis) -> Blocks:
    for variant in analysis.variants:
        arms = plain(f"{analysis.control} → {variant.variant}  ", "bold")
        yield arms + toned(wording.headline(analysis, variant))
        yield grid(wording.effect_rows(analysis, variant), left=2)
        yield from map(toned, wording.trade_off(variant))
    yield grid(wording.check_rows(analysis), left=3)
    yield plain(f"{wording.sizes(analysis)}\n{wording.method(analysis)}", "dim")


@blocks.register
def _status(status: Status) -> Blocks:
    rollout, latest = status.rollout, status.log[0]
    yield plain(wording.news(rollout, latest), "bold " + TONES[wording.state(rollout.state).tone])
    if latest.evidence:
        yield grid(wording.evidence_rows(latest))
    yield from map(toned, wording.doubts(latest))
    if status.log[1:]:
        yield grid(wording.log_rows(rollout, status.log), left=4)


@blocks.register
def _kpi(found: Kpi) -> Blocks:
    titles = headers(
        "Engineering|Product|Correlation across traces|Traces|Across releases|Releases",
        "工程指标|产品指标|按链路的相关系数|链路数|按版本的相关系数|版本数",
    )
    pairs = ((ours, name, each) for ours, theirs in found.links.items() for name, each in theirs.items())
    links = [[ours, name, *_link(each["traces"]), *_link(each["releases"])] for ours, name, each in pairs]
    yield grid([titles, *links], left=2)
    if found.moves:
        titles = headers(
            "Earlier → later releases|Change|95% interval|Verdict", "较早版本 → 较晚版本|变化|95% 区间|结论"
        )
        moves = (
            (name, signed(move.difference), wording.span(move.low, move.high), verdict(move.verdict))
            for name, move in found.moves.items()
        )
        yield grid([titles, *moves])
    for name in found.unnoticed:
        words = tr(f"{name} improved, but users noticed nothing.", f"{name} 提升了，但用户没有感知。")
        yield plain(words, "yellow")
    words = tr(
        "A correlation is not a cause: only an experiment shows that.", "相关不等于因果，因果须由实验证明。"
    )
    yield plain(words, "dim")


def _link(link: Link) -> tuple[str, str]:
    if link.correlation is None:
        return "–", f"{link.count:,}"
    return f"{link.correlation:+.2f} [{link.low:+.2f}, {link.high:+.2f}]", f"{link.count:,}"
