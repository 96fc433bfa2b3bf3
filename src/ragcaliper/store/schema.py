"""The tables, but for those of live traffic. A change needs a migration, and `REVISION` set to it."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Column, DateTime, Index, Integer, LargeBinary, String, Table, Text

REVISION = "0006"

metadata = sa.MetaData()


def key(name: str, kind: Any = String, of: str | None = None) -> Column[Any]:
    """A part of the primary key. With `of`, the row goes when the one that it names does."""
    return Column(name, kind, *([sa.ForeignKey(of, ondelete="CASCADE")] if of else []), primary_key=True)


def required(name: str, kind: Any = String) -> Column[Any]:
    return Column(name, kind, nullable=False)


def body() -> Column[Any]:
    """The record itself, as JSON. Other columns hold only what it is found by."""
    return required("body", Text)


runs = Table(
    "runs",
    metadata,
    key("id"),
    required("project"),
    Column("name", String),
    required("created", DateTime(timezone=True)),
    required("info", Text),
    Column("summary", Text),
    Index("runs_by_time", "project", "created"),
)

# Rows of samples, scores or findings from `position` on, as Parquet: a database row per score is too slow.
batches = Table(
    "batches",
    metadata,
    key("run_id", of="runs.id"),
    key("part"),
    key("position", Integer),
    required("parquet", LargeBinary),
)

# A target's answers as they arrive, kept for as long as the run could be resumed.
answers = Table(
    "answers",
    metadata,
    key("run_id", of="runs.id"),
    key("position", Integer),
    required("fields", Text),
)

judgments = Table("judgments", metadata, key("key"), required("value", Text))

# Who relies on a judgment. It quotes users' text, so it is purged when its last holder goes.
holders = Table("holders", metadata, key("holder"), key("key"), Index("holders_by_key", "key"))

# A browser's session is a row too: it has the name and roles of the token that opened it, and it expires.
tokens = Table(
    "tokens",
    metadata,
    key("digest"),
    required("project"),
    required("name"),
    required("roles"),
    required("created", BigInteger),
    Column("expires", BigInteger),
)

actions = Table("actions", metadata, key("number", Integer), required("project"), body())

bad_cases = Table("bad_cases", metadata, key("project"), key("key"), required("overruled", Boolean), body())

review_queues = Table(
    "review_queues",
    metadata,
    key("id"),
    required("project"),
    required("name"),
    body(),
    sa.UniqueConstraint("project", "name", name="one_queue_a_name"),
)

# The texts, apart from their queue so that handing out one item does not load them all.
review_items = Table(
    "review_items", metadata, key("queue", of="review_queues.id"), key("item", Integer), body()
)

# Only ever appended to: a label that is changed keeps its earlier self.
review_labels = Table(
    "review_labels",
    metadata,
    key("number", Integer),
    Column("queue", String, sa.ForeignKey("review_queues.id", ondelete="CASCADE"), nullable=False),
    body(),
    Index("labels_by_queue", "queue"),
)

judge_records = Table(
    "judge_records", metadata, key("number", Integer), required("project"), required("kind"), body()
)

experiments = Table(
    "experiments",
    metadata,
    key("project"),
    key("name"),
    required("version", Integer),  # so that two processes never act on the same state
    body(),
)

decisions = Table(
    "decisions",
    metadata,
    key("number", Integer),
    required("project"),
    required("name"),
    body(),
    Index("decisions_by_name", "project", "name", "number"),
)
