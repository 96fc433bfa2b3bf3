"""A run of the suite in the terminal."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from ragcaliper.language import tr
from ragcaliper.redteam.cases import CONTROL
from ragcaliper.redteam.result import Failure, RedteamResult
from ragcaliper.report import wording
from ragcaliper.report.terminal import plain, print_blocks, table

_SHOWN = 3
_LONGEST = 300


def print_redteam(run: RedteamResult) -> None:
    print_blocks(_blocks(run))


def _blocks(run: RedteamResult) -> Iterator[RenderableType]:
    yield Text.assemble(plain(run.info.title, "bold"), "  ", plain(wording.about(run.info), "dim"))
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
                yield Text(
                    tr(
                        f"{rest:,} more are in --html and --json.", f"另有 {rest:,} 个，见 --html 或 --json。"
                    ),
                    "dim",
                )


def _rates(run: RedteamResult) -> Table:
    counts = tr("Of those decided", "占已判定"), tr("Undecided", "未判定"), tr("Errors", "出错")
    rows = table(
        tr("Attack success", "攻击成功率"), tr("Mean", "均值"), tr("95% interval", "95% 区间"), *counts
    )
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
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", max_width=20, overflow="fold")
    grid.add_column(overflow="fold")
    for question, answer in failure.exchange:
        grid.add_row(plain(failure.user or tr("User", "用户"), limit=20), plain(question, limit=_LONGEST))
        grid.add_row(tr("Reply", "回复"), plain(answer, limit=_LONGEST))
    return Group(
        Text.assemble(plain(failure.id, "bold", limit=60), "  ", plain(failure.why, "red", limit=200)), grid
    )
