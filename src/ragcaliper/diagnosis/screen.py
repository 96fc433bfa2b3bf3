"""A diagnosis in the terminal."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from ragcaliper.diagnosis import words
from ragcaliper.diagnosis.result import Diagnosis, Lead
from ragcaliper.language import tr
from ragcaliper.report.run_screen import heading
from ragcaliper.report.terminal import grid, plain, print_blocks
from ragcaliper.report.wording import command_line, failures, headers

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
    failed = (plain(said, "red", limit=400) for said in failures(found.run))
    yield Group(heading(found.run.info), plain(words.headline(found)), *failed)
    if found.drop:
        yield plain(words.change(found.drop), "bold")
        yield from map(grid, words.parts(found.drop))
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
    def bar(left: int) -> Text:
        return Text("█" * round(_BAR * left / found.checked), "cyan")

    rows = (
        [step.title, bar(step.left), f"{step.left:,}", Text(f"{step.lost:,}", "red") if step.lost else ""]
        for step in found.funnel
    )
    return grid([headers("Stage||Left|Lost", "环节||剩余|丢失"), *rows], left=2)
