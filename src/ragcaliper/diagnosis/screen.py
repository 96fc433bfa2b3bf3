"""A diagnosis in the terminal."""

from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from ragcaliper.diagnosis import words
from ragcaliper.diagnosis.drop import Drop, Part
from ragcaliper.diagnosis.result import Diagnosis, Lead
from ragcaliper.language import tr
from ragcaliper.report.changes import signed
from ragcaliper.report.terminal import plain, print_blocks, table
from ragcaliper.report.wording import about, command_line, failures

_BAR = 24
_MOST_HOTSPOTS = 5


def print_diagnosis(found: Diagnosis) -> None:
    print_blocks(_blocks(found))


def print_top_cause(found: Diagnosis) -> None:
    """The last lines of a run's summary."""
    top = next((lead for lead in found.causes if lead.cause != "unexplained"), None)
    if top is None:
        return
    command = command_line("diagnose", found.run.info.title)
    cause = tr(
        f"Top cause: {top.cause}, in {top.cases:,} of {found.bad:,} bad samples. {top.hypothesis}",
        f"首要原因：{top.cause}，占 {found.bad:,} 个问题样本中的 {top.cases:,} 个。{top.hypothesis}",
    )
    step = tr(f"Next: {words.trial(top)} See `{command}`.", f"下一步：{words.trial(top)}详见 `{command}`。")
    print_blocks([Group(plain(cause, "bold"), plain(step))])


def _blocks(found: Diagnosis) -> Iterator[RenderableType]:
    info = found.run.info
    yield Group(
        Text.assemble(plain(info.title, "bold"), "  ", plain(about(info), "dim")),
        plain(words.headline(found)),
        *(plain(said, "red", limit=400) for said in failures(found.run)),
    )
    if found.drop:
        yield from _drop(found.drop)
    if not found.bad:
        return
    yield _funnel(found)
    yield Text(tr("Causes, the commonest first", "原因（由多到少）"), "bold")
    for lead in found.causes:
        case = found.rows.row(found.rows["cause"].index_of(lead.cause), named=True)
        example = plain(f"{case['id']}: {case['why']}", "dim", limit=200)
        yield _lead(plain(f"{lead.cause}  {lead.cases:,}", "red"), lead, example)
    if found.hotspots:
        yield Text(tr("Hotspots", "热点"), "bold")
    else:
        yield plain(words.no_hotspot(found), "dim")
    for number, spot in enumerate(found.hotspots[:_MOST_HOTSPOTS], 1):
        yield _lead(plain(f"{number}. {spot.name}", "red", limit=200), spot, plain(words.excess(spot)))
    if hints := found.hints:
        title = Text(tr("For a sharper diagnosis, add", "补充以下内容可使诊断更准确"), "bold")
        yield Group(title, *(plain(f"  {hint}") for hint in hints))


def _lead(title: Text, lead: Lead, detail: Text) -> RenderableType:
    lines = Table.grid(padding=(0, 0, 0, 2), pad_edge=True)
    for line in (detail, plain(words.sentences(lead.hypothesis, words.trial(lead)))):
        lines.add_row(line)
    return Group(Text.assemble(title, "  ", plain(words.at_best(lead), "dim")), lines)


def _funnel(found: Diagnosis) -> Table:
    rows = table(tr("Stage", "环节"), "", tr("Left", "剩余"), tr("Lost", "丢失"), left=2)
    for step in found.funnel:
        bar = Text("█" * round(_BAR * step.left / found.checked), "cyan")
        rows.add_row(step.title, bar, f"{step.left:,}", Text(f"{step.lost:,}", "red") if step.lost else "")
    return rows


def _drop(drop: Drop) -> Iterator[RenderableType]:
    yield plain(words.change(drop), "bold")
    for title, parts in ((tr("Cause", "原因"), drop.causes), (tr("Slice", "分组"), drop.slices)):
        if parts:
            yield _parts(title, parts)


def _parts(title: str, parts: Sequence[Part]) -> Table:
    rows = table(title, tr("Adds", "贡献"), tr("Share of the change", "占总变化"))
    for part in parts:
        rows.add_row(plain(part.name, limit=60), signed(part.difference), words.percent(part.share))
    return rows
