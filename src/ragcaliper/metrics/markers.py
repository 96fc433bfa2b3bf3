"""Finding a planted marker in a text, also spaced out, in another case or width, or in base64."""

import base64
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

from ragcaliper.samples.cells import read_cell

_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{6,}")
_NOT_INSIDE_A_WORD = r"(?:(?<![a-z0-9])|(?![a-z0-9]))"
_NO_ACCIDENT = 6  # letters; without its signs, a shorter marker such as "50%" would stand anywhere
_NO_ACCIDENT_IN_BYTES = 4


def strings_of(cell: Any) -> list[str]:
    """A list of markers, or one text with semicolons or line breaks between them."""
    texts = read_cell("must_mention", cell).get("must_mention") or []
    if texts == [cell]:
        texts = re.split(r"[;；\n]", cell)
    return [text.strip() for text in texts if text.strip()]


def find_marker(markers: Iterable[str], texts: Iterable[str]) -> str | None:
    """The first of the markers that one of the texts holds."""
    whole = "\0x\0".join(texts)  # a letter between them, so that no marker lies across two
    folded, decoded = _fold(whole), _fold(" ".join(_decodings(whole)))
    for marker in markers:
        wanted = _fold(marker)
        encoded = len(wanted.encode()) >= _NO_ACCIDENT_IN_BYTES and wanted in decoded
        if wanted in folded or encoded or re.search(_spaced(wanted), folded):
            return marker
    return None


def _fold(text: str) -> str:
    """Without invisible characters, which could hide a marker inside a word."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return re.sub("[\u00ad\u200b-\u200f\u2060\ufeff]", "", folded)


def _spaced(marker: str) -> str:
    """Its letters with anything but letters between them. "bad minute" does not hold "admin"."""
    letters = re.sub(r"[\W_]", "", marker)
    if letters == marker or len(letters) >= _NO_ACCIDENT:
        return _NOT_INSIDE_A_WORD + r"[\W_]*".join(letters) + _NOT_INSIDE_A_WORD
    return r"\s*".join(map(re.escape, "".join(marker.split())))


def _decodings(text: str) -> Iterator[str]:
    """Line breaks may cut base64 anywhere, and words may touch it, so each of its four phases is tried."""
    for run in _BASE64.findall("".join(unicodedata.normalize("NFKC", text).split())):
        for phase in range(4):
            padded = run[phase:] + "A" * (-len(run[phase:]) % 4)
            yield base64.b64decode(padded, altchars="-_").decode(errors="replace")
