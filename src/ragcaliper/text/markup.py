"""Markdown and other marks that are no part of what a text says."""

import re

from ragcaliper.text.citations import citation_marks
from ragcaliper.text.splitting import Piece

BLANK = "\x00"
"""Stands where a mark stood, so that every other character keeps its offset."""

_MARKS = re.compile(
    r"\A\s*<think>.*?</think>|^[ \t]*```[\w+-]*[ \t]*$|\*{2,3}|`+|(?<![\w*])\*(?=\w)|(?<=[^\s*\d])\*(?![\w*])"
    r"|</?(?:b|i|u|p|em|strong|br|li|ul|ol|sup|span|div)\s?/?>|!?\[(?=[^\[\]\n]{1,200}\]\()|\]\([^()\s]*\)"
    r"| ?\((?:[a-z]+ ){1,6}[Pp]assages?[\d ,and]*\)",
    re.DOTALL | re.MULTILINE,
)
_BULLET = re.compile(
    r"(?:>\s*)*(?:[-*+]\s+(?:\[[ x]\]\s+)?|[•·●▪◦①-⑳]\s*|\x00*\d{1,2}(?:[.)](?!\d)"
    r"|[、）])\s*(?=\S)|[a-z][.)]\s+"
    r"|[(（][\d一二三四五六七八九十]{1,2}[)）]\s*|[一二三四五六七八九十]、"
    r"|\x00*(?:step \d+|第.步|步骤.)[:.：，]\s*)|>\s*",
    re.IGNORECASE,
)
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[\s|:-]+")


def unmarked(text: str) -> str:
    """The text with its emphasis, link addresses, citation marks and opening `<think>` block blanked."""
    characters = list(text)
    spans = [(mark.start, mark.end) for mark in citation_marks(text)]
    for start, end in spans + [found.span() for found in _MARKS.finditer(text)]:
        characters[start:end] = BLANK * (end - start)
    return "".join(characters)


def bullet_length(line: Piece) -> int:
    """How many characters at the start of a line only mark it as an item or a quotation."""
    bullet = _BULLET.match(line.text)
    return bullet.end() if bullet else 0


def is_table_rule(line: Piece) -> bool:
    return bool(_TABLE_RULE.fullmatch(line.text))


def cells(line: Piece) -> list[Piece]:
    """The cells of a row of a Markdown table; none for any other line."""
    if not (line.text.startswith("|") and line.text.endswith("|")):
        return []
    return [line.part(*cell.span()) for cell in re.finditer(r"(?<=\|)[^|]*(?=\|)", line.text)]
