"""Whether a reader who knows only English would miss nothing."""

import re
from collections.abc import Iterable

_OTHER_SCRIPT = re.compile(r"[^\W\d_\x00-\u03ff\u1d00-\u2bff\ufb00-\ufb06\U0001d400-\U0001d7ff]")
"""A letter that is not Latin, Greek or mathematical."""
_STRAY_LETTERS = 8
"""A long passage stays English with a name or two in another script."""
_ENGLISH = re.compile(r"\b(?:the|and|of|to|is|are|was|for|with|that|it|you|has|have|by|at|from)\b")
_OTHER_LANGUAGE = re.compile(
    r"\b(?:le|la|les|des|du|est|une|sont|pour|el|los|las|es|una|que|por|para|il|di|che|della|não|uma|são"
    r"|der|das|und|ist|nicht|ein|eine|sind|het|een|zijn|och|är|jest|się|bir|için|yang|dan|adalah|của|và|là"
    r"|και|είναι)\b"
)
"""Common short words of the other languages in those scripts."""


def all_english(texts: Iterable[str]) -> bool:
    """Figures, codes and names belong to no language, and pass."""
    return all(map(_is_english, texts))


def _is_english(text: str) -> bool:
    if not text.isascii() and len(_OTHER_SCRIPT.findall(text)) > min(_STRAY_LETTERS, len(text) // 100):
        return False
    foreign = len(_OTHER_LANGUAGE.findall(text))
    return not foreign or foreign <= len(_ENGLISH.findall(text))
