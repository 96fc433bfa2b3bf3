"""Which chunks a case came from.

The chunks of a folder have ids that no retriever knows. As `relevant_ids` they would score every retrieval 0,
so they go in a tag, and the ranking metrics work from the evidence.
"""

from dataclasses import replace

from ragcaliper.gold.formats import Row
from ragcaliper.samples.cells import read_cell
from ragcaliper.samples.sample import Sample

_TAG = "chunks"


def ids_as_tag(row: Row) -> Row:
    return {_TAG if name == "relevant_ids" else name: value for name, value in row.items()}


def with_chunks(case: Sample) -> Sample:
    """The case with the ids of its chunks as `relevant_ids`, wherever the file keeps them."""
    if case.relevant_ids or not isinstance(tag := case.tags.get(_TAG), str):
        return case
    try:
        return replace(case, relevant_ids=read_cell("retrieved_ids", tag).get("retrieved_ids"))
    except ValueError:  # a column of the user's own, by the same name
        return case
