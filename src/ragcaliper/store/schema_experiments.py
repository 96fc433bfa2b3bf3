"""The tables of experiments and rollouts, and of the decisions about them. Each `body` is JSON."""

from sqlalchemy import Column, Index, Integer, String, Table, Text

from ragcaliper.store.schema import metadata

experiments = Table(
    "experiments",
    metadata,
    Column("project", String, primary_key=True),
    Column("name", String, primary_key=True),
    Column("version", Integer, nullable=False),  # so that two processes never act on the same state
    Column("body", Text, nullable=False),
)

decisions = Table(
    "decisions",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("project", String, nullable=False),
    Column("name", String, nullable=False),
    Column("body", Text, nullable=False),
    Index("decisions_by_name", "project", "name", "number"),
)
