"""A gold file's bytes with some rows changed and some added, and all else as it was."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ragcaliper.errors import InputError
from ragcaliper.extras import require
from ragcaliper.language import tr
from ragcaliper.samples.table import as_text, name_key

Row = Mapping[str, Any]
"""Values by column. None clears a cell."""

_FORMULA = re.compile(r"^(?=[=+\-@\t\r])")
_SPACED = json.JSONEncoder(ensure_ascii=False)
_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


@dataclass(frozen=True)
class Edit:
    changed: Mapping[int, Row]
    """By the number of the line or row, from 1."""
    added: Sequence[Row]
    landmark: str
    """The column of questions, which shows where the header is."""

    def header(self, old: Sequence[str]) -> list[str]:
        """The old header, and after it the columns that it lacks."""
        known = set(map(name_key, old))
        rows = (*self.changed.values(), *self.added)
        names = dict.fromkeys(name for row in rows for name, value in row.items() if value is not None)
        return [*old, *(name for name in names if name_key(name) not in known)]


def edit_lines(text: str, edit: Edit) -> str:
    lines = _lines(text)
    end = _line_end(lines)
    encoder = _COMPACT if re.match(r'\{"[^"]*":\S', text) else _SPACED
    for number, row in edit.changed.items():
        lines[number - 1] = encoder.encode(_merged(json.loads(lines[number - 1]), row)) + end
    return _appended("".join(lines), [encoder.encode(_merged({}, row)) + end for row in edit.added], end)


def edit_array(text: str, edit: Edit) -> str:
    rows = json.loads(text or "[]")
    if not isinstance(rows, list):
        raise ValueError(tr("it is not a plain list of cases", "它不是由用例直接组成的列表"))
    rows = [_merged(row, edit.changed.get(number, {})) for number, row in enumerate(rows, 1)]
    rows += [_merged({}, row) for row in edit.added]
    indent = re.match(r"\s*\[\r?\n([ \t]*)", text)
    escaped = text.isascii() and "\\u" in text
    written = json.dumps(rows, ensure_ascii=escaped, indent=indent[1] if indent else 2) + "\n"
    return written.replace("\n", _line_end(_lines(text)))


def edit_delimited(text: str, edit: Edit, separators: str = ",\t;|") -> str:
    lines = _lines(text or f"id{separators[0]}{edit.landmark}\n")
    end = _line_end(lines)
    top, separator = next(
        (at, separator)
        for at, line in enumerate(lines)
        for separator in sorted(separators, key=lambda each: -line.count(each))
        if edit.landmark in map(str.strip, next(csv.reader([line], delimiter=separator), []))
    )

    def written(cells: Sequence[str]) -> str:
        csv.writer(line := io.StringIO(), delimiter=separator).writerow(cells)
        return line.getvalue().removesuffix("\r\n") + end

    reader = csv.reader(lines[top:], delimiter=separator, skipinitialspace=f"{separator} " in lines[top])
    old = next(reader)
    header, start = edit.header(old), top + reader.line_num
    parts = lines[:start]
    if header != old:  # its old names stay as they are, since their spacing tells how rows are read
        parts[-1] = parts[-1].rstrip("\r\n") + written(["", *header[len(old) :]])
    for cells in reader:
        raw = "".join(lines[start : top + reader.line_num])
        if row := edit.changed.get(start + 1):
            raw = written(_cells(header, cells, row))
        elif cells and header != old:
            raw = raw.rstrip("\r\n") + separator * (len(header) - len(cells)) + end
        parts.append(raw)
        start = top + reader.line_num
    return _appended("".join(parts), [written(_cells(header, [], row)) for row in edit.added], end)


def edit_workbook(content: bytes, edit: Edit) -> bytes:
    openpyxl = require("openpyxl", "documents")
    if content:
        _refuse_fragile(zipfile.ZipFile(io.BytesIO(content)))
        book = openpyxl.load_workbook(io.BytesIO(content), rich_text=True)
    else:
        (book := openpyxl.Workbook()).active.append(["id", edit.landmark])
    headers = [
        (sheet, row)
        for sheet in book
        if sheet.sheet_state == "visible"
        for row in sheet.iter_rows(max_row=min(sheet.max_row, 40))
        if edit.landmark in (str(cell.value).strip() for cell in row)
    ]
    if len({sheet.title for sheet, _ in headers}) != 1:
        raise ValueError(tr("the cases must be on one sheet", "用例须位于同一张工作表中"))
    sheet, top = headers[0]
    header = edit.header([str(cell.value or "") for cell in top])
    last = max(cell.row for row in sheet.iter_rows() for cell in row if cell.value is not None)
    titles = {name: name for name in header[len(top) :]}
    for number, row in {top[0].row: titles, **edit.changed, **dict(enumerate(edit.added, last + 1))}.items():
        for at, text in _placed(header, row).items():
            cell = sheet.cell(number, at + 1)
            cell.value, cell.data_type = re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", " ", text) or None, "s"
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def text_editor(path: Path, text: str) -> Callable[[str, Edit], str]:
    suffix = path.suffix.lower()
    if suffix in (".jsonl", ".ndjson", ".json"):
        is_array = text.lstrip().startswith("[") or (suffix == ".json" and not re.search(r"\}\r?\n\{", text))
        return edit_array if is_array else edit_lines
    if suffix in (".csv", ".tsv"):
        return edit_delimited if suffix == ".csv" else lambda text, edit: edit_delimited(text, edit, "\t,;|")
    raise InputError(
        tr(
            f"{path}: a gold file that is to be changed must end in .jsonl, .json, .csv, .tsv or .xlsx.",
            f"{path}：要修改的测试集，扩展名应为 .jsonl、.json、.csv、.tsv 或 .xlsx。",
        )
    )


def _refuse_fragile(archive: zipfile.ZipFile) -> None:
    """The library would save a formula without its value, and drop pictures and charts."""
    for name in archive.namelist():
        is_sheet = name.startswith("xl/worksheets/sheet")
        if name.startswith("xl/drawings/drawing") or (is_sheet and re.search(b"<f[ >]", archive.read(name))):
            raise ValueError(tr("it has formulas, pictures or charts", "其中含有公式、图片或图表"))


def _merged(record: Row, row: Row) -> dict[str, Any]:
    names = {name_key(name): name for name in record}
    given = {names.get(name_key(name), name): value for name, value in row.items()}
    return {name: value for name, value in {**record, **given}.items() if given.get(name, "") is not None}


def _placed(header: Sequence[str], row: Row) -> dict[int, str]:
    texts = {name_key(name): as_text(value) or "" for name, value in row.items()}
    return {at: texts[key] for at, key in enumerate(map(name_key, header)) if key in texts}


def _cells(header: Sequence[str], old: Sequence[str], row: Row) -> list[str]:
    """A space before a leading = keeps a spreadsheet from running the cell, and changes no meaning."""
    new = {at: _FORMULA.sub(" ", text) for at, text in _placed(header, row).items()}
    return [new.get(at, cell) for at, cell in enumerate([*old, *[""] * (len(header) - len(old))])]


def _lines(text: str) -> list[str]:
    return list(io.StringIO(text, newline=""))


def _line_end(lines: Sequence[str]) -> str:
    return (lines[0][len(lines[0].rstrip("\r\n")) :] if lines else "") or "\n"


def _appended(text: str, lines: Sequence[str], end: str) -> str:
    unfinished = text and lines and not text.endswith(("\n", "\r"))
    return "".join([text, end if unfinished else "", *lines])
