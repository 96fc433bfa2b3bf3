"""A corpus from a table with a row for each passage."""

import polars as pl

from ragcaliper.samples.rankings import unique_ids
from ragcaliper.samples.table import text_column
from ragcaliper.samples.tables import read_table

_ID_NAMES = ("id", "chunk_id", "doc_id", "docno", "pid", "编号")
_TEXT_NAMES = ("text", "content", "contents", "page_content", "passage", "chunk", "正文", "内容", "文本")


def read_corpus(source: object, encoding: str | None = None) -> pl.DataFrame:
    """`id` and `text`, then the table's other columns. Without an id column, rows are numbered from 1."""
    table = read_table(source, encoding=encoding, expect=(*_ID_NAMES, *_TEXT_NAMES))
    id_name, text_name = table.find(*_ID_NAMES), table.require(*_TEXT_NAMES)
    numbers = pl.int_range(1, table.frame.height + 1, eager=True).cast(pl.String)
    ids = unique_ids(table, id_name) if id_name else numbers
    texts = table.frame[text_name]
    if texts.dtype != pl.String:
        texts = text_column("text", texts.to_list())
    others = table.frame.drop(id_name or "id", text_name, strict=False)
    return pl.DataFrame([ids.alias("id"), texts.fill_null("").alias("text"), *others])
