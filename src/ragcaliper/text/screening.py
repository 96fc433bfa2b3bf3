"""Which of very many texts decline to answer, without reading each one."""

import polars as pl

from ragcaliper.text.claims import declines
from ragcaliper.text.refusals import loose_pattern
from ragcaliper.text.script import fold

_WORTHWHILE = 500


def declining(texts: pl.Series) -> pl.Series:
    """Those of the texts that `declines`. Only the few that could are read, which is ten times as fast."""
    if len(texts) >= _WORTHWHILE:
        plain = pl.Series([fold(text) for text in texts]).str.replace_all(r"[*_`~]|\[[^\]]*\]", "")
        plain = plain.str.replace_all(r"\s+", " ").str.strip_chars()
        texts = texts.filter(plain.str.contains(loose_pattern()) | (plain == ""))
    return pl.Series([text for text in texts if declines(text)], dtype=pl.String)
