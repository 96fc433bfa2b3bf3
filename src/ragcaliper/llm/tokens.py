"""Token counts without the model's tokenizer, which an endpoint does not reveal."""

import re

_HAN = re.compile(r"[\u3400-\u9fff]")
_PIECE = re.compile(r"[^\W\d\u3400-\u9fff]{1,8}|\d{1,3}|[^\w\s]+")


def estimate_tokens(text: str) -> int:
    """About what today's tokenizers count. Older ones count up to twice as many for Chinese."""
    return len(_PIECE.findall(text)) + round(0.7 * len(_HAN.findall(text)))
