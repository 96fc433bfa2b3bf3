"""`--help` and usage errors, in both languages."""

import re
from collections.abc import Iterator

import pytest

from ragcaliper.cli import run
from ragcaliper.cli.commands import command_groups

CHINESE = re.compile(r"[一-鿿]")


def pages(command: list[str], capsys: pytest.CaptureFixture[str]) -> Iterator[str]:
    """The Chinese help of a command, and of each command under it."""
    assert run([*command, "--help", "--lang", "zh"]) == 0
    page = capsys.readouterr().out
    yield page
    for name in re.findall(r"^│ ([a-z]+) ", page, re.MULTILINE):
        yield from pages([*command, name], capsys)


@pytest.mark.parametrize("name", [name for group in command_groups().values() for name in group])
def test_all_help_has_its_chinese(name, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    for page in pages([name], capsys):
        lines = [re.sub(r"\[.*?]", "", line) for line in page.splitlines()]
        english = [line for line in lines if re.search(r"\w\.[ │]*$", line) or line.startswith("╭")]
        english = [line for line in english if not CHINESE.search(line)]
        assert not english, "Add these to cli/help.zh.toml"


@pytest.mark.parametrize(
    ("arguments", "chinese", "english"),
    [
        ("evl", '没有 "evl" 这个命令。是否想输入 "eval"？', 'Did you mean "eval"?'),
        ("eval", "缺少 FILE 的值。", "See `ragcaliper eval --help`."),
        ("eval x --nme a", "没有 --nme 这个选项。", "Unknown option"),
        ("eval x --judge locl", '--judge 不能是 "locl"。', "Choose from"),
        ("eval x --repeat [b]", '--repeat 应为 int 类型，而不是 "[b]"。', '"[b]"'),
    ],
)
def test_a_wrong_command_line_is_explained(arguments, chinese, english, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    for language, words in (("zh", chinese), ("en", english)):
        assert run([*arguments.split(), "--lang", language]) == 2
        assert words in capsys.readouterr().err


def test_the_usage_line_is_chinese_but_for_what_is_typed(capsys):
    for command, line in (([], "ragcaliper 命令"), (["show"], "ragcaliper show [选项] [参数]")):
        assert next(pages(command, capsys)).startswith(f"用法：{line}\n")
