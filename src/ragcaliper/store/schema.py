"""The tables. A change here needs a migration, and `REVISION` set to it."""

from sqlalchemy import (
    Column,
    DateTime,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
)

REVISION = "0006"

metadata = MetaData()


def run_key() -> Column[str]:
    return Column("run_id", String, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True)


runs = Table(
    "runs",
    metadata,
    Column("id", String, primary_key=True),
    Column("project", String, nullable=False),
    Column("name", String),
    Column("created", DateTime(timezone=True), nullable=False),
    Column("info", Text, nullable=False),
    Column("summary", Text),
    Index("runs_by_time", "project", "created"),
)

# Rows of samples, scores or findings from `position` on, as Parquet: a database row per score is too slow.
batches = Table(
    "batches",
    metadata,
    run_key(),
    Column("part", String, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("parquet", LargeBinary, nullable=False),
)

# A target's answers as they arrive, kept for as long as the run could be resumed.
answers = Table(
    "answers",
    metadata,
    run_key(),
    Column("position", Integer, primary_key=True),
    Column("fields", Text, nullable=False),
)

judgments = Table(
    "judgments",
    metadata,
    Column("key", String, primary_key=True),
    Column("value", Text, nullable=False),
)

# Who relies on a judgment. It quotes users' text, so it is purged when its last holder goes.
holders = Table(
    "holders",
    metadata,
    Column("holder", String, primary_key=True),
    Column("key", String, primary_key=True),
    Index("holders_by_key", "key"),
)
