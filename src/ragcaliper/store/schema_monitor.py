"""The tables of live traffic. Times are seconds since 1970, and text in a `body` is JSON."""

import re
from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Double, ForeignKey, Index, Integer, String, Table, Text

from ragcaliper.store.schema import metadata

SORTABLE = ("faithfulness", "groundedness", "answer_relevancy", "refusal_rate")
"""The metrics that every trace gets. Each has a column to filter and sort by."""

_SERIAL = BigInteger().with_variant(Integer, "sqlite")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(text: str) -> str:
    """PostgreSQL takes no NUL, and UTF-8 no lone surrogate."""
    return _UNSTORABLE.sub("\ufffd", text)


def _owner(table: str, name: str) -> Column[Any]:
    return Column(name, _SERIAL, ForeignKey(f"{table}.number", ondelete="CASCADE"), primary_key=True)


# Narrow, so that a million can be filtered quickly. `time` and what follows it are null until it is judged.
traces = Table(
    "traces",
    metadata,
    Column("number", _SERIAL, primary_key=True),
    Column("project", String, nullable=False),
    Column("id", String, nullable=False),
    Column("received", Double, nullable=False),
    Column("time", Double),
    Column("state", String),
    Column("segment", String),
    Column("session", String),
    Column("user", String),
    Column("ruler", String),
    Column("flagged", Boolean),  # false once a person has cleared it
    *(Column(name, Double) for name in SORTABLE),
    Index("traces_by_id", "project", "id", unique=True),
    *(
        Index(f"traces_by_{name}", "project", name, "time")
        for name in ("session", "user", "flagged", "state")
    ),
    Index("traces_by_time", "project", "time", "segment", *SORTABLE),
    Index("traces_by_segment", "project", "segment", "time", *SORTABLE),
    *(Index(f"traces_by_{name}", "project", name, "time", "segment") for name in SORTABLE),
)

trace_bodies = Table(
    "trace_bodies",
    metadata,
    _owner("traces", "trace"),
    Column("question", Text, nullable=False),  # the beginning, for lists and search
    Column("answer", Text, nullable=False),
    Column("tags", Text, nullable=False),
    Column("body", Text, nullable=False),
)

# What matters of each span, for as long as others of its trace may still come.
spans = Table(
    "spans",
    metadata,
    _owner("traces", "trace"),
    Column("id", String, primary_key=True),
    Column("body", Text, nullable=False),
)

trace_queue = Table(
    "trace_queue",
    metadata,
    _owner("traces", "trace"),
    Column("project", String, nullable=False),
    Column("due", Double, nullable=False),
    Column("lease", String),
    Column("attempts", Integer, nullable=False),
    Index("trace_queue_by_due", "project", "due"),
)

# It may arrive before its trace, so it has no foreign key.
feedback = Table(
    "feedback",
    metadata,
    Column("project", String, primary_key=True),
    Column("trace_id", String, primary_key=True),
    Column("user", String, primary_key=True),
    Column("time", Double, nullable=False),
    Column("satisfaction", Double),
    Column("body", Text, nullable=False),
    Index("feedback_by_time", "project", "time", "satisfaction", "trace_id"),
)

# Sums over the `step` seconds from `start`. Step 0 is all time.
tallies = Table(
    "tallies",
    metadata,
    Column("project", String, primary_key=True),
    Column("step", Integer, primary_key=True),
    Column("name", String, primary_key=True),
    Column("start", BigInteger, primary_key=True),
    Column("segment", String, primary_key=True),
    Column("ruler", String, primary_key=True),
    Column("n", BigInteger, nullable=False),
    Column("total", Double, nullable=False),
    Column("squares", Double, nullable=False),
    sqlite_with_rowid=False,
)

# Small facts that processes share: rulers, segments, the key of users' hashes, when each job is due.
monitor_notes = Table(
    "monitor_notes",
    metadata,
    Column("project", String, primary_key=True),
    Column("kind", String, primary_key=True),
    Column("name", String, primary_key=True),
    Column("time", Double, nullable=False),
    Column("body", Text, nullable=False),
)

alerts = Table(
    "alerts",
    metadata,
    Column("number", _SERIAL, primary_key=True),
    Column("project", String, nullable=False),
    Column("open_key", String),  # null once it has recovered, so that a key is open only once
    Column("opened", Double, nullable=False),
    Column("closed", Double),
    Column("announced", Integer, nullable=False),  # how many of its two events have their deliveries
    Column("body", Text, nullable=False),
    Index("alerts_open", "project", "open_key", unique=True),
)

deliveries = Table(
    "deliveries",
    metadata,
    _owner("alerts", "alert"),
    Column("event", String, primary_key=True),
    Column("channel", String, primary_key=True),
    Column("due", Double),  # null once it is sent or given up
    Column("attempts", Integer, nullable=False),
    Column("error", Text),
)
