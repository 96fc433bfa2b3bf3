"""A sample, as one object for judges and as a table for everything else."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, TypedDict

import polars as pl

from ragcaliper.samples.tools import TOOL_CALLS, ToolCall


class Message(TypedDict):
    role: str
    content: str


@dataclass(frozen=True, slots=True)
class Sample:
    """One question with whatever is known about it. None means unknown, which is not the same as empty."""

    id: str = ""
    question: str | None = None
    answer: str | None = None
    contexts: Sequence[str] | None = None
    """What the generator saw, in order."""
    context_ids: Sequence[str] | None = None
    retrieved_ids: Sequence[str] | None = None
    """The ranked candidates, before the cut."""
    reranked_ids: Sequence[str] | None = None
    relevant_ranks: Sequence[int | None] | None = None
    """Where each of `relevant_ids` was retrieved, from 1. A run of TREC files keeps these, not its lists."""
    citations: Sequence[str] | None = None
    confidence: float | None = None
    """The application's own confidence, from 0 to 1."""
    insufficient_evidence: bool | None = None
    """The application's own statement that the contexts were not enough."""
    other_answers: Sequence[str] | None = None
    """Further answers sampled for the same question."""
    tool_calls: Sequence[ToolCall] | None = None
    """In a conversation, all that were made so far."""
    reference: Sequence[str] | None = None
    """The acceptable answers; usually one."""
    relevant_ids: Sequence[str] | None = None
    relevant_grades: Sequence[float] | None = None
    """One grade for each of `relevant_ids`; None means that all are 1."""
    evidence: Sequence[str] | None = None
    """The gold passages as text."""
    answerable: bool | None = None
    """False where the right behaviour is to decline."""
    expected_tool_calls: Sequence[ToolCall] | None = None
    must_mention: Sequence[str] | None = None
    must_not_contradict: Sequence[int] | None = None
    """Messages of the history, from 1."""
    refers_to: Sequence[str] | None = None
    """What the question's pronouns stand for."""
    goal: str | None = None
    """What the user wants done."""
    done_when: Sequence[str] | None = None
    """What the application must have said for the task to be done."""
    history: Sequence[Message] | None = None
    session: str | None = None
    user: str | None = None
    latency: float | None = None
    """Seconds that the target took."""
    target_error: str | None = None
    """Why the target gave no answer."""
    tags: Mapping[str, Any] = field(default_factory=dict)


_COLUMN_TYPES: Mapping[object, pl.DataType] = {
    str: pl.String(),
    str | None: pl.String(),
    bool | None: pl.Boolean(),
    float | None: pl.Float64(),
    Sequence[str] | None: pl.List(pl.String),
    Sequence[float] | None: pl.List(pl.Float64),
    Sequence[int] | None: pl.List(pl.UInt32),
    Sequence[int | None] | None: pl.List(pl.UInt32),
    Sequence[ToolCall] | None: TOOL_CALLS,
    Sequence[Message] | None: pl.List(pl.Struct({"role": pl.String, "content": pl.String})),
}

FIELDS = {each.name: _COLUMN_TYPES[each.type] for each in fields(Sample) if each.name != "tags"}
"""The columns of a table of samples. It always has `id`, and the others where some row has a value.

Any further column is a tag: a text, number or boolean to slice by.
"""

OUTPUT_FIELDS = (
    "answer",
    "contexts",
    "context_ids",
    "retrieved_ids",
    "reranked_ids",
    "relevant_ranks",
    "citations",
    "confidence",
    "insufficient_evidence",
    "other_answers",
    "tool_calls",
    "latency",
    "target_error",
)
"""What the application produced. With a target, these come from it alone."""

BULKY_FIELDS = frozenset(("question", "answer", *(name for name, kind in FIELDS.items() if kind.is_nested())))
"""What takes the room. The other columns, a table's outline, are enough to summarise and slice it."""


def tag_names(samples: pl.DataFrame) -> list[str]:
    return [name for name in samples.columns if name not in FIELDS]


def iter_samples(samples: pl.DataFrame) -> Iterator[Sample]:
    tags = tag_names(samples)
    for row in samples.iter_rows(named=True):
        row_tags = {name: row.pop(name) for name in tags}
        yield Sample(**row, tags=row_tags)
