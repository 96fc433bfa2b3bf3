"""Plans, analyses, rollouts and links in the terminal."""

from collections.abc import Iterable, Iterator

from rich.console import RenderableType
from rich.text import Text

from ragcaliper.experiments import wording
from ragcaliper.experiments.analysis import Analysis
from ragcaliper.experiments.canary import Status
from ragcaliper.experiments.kpi import Kpi, Link
from ragcaliper.experiments.plan import Plan
from ragcaliper.language import tr
from ragcaliper.report.changes import signed, verdict
from ragcaliper.report.terminal import TONES, grid, plain
from ragcaliper.report.wording import Reading
from ragcaliper.review.screen import Rows

Blocks = Iterator[RenderableType]


def plan_blocks(plan: Plan) -> Blocks:
    change = f"{plan.baseline:.4g} → {plan.baseline + plan.effect:.4g}"
    rows: Rows = [
        [tr(f"To find {change} four times in five", f"以八成把握检出 {change}"), ""],
        [tr("Users in the smaller arm", "较小一组的用户数"), f"{plan.users_per_arm:,}"],
        [tr("Users in all", "用户总数"), f"{plan.users:,}"],
        [
            tr("Days (at least 7)", "天数（至少 7 天）"),
            f"{plan.days:,}" if plan.days else tr("give --traffic", "需 --traffic"),
        ],
        [
            tr("Rule of thumb an arm: 16·variance/effect²", "经验公式（每组）：16·方差/效果²"),
            f"{plan.rule_of_thumb:,}",
        ],
    ]
    yield grid(rows)
    if not plan.final:
        words = tr(
            "The rule of thumb is for one look at the end (--final). This size lets you look every day.",
            "经验公式适用于只在结束时看一次（--final）；按这里的样本量，可以每天查看。",
        )
        yield plain(words, "dim")


def analysis_blocks(analysis: Analysis) -> Blocks:
    for variant in analysis.variants:
        yield plain(f"{analysis.control} → {variant.variant}  ", "bold") + next(
            _said([wording.headline(analysis, variant)])
        )
        yield grid(wording.effect_rows(analysis, variant), left=2)
        yield from _said(wording.trade_off(variant))
    yield grid(wording.check_rows(analysis), left=3)
    yield plain(f"{wording.sizes(analysis)}\n{wording.method(analysis)}", "dim")


def status_blocks(status: Status) -> Blocks:
    rollout, latest = status.rollout, status.log[0]
    yield plain(wording.news(rollout, latest), "bold " + TONES[wording.state(rollout.state).tone])
    if latest.evidence:
        yield grid(wording.evidence_rows(latest))
    yield from _said(wording.doubts(latest))
    if status.log[1:]:
        yield grid(wording.log_rows(rollout, status.log), left=4)


def kpi_blocks(found: Kpi) -> Blocks:
    headers = tr(
        "Engineering|Product|Correlation across traces|Traces|Across releases|Releases",
        "工程指标|产品指标|按链路的相关系数|链路数|按版本的相关系数|版本数",
    )
    rows: Rows = [[*headers.split("|")]]
    for ours, theirs in found.links.items():
        rows += [
            [ours, name, *_link(each["traces"]), *_link(each["releases"])] for name, each in theirs.items()
        ]
    yield grid(rows, left=2)
    if found.moves:
        headers = tr(
            "Earlier → later releases|Change|95% interval|Verdict", "较早版本 → 较晚版本|变化|95% 区间|结论"
        )
        moves: Rows = [
            [name, signed(move.difference), wording.span(move.low, move.high), verdict(move.verdict)]
            for name, move in found.moves.items()
        ]
        yield grid([[*headers.split("|")], *moves])
    for name in found.unnoticed:
        yield plain(
            tr(f"{name} improved, but users noticed nothing.", f"{name} 提升了，但用户没有感知。"), "yellow"
        )
    yield plain(
        tr(
            "A correlation is not a cause: only an experiment shows that.",
            "相关不等于因果，因果须由实验证明。",
        ),
        "dim",
    )


def _link(link: Link) -> tuple[str, str]:
    shown = (
        "–" if link.correlation is None else f"{link.correlation:+.2f} [{link.low:+.2f}, {link.high:+.2f}]"
    )
    return shown, f"{link.count:,}"


def _said(readings: Iterable[Reading]) -> Iterator[Text]:
    return (plain(words, TONES[tone]) for words, tone in readings)
