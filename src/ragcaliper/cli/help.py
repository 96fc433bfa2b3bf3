"""What the parser itself prints, `--help` and usage errors, in the user's language."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from ragcaliper.language import current_language, tr

if TYPE_CHECKING:
    from cyclopts import CycloptsError
    from cyclopts.help import HelpEntry, HelpPanel
    from rich.console import Console, ConsoleOptions
    from rich.text import Text

_NOT_WORTH_SHOWING = (None, "()", "False")
# A wording of the parser's that is not here stays in English.
_ERRORS = {
    r"Unknown command (\S+)\.": r"没有 \1 这个命令。",
    r"Unknown option: (\S+)\.": r"没有 \1 这个选项。",
    r" Did you mean (\S+)\?": r"是否想输入 \1？",
    r" Available commands: ": "可用的命令：",
    r'(?:Command ".*" p|P)arameter (\S+) requires an argument\.': r"缺少 \1 的值。",
    r"Parameter (\S+) specified multiple times\.": r"\1 只能指定一次。",
    r'Invalid value (".*") for (\S+)\. Choose from: (.*?)\.': r"\2 不能是 \1。可选：\3。",
    r'Invalid value for (\S+): unable to convert (".*") into (\w+)\.': r"\1 应为 \3 类型，而不是 \2。",
    r"Unused Tokens: (.*)\.": r"多余的参数：\1。",
}


class Help:
    """A help formatter for cyclopts. The English is in the docstrings, and the Chinese in help.zh.toml."""

    def __call__(self, console: "Console", options: "ConsoleOptions", panel: "HelpPanel") -> None:
        from cyclopts.help import DefaultFormatter

        entries = [_entry(each) for each in panel.entries]
        DefaultFormatter()(console, options, panel.copy(title=_said(str(panel.title)), entries=entries))

    def render_usage(self, console: "Console", options: "ConsoleOptions", usage: Any) -> None:
        line = re.sub(r"\b(COMMAND|OPTIONS|ARGS)\b", lambda word: _said(word[0]), str(usage))
        console.print(tr("Usage: ", "用法：") + line, style="bold", markup=False, highlight=False)

    def render_description(self, console: "Console", options: "ConsoleOptions", description: Any) -> None:
        if words := _plain(description):
            console.print(_said(words) + "\n", markup=False, highlight=False)


def usage_error(error: "CycloptsError") -> "Text":
    from rich.text import Text

    words = str(error)
    if current_language() == "zh":
        for pattern, chinese in _ERRORS.items():
            words = re.sub(pattern, chinese, words)
    command = " ".join(["ragcaliper", *(error.command_chain or ()), "--help"])
    return Text(tr(f"Error: {words}\nSee `{command}`.", f"错误：{words}\n用法见 `{command}`。"), "red")


def _entry(entry: "HelpEntry") -> "HelpEntry":
    from rich.text import Text

    notes = []
    if entry.choices:
        notes.append(tr("choices: ", "可选：") + ", ".join(entry.choices))
    if entry.default not in _NOT_WORTH_SHOWING:
        notes.append(tr("default: ", "默认：") + str(entry.default))
    if entry.required:
        notes.append(tr("required", "必填"))
    words = Text.assemble(_said(_plain(entry.description)), *((f" [{each}]", "dim") for each in notes))
    return entry.copy(description=words, choices=None, default=None, required=False)


def _plain(description: Any) -> str:
    return " ".join(str(getattr(description, "primary_renderable", "")).split())


def _said(english: str) -> str:
    return _chinese().get(english, english) if current_language() == "zh" else english


@cache
def _chinese() -> dict[str, str]:
    return tomllib.loads(files(__package__).joinpath("help.zh.toml").read_text("utf-8"))
