"""Where conversations went wrong, in the terminal and as a section of a page."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.console import Group, RenderableType
from rich.text import Text

from ragcaliper.conversations.blame import Replay
from ragcaliper.language import tr
from ragcaliper.metrics.dialogue.exchange import turn_of
from ragcaliper.metrics.dialogue.tasks import step_in_words
from ragcaliper.metrics.dialogue.trajectory import WRONG
from ragcaliper.report.pages import render
from ragcaliper.report.run_screen import summary_blocks
from ragcaliper.report.terminal import labelled, plain, print_blocks

if TYPE_CHECKING:
    from ragcaliper.conversations.run import Conversations

_ON_SCREEN = 5
_ON_A_PAGE = 200


def print_conversations(result: "Conversations") -> None:
    broken = [each for each in result.conversations if each.faults]
    blocks = [
        *summary_blocks(result, terse=True),
        Text(_headline(result.conversations), "bold"),
        *map(_brief, broken[:_ON_SCREEN]),
    ]
    if (rest := len(broken) - _ON_SCREEN) > 0:
        more = tr(f"{rest} more are in --json and --html.", f"另有 {rest} 段，见 --json 或 --html。")
        blocks.append(Text(more, "dim"))
    print_blocks(blocks)


def section(conversations: Sequence[Replay]) -> str:
    """Safe HTML, with the broken conversations first."""
    return render(
        "conversations.html",
        headline=_headline(conversations),
        shown=sorted(conversations, key=lambda each: not each.faults)[:_ON_A_PAGE],
        total=len(conversations),
        verdict=_verdict,
        causes=_causes,
        turn_of=turn_of,
        step_in_words=step_in_words,
        WRONG=WRONG,
    )


def _headline(conversations: Sequence[Replay]) -> str:
    broken, total = sum(bool(each.faults) for each in conversations), len(conversations)
    words = tr(
        f"Conversations with a bad turn: {broken} of {total}", f"{total} 段对话中，{broken} 段有出错的轮次"
    )
    if unfinished := sum(each.incomplete for each in conversations):
        words += tr(f"; not fully judged: {unfinished}", f"；{unfinished} 段未能完整评判")
    return words


def _verdict(replay: Replay) -> str:
    turn, last = replay.first_bad_turn, turn_of(replay.cases[-1].sample)
    if turn:
        return tr(f"first goes wrong at turn {turn} of {last}", f"共 {last} 轮，第 {turn} 轮首次出错")
    if replay.incomplete:
        return tr("not fully judged", "未能完整评判")
    return tr("no bad turn", "没有出错的轮次")


def _causes(replay: Replay) -> Iterator[tuple[str, str]]:
    found = replay.blamed.findings if replay.blamed else {}
    if ablation := found.get("ablation"):
        turns = tr(", ", "、").join(f"{turn - 1}-{turn}" for turn in ablation["cured_by"])
        words = {
            "inherited": tr(
                f"inherited: it is sound without turns {turns}", f"承袭自前文：去掉第 {turns} 轮后即恢复正常"
            ),
            "fresh": tr(
                "fresh: dropping no single earlier exchange cures it",
                "本轮新产生：去掉之前任何一问一答都无济于事",
            ),
            "unstable": tr("unstable: it was sound when asked again", "不稳定：原样再问一次就正常了"),
            "unknown": tr("unknown: the application or the judge failed", "无法判断：应用或评审出错"),
        }
        yield tr("Ablation", "消融"), words[ablation["origin"]]
    if shares := found.get("attention"):
        top = sorted(shares.items(), key=lambda each: -each[1])[:3]
        said = (
            tr(f"turns {int(n) - 1}-{n} {part:.0%}", f"第 {int(n) - 1}-{n} 轮 {part:.0%}") for n, part in top
        )
        yield tr("Attention", "注意力"), tr(", ", "，").join(said)


def _brief(replay: Replay) -> RenderableType:
    case = replay.blamed
    assert case
    grid = labelled(32)
    grid.add_row(tr("Question", "问题"), plain(case.sample.question, limit=200))
    grid.add_row(tr("Answer", "回答"), plain(case.sample.answer, limit=200))
    for name, reason in replay.faults[turn_of(case.sample)].items():
        grid.add_row(plain(name), plain(reason, "red", limit=600))
    for label, words in _causes(replay):
        grid.add_row(label, Text(words, "yellow"))
    if wrong := replay.first_wrong_step:
        names = [f"({s.call['name']})" if s.verdict == "missing" else s.call["name"] for s in replay.steps]
        marked = (plain(f"«{n}»", "bold red") if at == wrong else plain(n) for at, n in enumerate(names, 1))
        grid.add_row(tr("Steps", "调用步骤"), Text(" → ").join(marked))
    return Group(Text.assemble(plain(replay.session, "bold", limit=60), "  ", _verdict(replay)), grid)
