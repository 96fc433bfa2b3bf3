"""The tables of actions and of bad cases. Each `body` is JSON."""

from sqlalchemy import Boolean, Column, Integer, String, Table, Text

from ragcaliper.store.schema import metadata

actions = Table(
    "actions",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("project", String, nullable=False),
    Column("body", Text, nullable=False),
)

bad_cases = Table(
    "bad_cases",
    metadata,
    Column("project", String, primary_key=True),
    Column("key", String, primary_key=True),
    Column("overruled", Boolean, nullable=False),
    Column("body", Text, nullable=False),
)
