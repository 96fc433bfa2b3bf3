"""`ragcaliper init`."""

import json
from importlib import resources
from pathlib import Path

from ragcaliper.demo import GOLD
from ragcaliper.errors import InputError
from ragcaliper.language import current_language, tr
from ragcaliper.report.terminal import note
from ragcaliper.settings import FILE

STARTER = Path("gold.jsonl")
_EXAMPLES = ("01", "08", "13", "20")
"""Demo questions: one answered well, one badly, one of two parts and one to decline."""


def init() -> None:
    """Write a commented ragcaliper.toml and a starter gold file. An existing file is left as it is."""
    language = current_language()
    rows = GOLD.read_text("utf-8").splitlines(keepends=True)
    wanted = {f"{language}-{number}" for number in _EXAMPLES}
    contents = {
        FILE: resources.files("ragcaliper.settings").joinpath(f"starter.{language}.toml").read_text("utf-8"),
        STARTER: "".join(row for row in rows if json.loads(row)["id"] in wanted),
    }
    for path, text in contents.items():
        if create(path, text):
            note(tr(f"Wrote {path}", f"已写入 {path}"))
        else:
            note(tr(f"Kept {path}, which already exists.", f"{path} 已存在，未作改动。"), "yellow")
    command = f"  ragcaliper eval {STARTER} --target "
    note(
        tr(
            f"\nTry it on the demo application:\n{command}ragcaliper.demo:answer\n"
            f"Then put your questions in {STARTER}, and name your function or URL:\n{command}my_app:answer",
            f"\n先用演示应用试一试：\n{command}ragcaliper.demo:answer\n"
            f"再把你的问题写入 {STARTER}，并指定你的函数或 URL：\n{command}my_app:answer",
        ),
        "",
    )


def create(path: Path, text: str) -> bool:
    """Write a file unless something of that name exists, and say whether it was written."""
    try:
        if not path.parent.exists():
            path.parent.mkdir()
        path.touch(exist_ok=False)
        try:
            path.write_text(text, encoding="utf-8")
        except OSError:  # the next try would keep half a file
            path.unlink()
            raise
    except FileExistsError:
        return False
    except OSError as error:
        cause = error.strerror
        raise InputError(tr(f"Cannot write {path}: {cause}", f"无法写入 {path}：{cause}")) from error
    return True
