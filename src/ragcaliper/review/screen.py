"""Queues, reviewers and agreement as rows of words, for the terminal and the dashboard alike."""

from collections.abc import Sequence

from ragcaliper.language import tr
from ragcaliper.report.terminal import grid, plain, print_blocks
from ragcaliper.report.wording import Rows, headers, interval, number
from ragcaliper.review.agreement import Agreement
from ragcaliper.review.people import Reviewer
from ragcaliper.review.queue import Queue

_MOST_DISPUTES = 20


def how_drawn(queue: Queue) -> str:
    draw = queue.plan.draw
    method = {
        "random": tr("at random", "随机抽取"),
        "stratified": tr(f"stratified by {draw.by or 'score'}", f"按 {draw.by or '分数'} 分层抽取"),
        "flagged": tr("flagged", "被标记的样本"),
        "unsure": tr("unsure", "评审没有把握的样本"),
        "disputed": tr("disputed", "有争议的样本"),
    }[draw.method]
    taken, total = len(queue.real), sum(draw.strata.values())
    return tr(
        f"{taken:,} of {total:,} in {draw.source}, {method}",
        f"{draw.source} 的 {total:,} 条中取 {taken:,} 条，{method}",
    )


def queue_rows(queues: Sequence[Queue]) -> Rows:
    titles = headers(
        "Queue|Rubric|Drawn|Open|For an expert|Disputed|Settled",
        "队列|标注标准|抽样方式|待标注|待专家|有争议|已确定",
    )
    rows = ([q.plan.name, q.plan.rubric.name, how_drawn(q), *map(str, q.counts.values())] for q in queues)
    return [titles, *rows]


def reviewer_rows(reviewers: Sequence[Reviewer]) -> Rows:
    titles = headers(
        "Reviewer|Tier|Labels|Traps right|Agreement|Seconds|Time drift|Quality drift|Hours|Cost",
        "标注人|级别|标注数|陷阱题正确率|一致率|每条秒数|用时变化|质量变化|工时|费用",
    )
    return [titles, *map(_reviewer_row, reviewers)]


def _reviewer_row(each: Reviewer) -> list[str]:
    rank = tr(each.rank, {"general": "普通", "expert": "专家", "arbiter": "仲裁"}[each.rank])
    traps = f"{_share(each.trap_accuracy)} ({each.traps})" if each.traps else "–"
    quality = traps, _share(each.agreement), number(each.seconds, 0)
    drift = _share(each.speed_drift, "+"), _share(each.quality_drift, "+")
    return [each.name, rank, str(each.labels), *quality, *drift, number(each.hours, 2), number(each.cost, 2)]


def _share(value: float | None, sign: str = "") -> str:
    return "–" if value is None else f"{value:{sign}.0%}"


def agreement_rows(found: Agreement) -> Rows:
    measures = list(found.coefficients.items())
    if len(found.pairs) > 1:
        measures += [(f"cohen_kappa {a} · {b} ({items})", kappa) for a, b, items, kappa in found.pairs]
    rows = (
        (name, each.reading, number(each.value), interval(each.low, each.high)) for name, each in measures
    )
    return [headers("Measure|Reading|Value|95% interval", "指标|解读|数值|95% 区间"), *rows]


def print_queues(queues: Sequence[Queue], reviewers: Sequence[Reviewer] = ()) -> None:
    print_blocks([grid(queue_rows(queues), 3)])
    if reviewers:
        print_blocks([grid(reviewer_rows(reviewers), 2)])


def print_agreement(found: Agreement) -> None:
    about = tr(
        "{:,} raters, {:,} items: {:,} with two or more labels, {:,} disputed",
        "{:,} 位标注人，{:,} 条：{:,} 条有两个以上标签，{:,} 条有争议",
    ).format(found.raters, found.items, found.compared, len(found.disputed))
    print_blocks([plain(about, "bold"), grid(agreement_rows(found), 2)])
    if found.disputed:
        rows = [headers("Most disputed|Labels", "争议最大的条目|标签")]
        for item, labels in list(found.disputed.items())[:_MOST_DISPUTES]:
            rows.append([item, ", ".join(f"{rater}: {label}" for rater, label in labels.items())])
        print_blocks([grid(rows, 2)])
