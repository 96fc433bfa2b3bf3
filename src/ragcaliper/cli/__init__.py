"""The `ragcaliper` command. Its modules parse, call and show; each loads only when its command runs."""

import gc
import io
import os
import sys
import threading
from functools import partial
from typing import Annotated, NoReturn

from cyclopts import App, Group, Parameter

from ragcaliper.advice import offering
from ragcaliper.cli.commands import command_groups
from ragcaliper.cli.help import Help, usage_error
from ragcaliper.errors import RagcaliperError
from ragcaliper.language import Language, speaking, tr

_GRACE_SECONDS = 5


def main() -> NoReturn:
    gc.set_threshold(100_000)  # else it walks every library again and again as they load: a fifth of the time
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # an old console cannot show every character
    code = run(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError as error:  # Python would try again at exit, and print a traceback
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = code if isinstance(error, BrokenPipeError) else RagcaliperError.exit_code
    # Python waits for all threads at exit, and one may hang in the user's application.
    watchdog = threading.Timer(_GRACE_SECONDS, os._exit, [code])
    watchdog.daemon = True
    watchdog.start()
    gc.freeze()
    sys.exit(code)


def run(arguments: list[str]) -> int:
    """Carry out one command line, and return its exit code."""
    outer = App(result_action="return_value", help_flags=[], version_flags=[])
    outer.default(_launch)
    try:
        return int(outer(arguments))
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else 1


def _launch(
    *tokens: Annotated[str, Parameter(allow_leading_hyphen=True)], lang: Language | None = None
) -> int:
    with speaking(lang):
        try:
            app = _app()
            with offering(partial(_has_option, app, tokens)):
                return int(app(tokens) or 0)
        except BrokenPipeError:  # the reader, such as `head`, has seen enough
            return 0
        except (RagcaliperError, OSError) as error:  # such as a full disk under standard output
            from ragcaliper.report.terminal import note

            note(tr("Error: ", "错误：") + str(error), "red")
            return getattr(error, "exit_code", RagcaliperError.exit_code)


def _has_option(app: App, tokens: tuple[str, ...], option: str) -> bool:
    _, (*_, command), _ = app.parse_commands(tokens)
    return any(option in each.names for each in command.assemble_argument_collection())


def _app() -> App:
    app = App(
        name="ragcaliper",
        help=tr(
            "Is your RAG application good, which stage is at fault, and did a change help?",
            "评测 RAG 应用：效果好不好，问题出在哪一环，改动是否有效。",
        ),
        help_epilogue=tr("Every command takes --lang en|zh.", "所有命令都支持 --lang en|zh。"),
        help_format="plaintext",
        help_formatter=Help(),
        error_formatter=usage_error,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    for title, commands in command_groups().items():
        group = Group.create_ordered(title)
        for order, (name, (place, summary)) in enumerate(commands.items()):
            app.command(f"ragcaliper.cli.{place}", name=name, help=summary, group=group, sort_key=order)
    return app
