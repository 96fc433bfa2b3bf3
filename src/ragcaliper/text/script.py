"""Which language a text is in, and one spelling for its variants."""

import re
import unicodedata
from functools import cache
from typing import Any

from ragcaliper.language import Language

HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
"""Chinese characters, for use inside a regular expression's brackets."""

_HAN = re.compile(f"[{HAN}]")
_HAN_RUN = re.compile(f"[{HAN}]+")
_LATIN_WORD = re.compile("[A-Za-z]+")
_LOWER_CASE_WORD = re.compile(r"(?<![\w./-])[a-z]{2,}(?![\w/-])", re.ASCII)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
# A full-width comma stays: between digits, an ASCII one would join two numbers into one.
_FOLDED_APART = {"’": "'", "‘": "'", "，": "，"}


def language_of(text: str) -> Language:
    """Chinese or English, whichever carries the text. Latin names in a Chinese sentence count for little."""
    characters = len(_HAN.findall(text))
    if not characters:
        return "en"
    latin = len(_LOWER_CASE_WORD.findall(text)) + len(_LATIN_WORD.findall(text)) / 2
    return "zh" if characters >= latin else "en"


def width(text: str) -> int:
    """About how long a text is in English letters: a Chinese character says as much as three."""
    return len(text) + 2 * len(_HAN.findall(text))


def fold(text: str) -> str:
    """Lower case, half width, simplified script and no accents. Every character keeps its offset."""
    if text.isascii():
        return text.lower()
    return simplified(_NOT_ASCII.sub(lambda found: _plain(found[0]), text)).lower()


def simplified(text: str) -> str:
    """Traditional characters as simplified ones. Every character keeps its offset."""
    return _HAN_RUN.sub(_simplified_run, text)


def _simplified_run(run: re.Match[str]) -> str:
    converted: str = _converter().convert(run[0])
    return converted if len(converted) == len(run[0]) else run[0]


@cache
def _converter() -> Any:
    import opencc

    return opencc.OpenCC("t2s")


@cache
def _plain(character: str) -> str:
    if character in _FOLDED_APART:
        return _FOLDED_APART[character]
    bare = "".join(c for c in unicodedata.normalize("NFKD", character) if not unicodedata.combining(c))
    return bare if len(bare) == 1 else character
