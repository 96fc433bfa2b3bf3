"""The tables of human review and of checks on the judge. Each `body` is JSON."""

from sqlalchemy import Column, ForeignKey, Index, Integer, String, Table, Text, UniqueConstraint

from ragcaliper.store.schema import metadata

review_queues = Table(
    "review_queues",
    metadata,
    Column("id", String, primary_key=True),
    Column("project", String, nullable=False),
    Column("name", String, nullable=False),
    Column("body", Text, nullable=False),
    UniqueConstraint("project", "name", name="one_queue_a_name"),
)

# The texts, apart from their queue so that handing out one item does not load them all.
review_items = Table(
    "review_items",
    metadata,
    Column("queue", String, ForeignKey("review_queues.id", ondelete="CASCADE"), primary_key=True),
    Column("item", Integer, primary_key=True),
    Column("body", Text, nullable=False),
)

# Only ever appended to: a label that is changed keeps its earlier self.
review_labels = Table(
    "review_labels",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("queue", String, ForeignKey("review_queues.id", ondelete="CASCADE"), nullable=False),
    Column("body", Text, nullable=False),
    Index("labels_by_queue", "queue"),
)

judge_records = Table(
    "judge_records",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("project", String, nullable=False),
    Column("kind", String, nullable=False),
    Column("body", Text, nullable=False),
)
