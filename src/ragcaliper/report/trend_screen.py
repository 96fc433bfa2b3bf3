"""Metrics across runs, in the terminal."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from ragcaliper.language import tr
from ragcaliper.report.charts import scale_of
from ragcaliper.report.terminal import BARS, plain, print_blocks, table
from ragcaliper.report.wording import interval, moment, number
from ragcaliper.results.trend import Point, Trend

_COLUMNS = 3


def print_trend(trend: Trend) -> None:
    blocks: list[RenderableType] = [_lines(trend), _runs(trend)]
    if any(point and (point.breaks or point.failed) for points in trend.metrics.values() for point in points):
        legend = tr(
            "¦ another judge or gold set from here on, so not comparable.  ! some scores failed.",
            "¦ 此后评判方式或测试集不同，不可直接比较。  ! 部分分数失败。",
        )
        blocks.append(Text(legend, "yellow"))
    print_blocks(blocks)


def _lines(trend: Trend) -> Table:
    rows = table(
        tr("Metric", "指标"),
        tr("Oldest … newest", "从旧到新"),
        tr("First", "最早"),
        tr("Last", "最新"),
        tr("95% interval", "95% 区间"),
        left=2,
    )
    for name, points in trend.metrics.items():
        if known := [point for point in points if point]:
            first, last = known[0], known[-1]
            numbers = number(first.mean), Text(number(last.mean), "bold"), interval(last.low, last.high)
            rows.add_row(plain(name), Text.assemble(*_bars(points)), *numbers)
    return rows


def _bars(points: Sequence[Point | None]) -> Iterator[tuple[str, str]]:
    scale = scale_of(points)
    for point in points:
        if point and point.breaks:
            yield "¦", "yellow"
        bar = BARS[round(scale.share(point.mean) * (len(BARS) - 1))] if point else "·"
        yield bar, "red" if point and point.failed else "cyan"


def _runs(trend: Trend) -> Table:
    shown = list(trend.metrics)[:_COLUMNS]
    rows = table(tr("When", "时间"), tr("Run", "评测"), tr("Commit", "提交"), *shown, left=3)
    for at, info in enumerate(trend.runs):
        when = moment(info.created, "%m-%d %H:%M")
        cells = (_cell(trend.metrics[name][at]) for name in shown)
        rows.add_row(when, plain(info.title, limit=24), plain((info.commit or "")[:7]), *cells)
    return rows


def _cell(point: Point | None) -> str:
    return "¦ " * point.breaks + "! " * bool(point.failed) + number(point.mean) if point else "–"
