"""The fast way through large files: polars parses the blocks that a pattern shows to be regular.

Left to itself, polars turns a value of an unexpected kind into null, or splits a cell at a stray quotation
mark, and names no line. So every other block is parsed line by line, and both ways give the same table.
"""

import json
from collections.abc import Mapping

import polars as pl

from ragcaliper.samples.table import TEXTS

WORTHWHILE_BYTES = 256 << 10
_MAX_COLUMNS = 100

# Half of a surrogate pair does not match.
_STRING = r'"(?:[^"\\]|\\[^u]|\\u(?:[^dD]|[dD][0-7]|[dD][89abAB]..\\u[dD][c-fC-F]))*"'
JSON_TEXTS = rf"\[\s*(?:{_STRING}\s*,?\s*)*\]".replace(r"\s", r"[ \t\r\n]")
_VALUES: Mapping[pl.DataType, str] = {
    pl.String(): _STRING,
    pl.Int64(): "-?[0-9]{1,15}",
    pl.Float64(): r"-?[0-9]{1,15}(?:\.[0-9]+)?(?:[eE]-[0-9]+)?",
    pl.Boolean(): "true|false",
    pl.Null(): "null",
    TEXTS: JSON_TEXTS,
}


def json_lines(block: bytes, schema: pl.Schema) -> pl.DataFrame | None:
    """The block as a frame, if each line is an object with only these keys and these kinds of value."""
    if not 0 < len(schema) <= _MAX_COLUMNS or len(block) < WORTHWHILE_BYTES:
        return None
    members = "|".join(
        rf"(?:{'|'.join(_spellings(name))}) *: *(?:{_VALUES[dtype]}|null)" for name, dtype in schema.items()
    )
    try:
        lines = pl.read_lines(block).to_series()
        if not lines.str.contains(rf"^\{{ *(?:(?:{members}) *,? *)+\}}$").all():
            return None
        return pl.read_ndjson(block, schema=schema)
    except pl.exceptions.PolarsError:
        return None


def _spellings(key: str) -> list[str]:
    return [pl.escape_regex(json.dumps(key, ensure_ascii=escaped)) for escaped in (False, True)]


def delimited(block: bytes, separator: str, width: int) -> pl.DataFrame | None:
    """The block as `width` columns of text, if it is CSV by the book with that many cells in every row."""
    if not 1 < width <= _MAX_COLUMNS or len(block) < WORTHWHILE_BYTES or not separator.isascii():
        return None
    mark = rf"\x{ord(separator):02x}"
    cell = rf'(?:"(?:[^"\r]|\r\n|"")*"|[^"\r\n\x{{feff}}{mark}][^"\r\n{mark}]*|)'
    text = pl.Series([block]).cast(pl.String)
    if not text.str.contains(rf"\A(?:{cell}(?:{mark}{cell}){{{width - 1}}}\r?\n)+\z").item():
        return None
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    return pl.read_csv(block, has_header=False, separator=separator, schema=schema)
