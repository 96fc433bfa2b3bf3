"""What one cell means as a field. A cell that cannot mean it raises ValueError, with the reason."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from typing import Any

import polars as pl

from ragcaliper.language import tr
from ragcaliper.samples.documents import as_document, document_id
from ragcaliper.samples.literals import Bare, parse_literal
from ragcaliper.samples.sample import FIELDS
from ragcaliper.samples.table import as_text, plain
from ragcaliper.samples.tools import TOOL_CALLS, read_calls

Fields = dict[str, Any]

ID_LISTS = ("context_ids", "retrieved_ids", "reranked_ids", "citations", "relevant_ids")

_YES = frozenset(["true", "yes", "y", "t", "1", "1.0", "是", "对", "真", "可回答"])
_NO = frozenset(["false", "no", "n", "f", "0", "0.0", "否", "不是", "假", "不可回答"])
_UNKNOWN = frozenset(["", "nan", "none", "null", "n/a", "#n/a", "na", "<na>", "-"])
UNMARKED = _NO | _UNKNOWN
_ID_SEPARATOR = re.compile(r"[,;|\n，；、]")
_GRADE_KEYS = ("grade", "relevance", "rel", "score")
_ROLES = {"human": "user", "ai": "assistant", "bot": "assistant", "用户": "user", "助手": "assistant"}
_STRUCTURED = {"citations_used", "citations", "confidence", "insufficient_evidence"}
_LEVELS = {"high": 0.9, "medium": 0.5, "low": 0.1, "高": 0.9, "中": 0.5, "低": 0.1}
_FENCE = re.compile(r"\s*```(?:json)?\s*(\{.*\})\s*```\s*", re.DOTALL)


def read_cell(field: str, value: Any) -> Fields:
    """The fields that a cell fills: its own, and those it brings along, as contexts bring their ids."""
    if type(value) not in (str, list):
        value = plain(value)
    if value is None:
        return {}
    if field in _SEVERAL:
        return _SEVERAL[field](value)
    return {field: _SINGLE[field](value)}


def _expected(en: str, zh: str, value: Any) -> ValueError:
    text = as_text(value) or ""
    shown = repr(text if len(text) <= 60 else text[:60] + "…")
    return ValueError(tr(f"expected {en}, and found {shown}.", f"应为{zh}，实际是 {shown}。"))


def _text(value: Any) -> str | None:
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, list | dict):
        raise _expected("one text", "一段文本", value)
    text = as_text(value)
    return text if text and not text.isspace() else None


def _question(value: Any) -> str | None:
    messages = parse_literal(value) if isinstance(value, str) else value
    if isinstance(messages, list) and any(isinstance(m, dict) and "content" in m for m in messages):
        raise _expected("one question, not a conversation", "单个问题而不是一段对话", value)
    return _text(value)


def _name(value: Any) -> str | None:
    return text.strip() if (text := _text(value)) else None


def _is_unknown(value: Any) -> bool:
    return isinstance(value, str) and len(value) < 20 and value.strip().lower() in _UNKNOWN


def _flag(value: Any) -> bool | None:
    word = str(value).strip().lower()
    if word in _YES or word in _NO:
        return word in _YES
    if word in _UNKNOWN:
        return None
    raise _expected("true or false", "“是”或“否”（true 或 false）", value)


def is_marked(value: Any) -> bool:
    """Whether a tag such as `retired` is set: to anything but a no or a blank."""
    return str(value).strip().lower() not in UNMARKED


def number(value: Any) -> float | None:
    """A finite number as any locale writes it. `1,234` could be two numbers, and is an error."""
    if _is_unknown(value):
        return None
    text = re.sub(r" (?=\d{3}\b|%)", "", unicodedata.normalize("NFKC", str(value)).strip().replace("−", "-"))
    if re.fullmatch(r"[+-]?\d{1,3}((,\d{3})+\.\d+|(,\d{3}){2,})%?", text):
        text = text.replace(",", "")
    elif re.fullmatch(r"[+-]?(0,\d+|\d+,(\d{1,2}|\d{4,})|\d{1,3}(\.\d{3})+,\d+)%?", text):
        text = text.replace(".", "").replace(",", ".")
    try:
        result = float(text[:-1] + "e-2" if text.endswith("%") else text)
    except ValueError:
        result = math.nan
    if not math.isfinite(result):
        raise _expected("a number such as 0.5", "数字（如 0.5）", value)
    return result


def _confidence(value: Any) -> float | None:
    if isinstance(value, str) and value.strip().lower() in _LEVELS:
        return _LEVELS[value.strip().lower()]
    result = number(value)
    if result is not None and not 0 <= result <= 1:
        raise _expected("a number from 0 to 1", "介于 0 和 1 之间的数", value)
    return result


def _passages(value: Any) -> list[Any]:
    """The items of a list of texts. Text that spells no such list, as `[1]` or `[0, 5]`, is one item."""
    if isinstance(value, str):
        parsed = parse_literal(value)
        if isinstance(parsed, list) and _holds_passages(parsed, value):
            value = parsed
        else:
            return [parsed if isinstance(parsed, dict) and as_document(parsed) else value]
    items = (item if type(item) is str else plain(item) for item in _listed(value))
    return [item for item in items if item is not None]


def _holds_passages(items: list[Any], text: str) -> bool:
    if not items:
        return "[" in text
    kinds = {type(item[0] if isinstance(item, list) and item else item) for item in items}
    return bool(kinds & {str, dict}) and Bare not in kinds


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _contexts(value: Any) -> Fields:
    if isinstance(value, str) and not value.strip():
        return {"contexts": []}
    texts, ids = [], []
    for item in _passages(value):
        if isinstance(item, list) and len(item) == 2 and isinstance(item[1], float):  # (document, score)
            item = plain(item[0])
        document = as_document(item) if isinstance(item, dict) else None
        texts.append(document["text"] if document else as_text(item))
        ids.append(_name(document["id"]) if document else None)
    return {"contexts": texts, "context_ids": ids if ids and all(ids) else None}


def _texts(value: Any) -> list[str] | None:
    """Gold passages or answers. A blank one says nothing, so a cell with only those is unknown."""
    if isinstance(value, str) and not value.strip():
        return None
    texts = _contexts(value)["contexts"]
    return [text for text in texts if text.strip()] or (None if texts else [])


def _phrases(value: Any) -> list[str] | None:
    """What a reply should say. Here `[30, 60]` is two figures, though as a passage it would be one text."""
    parsed = parse_literal(value) if isinstance(value, str) else None
    figures = isinstance(parsed, list) and all(type(item) in (int, float) for item in parsed)
    return _texts(parsed if figures else value)


def _id_items(value: Any) -> list[Any] | dict[Any, Any] | None:
    if not isinstance(value, str):
        return value if isinstance(value, dict) else _listed(value)
    if _is_unknown(value):
        return None
    parsed, text = parse_literal(value), value.strip()
    if parsed is not None and not re.fullmatch(r"\[(?=.*,)(?=.*\w \w)[\w .,-]+\]", text):  # [doc 1, doc 2]
        return parsed
    if re.match(r"""[\[{]\s*['"{]""", text):
        raise _expected("a complete list of ids", "完整的 ID 列表", value)
    if re.fullmatch(r"(\[[^\[\]]+\][\s,，]*)+", text):  # [a, b] and [1][2]
        text = re.sub(r"[\[\]]", ",", text)
    return _ID_SEPARATOR.split(text)


def _id(item: Any) -> str | None:
    if type(item) is str:
        return item.strip()
    item = plain(item)
    if isinstance(item, list) and len(item) == 2:  # (id, score)
        item = item[0]
    found = document_id(item) if isinstance(item, dict) else item
    if isinstance(found, list | dict | bool) or (found is None and item is not None):
        raise _expected("an id", "一个 ID", item)
    return _name(found)


def _ids(value: Any) -> list[str] | None:
    items = _id_items(value)
    if isinstance(items, dict):
        if document_id(items) is None:
            raise _expected("a list of ids, in order", "按顺序排列的 ID 列表", value)
        items = [items]
    return None if items is None else [name for name in map(_id, items) if name]


def _relevant(value: Any) -> Fields:
    """A list of ids, id -> grade, or a list of {id, grade} or (id, grade)."""
    items = _id_items(value)
    if items is None:
        return {}
    if isinstance(items, dict):
        pairs = [(key, grade) for key, grade in items.items() if grade is not None]
    else:
        pairs = [(item, _grade_in(item)) for item in items]
    graded = [(name, grade) for item, grade in pairs if (name := _id(item))]
    grades = None
    if any(grade is not None for _, grade in graded):
        grades = _grades([1 if grade is None else grade for _, grade in graded])
    return {"relevant_ids": [name for name, _ in graded], "relevant_grades": grades}


def _grade_in(item: Any) -> Any:
    if isinstance(item, dict):
        return next((item[key] for key in _GRADE_KEYS if key in item), None)
    return item[1] if isinstance(item, list | tuple) and len(item) == 2 else None


def _grades(value: Any) -> list[float | None] | None:
    items = _id_items(value)
    grades = None if items is None else [number(item) for item in _listed(items)]
    if grades and None in grades:
        raise _expected("a grade for every id", "每个 ID 各有一个等级", value)
    return grades


def _ranks(value: Any) -> list[int | None] | None:
    ranks = parse_literal(value) if isinstance(value, str) else value
    if isinstance(ranks, list) and all(
        rank is None or re.fullmatch(r"[1-9]\d{0,8}", str(rank)) for rank in ranks
    ):
        return [None if rank is None else int(rank) for rank in ranks]
    raise _expected("a list of ranks from 1", "从 1 开始的名次列表", value)


def _answer(value: Any) -> Fields:
    """Text, or a structured answer: an object with `answer` and what the application says about it."""
    parsed = value
    if isinstance(value, str):
        fenced = _FENCE.fullmatch(value)
        text = fenced[1] if fenced else value
        parsed = parse_literal(text) if text.lstrip().startswith("{") else None
    if isinstance(parsed, dict) and "answer" in parsed:
        fields = {"answer": as_text(parsed["answer"])}
        for key in sorted(_STRUCTURED & parsed.keys()):
            fields |= read_cell(key.removesuffix("_used"), parsed[key])
        return fields
    if isinstance(value, list):
        return {"answer": _text(value) or ""}
    if isinstance(parsed, dict) and "content" in parsed and parsed.keys() & {"role", "tool_calls"}:
        value = parsed["content"]  # a chat message
    return {"answer": as_text(value)}


def _history(value: Any) -> list[dict[str, str]] | None:
    if _is_unknown(value):
        return None
    turns = parse_literal(value) if isinstance(value, str) else value
    if not isinstance(turns, list):
        raise _expected("a list of {role, content}", "由 {role, content} 组成的列表", value)
    return [
        {"role": _ROLES.get(role.lower(), role.lower()), "content": as_text(content) or ""}
        for index, turn in enumerate(turns)
        for role, content in _messages(plain(turn), index)
    ]


def _messages(turn: Any, index: int) -> list[tuple[str, Any]]:
    match turn:
        case {"role": str(role), "content": content} | {"type": str(role), "content": content}:
            return [(role, content)]
        case [str(role), content] if role in ("user", "assistant", "system", *_ROLES):
            return [(role, content)]
        case [asked, said] | {"question": asked, "answer": said} | {"user": asked, "assistant": said}:
            return [("user", asked), ("assistant", said)]
        case str():
            return [("assistant" if index % 2 else "user", turn)]
    raise _expected("a message as {role, content}", "形如 {role, content} 的消息", turn)


_SEVERAL: Mapping[str, Callable[[Any], Fields]] = {
    "answer": _answer,
    "contexts": _contexts,
    "relevant_ids": _relevant,
}
_BY_TYPE: Mapping[pl.DataType, Callable[[Any], Any]] = {
    pl.String(): _name,
    pl.Boolean(): _flag,
    pl.Float64(): number,
    pl.List(pl.String): _texts,
    pl.List(pl.UInt32): _ranks,
    pl.List(pl.Float64): _grades,
    TOOL_CALLS: read_calls,
}
_BY_NAME: Mapping[str, Callable[[Any], Any]] = {
    **dict.fromkeys(ID_LISTS, _ids),
    **dict.fromkeys(("goal", "target_error"), _text),
    **dict.fromkeys(("must_mention", "done_when", "refers_to"), _phrases),
    "question": _question,
    "confidence": _confidence,
    "history": _history,
}
_SINGLE = {field: _BY_NAME.get(field) or _BY_TYPE[dtype] for field, dtype in FIELDS.items()}
