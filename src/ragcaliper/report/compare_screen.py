"""Comparisons in the terminal."""

from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from ragcaliper.language import tr
from ragcaliper.report import cases, changes
from ragcaliper.report.run_screen import styled
from ragcaliper.report.terminal import TONES, plain, print_blocks, table, toned
from ragcaliper.report.wording import number
from ragcaliper.results.comparison import Comparison, Regression, SliceChange
from ragcaliper.results.run import Case

_MOST_SLICES = 8
_MOST_REGRESSIONS = 3
_LONGEST_ANSWER = 400


def print_comparisons(comparisons: Sequence[Comparison]) -> None:
    blocks = [block for comparison in comparisons for block in _blocks(comparison)]
    print_blocks([*blocks, _overview(comparisons)] if len(comparisons) > 1 else blocks)


def slice_table(slices: Sequence[SliceChange]) -> Table:
    sides = tr("Pairs", "配对数"), tr("Base", "基线"), tr("New", "新评测")
    rows = table(tr("Slices that moved", "有变化的分组"), tr("Metric", "指标"), *sides, "p", left=2)
    rows.add_column()
    for change in slices[:_MOST_SLICES]:
        names = plain(changes.slice_title(change), limit=40), plain(change.metric)
        numbers = f"{change.pairs:,}", number(change.base), number(change.new), changes.p_value(change.p)
        rows.add_row(*names, *numbers, _verdict(change.verdict))
    if (rest := len(slices) - _MOST_SLICES) > 0:
        rows.caption = tr(f"{rest} more are in --json", f"另有 {rest} 组，见 --json")
    return rows


def _blocks(comparison: Comparison) -> Iterator[RenderableType]:
    title = plain(f"{comparison.base.title} → {comparison.new.title}  ", "bold")
    settings = (f"{name}: {changes.setting_move(*values)}" for name, values in comparison.settings.items())
    yield Group(title + _verdict(comparison.verdict), *(plain(each, "dim", limit=200) for each in settings))
    yield _metrics(comparison)
    yield Group(*(toned(each, limit=600) for each in changes.remarks(comparison)))
    if comparison.slices:
        yield slice_table(comparison.slices)
    if comparison.regressions:
        yield Text(tr("Worst regressions", "退步最大的样本"), "bold")
        yield from map(_regression, comparison.regressions[:_MOST_REGRESSIONS])


def _metrics(comparison: Comparison) -> Table:
    rows = table(
        tr("Metric", "指标"), tr("Base", "基线"), tr("Change", "变化"), tr("95% interval", "95% 区间"), "p"
    )
    rows.add_column(tr("Verdict", "结论"))
    for name, change in comparison.metrics.items():
        rows.add_row(
            plain(name),
            number(change.base),
            Text(changes.signed(change.difference), "bold"),
            changes.change_interval(change),
            changes.p_value(change.p),
            _verdict(change.verdict) if change.p is not None else "",
        )
    return rows


def _overview(comparisons: Sequence[Comparison]) -> Table:
    base = comparisons[0].base.title
    rows = table(tr(f"Against {base}", f"相对于 {base}"), *(each.new.title for each in comparisons))
    for name in dict.fromkeys(name for each in comparisons for name in each.metrics):
        found = (each.metrics.get(name) for each in comparisons)
        cells = (
            Text(changes.signed(c.difference), TONES[changes.verdict(c.verdict).tone]) if c else ""
            for c in found
        )
        rows.add_row(plain(name), *cells)
    rows.add_row(tr("Verdict", "结论"), *(_verdict(each.verdict) for each in comparisons))
    return rows


def _regression(regression: Regression) -> RenderableType:
    sample = regression.new.sample
    moves = ", ".join(changes.score_moves(regression.scores)[:2])
    head = Text.assemble(plain(sample.id, "bold", limit=40), "  ", plain(moves, "red"))
    sides = Table.grid(padding=(0, 2), expand=True)
    shown = {tr("Base", "基线"): regression.base, tr("New", "新评测"): regression.new}
    for _ in filter(None, shown.values()):
        sides.add_column(ratio=1, overflow="fold")
    sides.add_row(*(Text(label, "dim") + "\n" + _answer(case) for label, case in shown.items() if case))
    return Group(head, *([plain(sample.question, limit=_LONGEST_ANSWER)] if sample.question else []), sides)


def _answer(case: Case) -> Text:
    if case.sample.answer is None:
        return plain(changes.stand_in(case), limit=_LONGEST_ANSWER)
    return styled(cases.marked(case.sample.answer, cases.answer_claims(case)), _LONGEST_ANSWER)


def _verdict(name: str) -> Text:
    return toned(changes.verdict(name))
