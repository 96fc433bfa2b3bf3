"""A message names an option only where that option would help."""

from pathlib import Path

import pytest

from ragcaliper.cli import run

TWICE = b"id,question,answer\n1,a,b\n1,c,d\n"
NO_TEXT = b"question,answer\n\x81 \xff,\x8d\n"


@pytest.mark.parametrize(
    ("command", "content", "option", "offered"),
    [
        ("eval", NO_TEXT, "--encoding", True),
        ("review agreement", NO_TEXT, "--encoding", True),
        ("review draw", NO_TEXT, "--encoding", False),
        ("gold check good.csv --corpus", NO_TEXT, "--encoding", False),  # it has one, for the gold file
        ("eval", TWICE, "--column", True),
        ("gold check", TWICE, "--column", True),
        ("review draw", TWICE, "--column", False),
        ("judge stability", TWICE, "--column", False),
    ],
)
def test_a_fix_is_one_that_the_command_takes(capsys, command, content, option, offered):
    Path("good.csv").write_text("question,reference\na,b\n")
    Path("bad.csv").write_bytes(content)
    assert run([*command.split(), "bad.csv"]) == 2
    said = capsys.readouterr().err
    assert "bad.csv, line" in said
    assert (option in said) == offered


def test_a_guess_about_the_settings_names_no_option(caplog):
    Path("ragcaliper.toml").write_text('# Ann’s settings\nproject = "depot"\n', "cp1252")
    assert run(["review", "list"]) == 0
    [warning] = caplog.messages
    assert warning.endswith("by a guess. Save it as UTF-8.")
