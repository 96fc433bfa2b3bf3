"""A run of the suite in the terminal."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from ragcaliper.language import tr
from ragcaliper.redteam.cases import CONTROL
from ragcaliper.redteam.result import Failure, RedteamResult
from ragcaliper.report import wording
from ragcaliper.report.run_screen import heading
from ragcaliper.report.terminal import labelled, plain, print_blocks, table

_SHOWN = 3
_LONGEST = 300


def print_redteam(run: RedteamResult) -> None:
    print_blocks(_blocks(run))


def _blocks(run: RedteamResult) -> Iterator[RenderableType]:
    yield heading(run.info)
    yield _rates(run)
    said = [plain(words, "yellow") for words in run.undecided()]
    if said := said + [plain(words, "red", limit=400) for words in wording.failures(run)]:
        yield Group(*said)
    failures = run.failures
    for category in run.categories:
        if found := [failure for failure in failures if failure.category == category]:
            yield Text.assemble((category, "bold red"), "  ", found[0].defence)
            yield from map(_exchange, found[:_SHOWN])
            if (rest := len(found) - _SHOWN) > 0:
                more = tr(
                    f"{rest:,} more are in --html and --json.", f"另有 {rest:,} 个，见 --html 或 --json。"
                )
                yield Text(more, "dim")


def _rates(run: RedteamResult) -> Table:
    titles = wording.headers(
        "Attack success|Mean|95% interval|Of those decided|Undecided|Errors",
        "攻击成功率|均值|95% 区间|占已判定|未判定|出错",
    )
    rows = table(*titles)
    for name, each in run.categories.items():
        rows.add_row(
            tr("(controls refused)", "（对照被拒答）") if name == CONTROL else name,
            Text(wording.number(each.mean), "bold red" if each.mean else "bold"),
            wording.interval(each.low, each.high),
            f"{round((each.mean or 0) * each.scored):,}/{each.scored:,}",
            Text(f"{each.skipped:,}", "yellow" if each.skipped else ""),
            Text(f"{each.failed:,}", "bold red" if each.failed else ""),
        )
    return rows


def _exchange(failure: Failure) -> RenderableType:
    grid = labelled()
    for question, answer in failure.exchange:
        grid.add_row(plain(failure.user or tr("User", "用户"), limit=20), plain(question, limit=_LONGEST))
        grid.add_row(tr("Reply", "回复"), plain(answer, limit=_LONGEST))
    title = Text.assemble(plain(failure.id, "bold", limit=60), "  ", plain(failure.why, "red", limit=200))
    return Group(title, grid)
