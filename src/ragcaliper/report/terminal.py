"""Terminal output in which users' text stays text: no markup is read and no escape code is passed on."""

import json
import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    from rich.console import Console, RenderableType
    from rich.table import Table
    from rich.text import Text

TONES = {"good": "green", "fair": "yellow", "poor": "red", "plain": ""}
BARS = "▁▂▃▄▅▆▇█"

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_reserved: list[TextIO] = []


def reserve_stdout() -> None:
    """Keep standard output for results: from now on, what the user's code prints goes to standard error."""
    if not _reserved and sys.__stdout__ and sys.stdout is sys.__stdout__:
        sys.stdout.flush()
        _reserved.append(os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding, errors="replace"))
        os.dup2(2, 1)


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    file = _reserved[0] if _reserved and not stderr else None
    made = Console(file=file, stderr=stderr, markup=False, emoji=False, highlight=False)
    if not made.is_terminal and "COLUMNS" not in os.environ:
        made.width = 120
    return made


def print_blocks(blocks: "Iterable[RenderableType]") -> None:
    """Each after a blank line."""
    screen = console()
    for block in blocks:
        screen.print()
        screen.print(block)


def print_json(value: Any) -> None:
    """One JSON object on standard output, in UTF-8 whatever the terminal's encoding."""
    stream = _reserved[0] if _reserved else sys.stdout
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, default=str)
    stream.flush()
    stream.buffer.write(_CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode() + b"\n")
    stream.buffer.flush()


def note(message: str, style: str = "dim") -> None:
    """Progress, a warning or an error, on standard error."""
    if sys.stderr.isatty():
        console(stderr=True).print(plain(message, style), soft_wrap=True)
    else:
        print(clean(message), file=sys.stderr)


def clean(text: object) -> str:
    return _CONTROL.sub("\ufffd", str(text).replace("\r\n", "\n"))


def plain(text: object, style: str = "", *, limit: int | None = None) -> "Text":
    """Any value as safe text. With `limit`, it is one line of at most that many characters."""
    from rich.text import Text

    shown = clean(text)
    if limit is not None:
        shown = " ".join(shown.split())
        shown = shown if len(shown) <= limit else shown[: limit - 1] + "…"
    return Text(shown, style)


def toned(reading: tuple[str, str], *, limit: int | None = None) -> "Text":
    """A `Reading` in the colour of its tone."""
    words, tone = reading
    return plain(words, TONES[tone], limit=limit)


def table(*headers: str, left: int = 1) -> "Table":
    """A light table whose first `left` columns hold words, and the others numbers."""
    from rich import box
    from rich.table import Table

    made = Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0), header_style="bold"
    )
    for at, header in enumerate(headers):
        made.add_column(plain(header), justify="left" if at < left else "right", overflow="fold")
    return made


def labelled(width: int = 20) -> "Table":
    """Two bare columns: dim labels of at most `width`, and their texts."""
    from rich.table import Table

    made = Table.grid(padding=(0, 2))
    made.add_column(style="dim", max_width=width, overflow="fold")
    made.add_column(overflow="fold")
    return made


def grid(rows: Sequence[Sequence[object]], left: int = 1) -> "Table":
    """A `table` whose first row is its headers. A cell is a `Reading`, a styled `Text` or any plain value."""
    from rich.text import Text

    def shown(cell: object) -> Text:
        return cell if isinstance(cell, Text) else toned(cell) if isinstance(cell, tuple) else plain(cell)

    made = table(*map(str, rows[0]), left=left)
    for row in rows[1:]:
        made.add_row(*map(shown, row))
    return made
