"""A passage in pieces that can be read alone: sentences, rows of tables, and fields of JSON."""

import json
import re
from collections.abc import Iterator

from ragcaliper.text.markup import cells, is_table_rule
from ragcaliper.text.script import width
from ragcaliper.text.splitting import Piece, bounded, lines, sentences, sentences_in

_LONGEST = 330
_LONGEST_LABEL = 60
_JSON_TOKEN = re.compile(r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')(?P<key>\s*:)?|[{}\[\]]|[^\s,:{}\[\]]+""")
_JSON_START = re.compile(r"""\s*(?:\[\s*)?\{\s*(["'])[^\n]{0,200}?\1\s*:""")
_CONSTANTS = {"true": "yes", "false": "no", "null": "unknown", "none": "unknown"}
_WORD_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z][a-z]{2})|_")
_NAMING_KEY = re.compile(r"name|title|model|product|plan|名称|姓名|标题|型号|产品|套餐", re.IGNORECASE)


def passage_pieces(passage: str) -> list[Piece]:
    """Short pieces that cover a passage.

    The offsets point into the passage. The text of a table's row or a JSON field is reworded as
    `label: value`, so it differs from the passage there.
    """
    if _JSON_START.match(passage) and passage.rstrip().endswith(("}", "]")):
        return list(_fields(passage))
    pieces: list[Piece] = []
    header: list[Piece] = []
    for line in lines(passage):
        row = cells(line)
        if is_table_rule(line):
            continue
        if len(row) == len(header) > 0:
            pieces += _row(header, row, line)
        else:
            header = row
            pieces += [part for sentence in sentences_in(line) for part in bounded(sentence, _LONGEST)]
    return pieces


def _row(header: list[Piece], row: list[Piece], line: Piece) -> list[Piece]:
    """A row stays whole. If it is too long, each part opens with the first cell, which names the row."""
    name, *rest = (f"{label.text}: {cell.text}" for label, cell in zip(header, row, strict=True))
    whole = "; ".join([name, *rest])
    if width(whole) <= _LONGEST:
        return [Piece(whole, line.start, line.end)]
    labelled = ("", whole) if width(name) > _LONGEST_LABEL else (f"{name}; ", "; ".join(rest))
    return _reworded(*labelled, line.start, line.end)


def _fields(passage: str) -> Iterator[Piece]:
    """Reads JSON or a Python literal token by token, since a parser would lose the offsets."""
    path, key, key_start, names = [""], "", None, [""]
    for token in _JSON_TOKEN.finditer(passage):
        if token["key"]:
            key, key_start = _WORD_JOINT.sub(" ", _scalar(token[0][:-1].rstrip())), token.start()
            continue
        if token[0] in "{[":
            path.append(key or path[-1])
            names.append("")
        elif token[0] in "}]":
            path, names = path[:-1] or [""], names[:-1] or [""]
        elif value := _scalar(token[0]):
            parent = "" if path[-1].split(" ")[0] in key.split(" ") else path[-1]
            label = " ".join(filter(None, [names[-1] or parent, key]))
            start = token.start() if key_start is None else key_start
            yield from _reworded(f"{label[:_LONGEST_LABEL]}: " if label else "", value, start, token.end())
            # In a list of records, each field needs the name of its record.
            if len(path) > 2 and not names[-1] and _NAMING_KEY.search(key):
                names[-1] = value
        key, key_start = "", None


def _scalar(token: str) -> str:
    if token[0] not in "\"'":
        return _CONSTANTS.get(token.lower(), token)
    try:
        text: str = json.loads(f'"{token[1:-1]}"', strict=False)
    except ValueError:
        return token[1:-1]
    return text.encode(errors="replace").decode()  # An escape can name half of a surrogate pair.


def _reworded(label: str, value: str, start: int, end: int) -> list[Piece]:
    parts = [part for sentence in sentences(value) for part in bounded(sentence, _LONGEST)]
    return [Piece(label + part.text, start, end) for part in parts]
