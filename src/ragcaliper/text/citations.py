"""The marks by which an answer cites its passages."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass

_LABEL = (
    r"(?:ids?|sources?|citations?|cite|refs?|references?|passages?|documents?|docs?|contexts?|chunks?)"
    r"(?:\s*[:#]\s*|\s+)|(?:参考)?(?:来源|文档|资料|引用|段落|片段|文献|参考)\s*:?\s*"
)
_CANDIDATE = re.compile(
    r"```.*?```|`[^`\n]*`"  # Code is matched only to be passed over: `rows[0]` cites nothing.
    r"|\[\[(?P<double>[^\[\]\n]{1,200})\]\]"
    r"|[\[【［〔]\^?(?P<square>[^\[\]【】［］〔〕\n]{1,200})[\]】］〕](?P<link>\([^()\s]*\))?"
    r"|[(（](?P<round>[^()（）\n]{1,200})[)）]"
    r"|##(?P<hashed>\d{1,3})\$\$",
    re.DOTALL,
)
_LABELLED = re.compile(rf"(?:see\s+)?(?:{_LABEL})", re.IGNORECASE)
_SEPARATOR = re.compile(r"\s*(?:[,;、&和]\s*(?:and\s)?|\sand\s)\s*")
_RANGE = re.compile(r"(\d{1,2})\s*[-–~]\s*(\d{1,2})")
_POSITION = re.compile(r"\d{1,3}")
_NAME = re.compile(r"(?=.*\d)[A-Za-z][\w.:#/=-]*|[\w./-]+\.(?:md|pdf|txt|html?|docx?)(?:#\S+)?")


@dataclass(frozen=True, slots=True)
class CitationMark:
    ids: tuple[str, ...]
    """As written, without a label: `[ID:0]` cites "0", `[doc-3]` cites "doc-3", and `[1-3]` three ids."""
    start: int
    end: int


def citation_marks(text: str, known: Collection[str] = ()) -> list[CitationMark]:
    """The citation marks in a text. Ids that are `known` count whatever they look like."""
    found = ((_ids(candidate, known), candidate) for candidate in _CANDIDATE.finditer(text))
    return [CitationMark(ids, *candidate.span()) for ids, candidate in found if ids]


def _ids(candidate: re.Match[str], known: Collection[str]) -> tuple[str, ...]:
    inside = candidate["double"] or candidate["square"] or candidate["round"] or candidate["hashed"] or ""
    if inside in known and not candidate["round"]:
        return (inside,)
    inside = unicodedata.normalize("NFKC", inside).partition("†")[0].strip()
    if candidate["round"] and not _LABELLED.match(inside):
        return ()
    ids: list[str] = []
    for item in _SEPARATOR.split(inside):
        label = None if item in known else _LABELLED.match(item)
        name = item[label.end() :] if label else item
        named = _NAME.fullmatch(name) or (label and ":" in label[0] and re.fullmatch(r"\S+", name))
        if name not in known and (run := _RANGE.fullmatch(name)):
            ids += map(str, range(int(run[1]), int(run[2]) + 1))
        elif name in known or _POSITION.fullmatch(name) or (named and not candidate["link"]):
            ids.append(name)
        else:
            return ()
    return tuple(dict.fromkeys(ids))
