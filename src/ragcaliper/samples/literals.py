"""A list or an object written out in one cell: as JSON, or as Python or NumPy print it.

`ast.literal_eval` will not do: it joins the items of NumPy's `['a' 'b']` into one, and drops the zeros of
`[000]`.
"""

import re
from typing import Any

from pydantic_core import from_json

from ragcaliper.language import tr

MAX_DEPTH = 32

_OPENING = re.compile(r"\s*(?:[\[({]|(?:np\.)?array\()")
_TOKEN = re.compile(
    r"""[\s,，]*+(?:
        (?P<text>u?'(?:[^'\\]++|\\.)*+'|u?"(?:[^"\\]++|\\.)*+"|“[^”]*+”|‘[^’]*+’)(?=[\s,，:\])}])
      | (?P<open>[\w.]*+\(|[\[{])
      | (?P<close>[\])}])
      | (?P<pair>[:=])
      | (?P<word>[\w.+\-]++)
    )""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|.)", re.DOTALL)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", "'": "'", '"': '"'}
_WORDS = {"None": None, "null": None, "nan": None, "True": True, "true": True, "False": False, "false": False}
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.0|\.[0-9]*[1-9])?")
_CLOSERS = {"[": "]", "(": ")", "{": "}"}
_PAIR = object()


class Bare(str):
    """An item without quotation marks that is not a plain number: `007`, `d1`."""

    __slots__ = ()


class _ProseError(Exception):
    """The text only begins like a list."""


def parse_literal(text: str) -> list[Any] | dict[Any, Any] | None:
    """The list or mapping that `text` spells, or None if it is ordinary text."""
    if not _OPENING.match(text):
        return None
    try:
        value = from_json(text)
    except ValueError:
        try:
            value, end = _value(text, 0, 0)
        except _ProseError:
            return None
        if text[end:].strip():
            return None
    return value if isinstance(value, list | dict) else None


def _value(text: str, start: int, depth: int) -> tuple[Any, int]:
    token = _TOKEN.match(text, start)
    if not token or token["close"] or depth > MAX_DEPTH:
        raise _ProseError
    if token["open"]:
        return _container(text, token["open"], token.end(), depth + 1)
    if token["text"]:
        return _unquote(token["text"]), token.end()
    return _PAIR if token["pair"] else _word(token["word"]), token.end()


def _word(word: str) -> Any:
    return from_json(word) if _NUMBER.fullmatch(word) else _WORDS.get(word, Bare(word))


def _container(text: str, opener: str, position: int, depth: int) -> tuple[Any, int]:
    items = []
    while not ((token := _TOKEN.match(text, position)) and token["close"]):
        item, position = _value(text, position, depth)
        items.append(item)
    if token["close"] != _CLOSERS[opener[-1]]:
        raise _ProseError
    return _assemble(opener, items, text[position : token.end()]), token.end()


def _assemble(opener: str, items: list[Any], ending: str) -> Any:
    if opener.endswith(("array(", "str_(", "int64(", "int32(", "float64(", "float32(")) and items:
        return items[0]
    if _PAIR in items or (opener == "{" and not items):  # a dict, or a call such as Document(id='a', …)
        keys, marks, values = items[::3], items[1::3], items[2::3]
        paired = len(items) % 3 == 0 and all(mark is _PAIR for mark in marks) and _PAIR not in values
        if opener in "[(" or not paired or not all(isinstance(key, str) for key in keys):
            raise _ProseError
        return dict(zip(keys, values, strict=True))
    if len(opener) > 1 or (opener == "(" and len(items) < 2 and "," not in ending):  # ("a remark")
        raise _ProseError
    if len(items) == 7 and isinstance(items[3], Bare) and items[3] == "...":
        raise ValueError(
            tr(
                "NumPy cut this list short with '...'. Save it with .tolist().",
                "这个列表被 NumPy 用 '...' 省略了一部分。请先用 .tolist() 转换再保存。",
            )
        )
    return items


def _unquote(quoted: str) -> str:
    body = quoted.removeprefix("u")[1:-1]
    if "\\" not in body:
        return body
    text = _ESCAPE.sub(lambda m: chr(int(m[1][1:], 16)) if m[1][1:] else _ESCAPES.get(m[1], m[0]), body)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins surrogate pairs
