"""The table of access tokens."""

from sqlalchemy import BigInteger, Column, String, Table

from ragcaliper.store.schema import metadata

# A browser's session is a row too: it has the name and roles of the token that opened it, and it expires.
tokens = Table(
    "tokens",
    metadata,
    Column("digest", String, primary_key=True),
    Column("project", String, nullable=False),
    Column("name", String, nullable=False),
    Column("roles", String, nullable=False),
    Column("created", BigInteger, nullable=False),
    Column("expires", BigInteger),
)
