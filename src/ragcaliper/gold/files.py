"""Reading a gold file, and changing it: atomically, in its own format, and no more than needed."""

import codecs
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock

from ragcaliper.errors import InputError
from ragcaliper.extras import require
from ragcaliper.files import BLOCK_BYTES, detect_encoding
from ragcaliper.gold.formats import Edit, Row, edit_workbook, text_editor
from ragcaliper.language import tr
from ragcaliper.results.files import replacing
from ragcaliper.samples.identity import digests_of
from ragcaliper.samples.reader import Dataset, frame_of, read_samples, sample_from

Columns = Mapping[str, str] | None


def read_gold(source: object, columns: Columns = None, encoding: str | None = None) -> Dataset:
    """All cases, retired ones too, as a run with a target reads them: `answer` is the reference."""
    dataset = read_samples(source, columns=columns, encoding=encoding, with_target=True, as_gold=True)
    samples = dataset.samples.with_columns(pl.col("question").fill_null(""))
    return replace(dataset, samples=samples)


def existing_cases(path: Path, columns: Columns = None) -> Dataset:
    """As `read_gold`, but a file that is absent or empty has no cases yet."""
    if path.suffix.lower() != ".xlsx":
        text_editor(path, "")  # refuses a file that cannot be added to, before any work is done for it
    if (path := path.expanduser()).exists() and path.stat().st_size:
        return read_gold(path, columns)
    return Dataset(pl.DataFrame(schema={"id": pl.String, "question": pl.String}), str(path), {}, "")


def add_cases(path: Path, cases: Sequence[Row], columns: Columns = None) -> list[str]:
    """Append cases, given by field and tag, and return the ids of those that were new.

    The file is made if need be. A case without an id gets the hash of its question, and one whose id is
    already there is left out, so adding twice does no harm.
    """
    with _lock(path := path.expanduser()):
        gold = existing_cases(path, columns)
        known, new = set(gold.samples["id"]), dict[str, Row]()
        for name, case in zip(case_ids(cases), cases, strict=True):
            if name not in known:
                new.setdefault(name, {"id": name} | {k: v for k, v in case.items() if k != "id"})
        _rewrite(path, gold, {}, list(new.values()), columns)
    return list(new)


def update_cases(path: Path, changes: Mapping[str, Row], columns: Columns = None) -> None:
    """Set fields and tags of the cases with these ids. None removes a value."""
    if not (path := path.expanduser()).exists():
        read_gold(path, columns)  # says so, before the lock makes its folder
    with _lock(path):
        gold = read_gold(path, columns)
        assert gold.numbers is not None
        numbers = dict(zip(gold.samples["id"], gold.numbers, strict=True))
        if unknown := [name for name in changes if name not in numbers]:
            raise InputError(tr(f"{path} has no case {unknown[0]!r}.", f"{path} 中没有用例 {unknown[0]!r}。"))
        # An id that was made from the question is written down before the question changes.
        kept = {name: {"id": name, **row} if "question" in row else row for name, row in changes.items()}
        _rewrite(path, gold, {numbers[name]: row for name, row in kept.items()}, [], columns)


def case_ids(cases: Sequence[Row]) -> list[str]:
    """Each case's own id, or else the one that the reader would give it."""
    samples = [sample_from(case) for case in cases]
    if not all((sample.question or "").strip() for sample in samples):
        raise InputError(tr("A gold case needs a question.", "测试用例必须包含问题。"))
    made = digests_of(frame_of(replace(sample, tags={}) for sample in samples))
    return [sample.id or digest for sample, digest in zip(samples, made, strict=True)]


@contextmanager
def _lock(path: Path) -> Iterator[None]:
    """One writer at a time, whatever its user. The folder is locked, so no file is left behind."""
    folder = path.resolve().parent
    with ExitStack() as held:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if sys.platform == "win32":  # it cannot lock a folder, but removes the lock file
                held.enter_context(FileLock(folder / f".{path.resolve().name}.lock"))
            else:
                import fcntl

                held.callback(os.close, handle := os.open(folder, os.O_RDONLY))
                fcntl.flock(handle, fcntl.LOCK_EX)
        except OSError as error:
            cause = error.strerror
            raise InputError(tr(f"Cannot write {path}: {cause}", f"无法写入 {path}：{cause}")) from None
        yield


def _rewrite(
    path: Path, gold: Dataset, changed: Mapping[int, Row], added: Sequence[Row], columns: Columns
) -> None:
    if not (changed or added):
        return
    names = {**{field: name for field, name in (columns or {}).items() if name}, **gold.mapping}

    def by_column(row: Row) -> Row:
        return {names.get(name, name): _simplest(name, value) for name, value in row.items()}

    edit = Edit(
        {number: by_column(row) for number, row in changed.items()},
        [by_column(row) for row in added],
        names.get("question", "question"),
    )
    if path.suffix.lower() == ".xlsx":
        require("openpyxl", "documents")  # here, so that its absence is not blamed on the file
    try:
        content = _edited(path, path.read_bytes() if path.exists() else b"", edit)
        _check_reads_back(path, content, [*gold.samples["id"], *(row["id"] for row in added)], columns)
    except (ValueError, StopIteration) as error:
        raise InputError(
            tr(
                f"{path} is left as it was, since it cannot be changed safely ({error}). "
                "Copy its cases with `ragcaliper gold import` into a .jsonl file.",
                f"无法安全地修改 {path}，文件保持原样（{error}）。"
                "可用 `ragcaliper gold import` 把用例复制到 .jsonl 文件中。",
            )
        ) from error
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def _simplest(name: str, value: Any) -> Any:
    return value[0] if name == "reference" and isinstance(value, list | tuple) and len(value) == 1 else value


def _edited(path: Path, content: bytes, edit: Edit) -> bytes:
    if path.suffix.lower() == ".xlsx":
        return edit_workbook(content, edit)
    # Excel takes a CSV file for UTF-8 only if it is marked so.
    marked = content.startswith(codecs.BOM_UTF8) or (content.isascii() and path.suffix.lower() == ".csv")
    encoding = "utf-8-sig" if marked else detect_encoding(content[:BLOCK_BYTES], path.name)
    text = content.decode(encoding)
    edited = text_editor(path, text)(text, edit)
    return edited.encode("ascii" if content.isascii() and edited.isascii() and marked else encoding)


def _check_reads_back(path: Path, content: bytes, ids: list[str], columns: Columns) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (draft := Path(folder) / path.name).write_bytes(content)
        if read_gold(draft, columns).samples["id"].to_list() != ids:
            raise ValueError(tr("its cases would read differently", "修改后读出的用例会不一致"))
