"""Text to token ids, with the place of each token in the text."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import tokenizers

_LOOKAHEAD = 8
"""How many characters the model's normaliser may have dropped between two tokens."""


@dataclass(frozen=True, slots=True)
class Tokens:
    ids: list[int]
    offsets: list[tuple[int, int]]
    """Code points in the text, without white space. A token that is only a space has no width."""


class Tokenizer:
    """Never truncates or pads, and never reads a user's "[SEP]" as a control token."""

    def __init__(self, path: Path) -> None:
        self._inner, added = _load(path)
        self.start, self.end = self._inner.encode("").ids
        special = {id: token for id, token in added.items() if token.special}
        self._special = frozenset(special)
        self._unknown = next(id for id, token in special.items() if "unk" in token.content.lower())

    def ids(self, text: str) -> list[int]:
        return self._harmless(self._encode(text))

    def tokenize(self, text: str) -> Tokens:
        ids = self._encode(text)
        pieces = [None if id == self._unknown else self._inner.id_to_token(id) for id in ids]
        return Tokens(self._harmless(ids), _align(_valid(text), pieces))

    def _encode(self, text: str) -> list[int]:
        return list(self._inner.encode(_valid(text), add_special_tokens=False).ids)

    def _harmless(self, ids: list[int]) -> list[int]:
        return [self._unknown if id in self._special else id for id in ids]


def _valid(text: str) -> str:
    """JSON can carry half of a surrogate pair, which the tokenizer refuses."""
    return text.encode(errors="replace").decode()


def _load(path: Path) -> tuple[Any, dict[int, Any]]:
    """The tokenizer, and its added tokens by id."""
    tokenizer: Any = tokenizers.Tokenizer.from_file(str(path))
    if not hasattr(tokenizer, "compile"):  # before 1.0, which is what transformers installs
        tokenizer.no_truncation()
        tokenizer.no_padding()
        return tokenizer, tokenizer.get_added_tokens_decoder()
    tokenizer.truncation = tokenizer.padding = None
    compiled = tokenizer.compile()
    return compiled, compiled.added_tokens


@lru_cache(maxsize=1 << 16)
def _skeleton(text: str) -> str:
    """What is left of a text under any of the normalisers: no case, width, accents or spaces."""
    plain = unicodedata.normalize("NFKD", text).casefold().replace("▁", "")
    return "".join(c for c in plain if not c.isspace() and not unicodedata.combining(c))


def _align(text: str, pieces: Sequence[str | None]) -> list[tuple[int, int]]:
    """Find each piece in the text, since tokenizers 1.0 gives no offsets. None is an unknown piece."""
    parts = [_skeleton(character) for character in text]
    skeleton = "".join(parts)
    origin = [index for index, part in enumerate(parts) for _ in part] + [len(text)]
    offsets: list[tuple[int, int]] = []
    cursor, unknown = 0, None
    for piece in pieces:
        wanted = _skeleton(piece or "")
        limit = cursor + len(wanted) + _LOOKAHEAD if unknown is None else len(skeleton)
        start = skeleton.find(wanted, cursor, limit) if wanted else -1
        if start < 0:
            unknown = len(offsets) if piece is None else unknown
            offsets.append((origin[cursor], min(origin[cursor] + (piece is None), len(text))))
            continue
        if unknown is not None and start > cursor:
            offsets[unknown] = (origin[cursor], origin[start - 1] + 1)
        cursor, unknown = start + len(wanted), None
        offsets.append((origin[start], origin[cursor - 1] + 1))
    return offsets
