"""A corpus from a folder of documents, or from a table with a row for each passage."""

import os
from pathlib import Path

import polars as pl

from ragcaliper.corpus.documents import is_document, read_documents
from ragcaliper.samples.rankings import unique_ids
from ragcaliper.samples.table import name_key, text_column
from ragcaliper.samples.tables import SUFFIXES, read_table

_ID_NAMES = ("id", "chunk_id", "doc_id", "docno", "pid", "编号")
_TEXT_NAMES = ("text", "content", "contents", "page_content", "passage", "chunk", "正文", "内容", "文本")
_DOCUMENT_NAMES = (
    "document",
    "documentid",
    "docid",
    "doc",
    "title",
    "file",
    "path",
    "url",
    "source",
    "文档",
    "标题",
)


def read_corpus(source: object, encoding: str | None = None) -> pl.DataFrame:
    """`id` and `text`, then the table's other columns. Without an id column, rows are numbered from 1."""
    if holds_documents(source):
        return read_documents(Path(str(source)).expanduser(), encoding)
    table = read_table(source, encoding=encoding, expect=(*_ID_NAMES, *_TEXT_NAMES))
    id_name, text_name = table.find(*_ID_NAMES), table.require(*_TEXT_NAMES)
    numbers = pl.int_range(1, table.frame.height + 1, eager=True).cast(pl.String)
    ids = unique_ids(table, id_name) if id_name else numbers
    texts = table.frame[text_name]
    if texts.dtype != pl.String:
        texts = text_column("text", texts.to_list())
    others = table.frame.drop(id_name or "id", text_name, strict=False)
    return pl.DataFrame([ids.alias("id"), texts.fill_null("").alias("text"), *others])


def holds_documents(source: object) -> bool:
    """Whether the chunks, and so their ids, are ours and not the user's."""
    if not isinstance(source, str | os.PathLike):
        return False
    place = Path(source).expanduser()
    return place.is_dir() or (is_document(place) and place.suffix.lower() not in SUFFIXES)


def documents_of(corpus: pl.DataFrame) -> pl.Series:
    """The document that each chunk belongs to. A chunk that names none stands for itself."""
    columns = {name_key(column.name): column for column in corpus if not column.dtype.is_nested()}
    named = next((columns[name] for name in _DOCUMENT_NAMES if name in columns), corpus["id"])
    return named.cast(pl.String).fill_null(corpus["id"]).alias("document")
