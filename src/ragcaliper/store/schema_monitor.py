"""The tables of live traffic. Times are seconds since 1970."""

import re

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, String, Table, Text

from ragcaliper.store.schema import body, key, metadata, required

SORTABLE = ("faithfulness", "groundedness", "answer_relevancy", "refusal_rate")
"""The metrics that every trace gets. Each has a column to filter and sort by."""

_SERIAL = BigInteger().with_variant(Integer, "sqlite")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(text: str) -> str:
    """PostgreSQL takes no NUL, and UTF-8 no lone surrogate."""
    return _UNSTORABLE.sub("\ufffd", text)


# Narrow, so that a million can be filtered quickly. `time` and what follows it are null until it is judged.
traces = Table(
    "traces",
    metadata,
    key("number", _SERIAL),
    required("project"),
    required("id"),
    required("received", Double),
    Column("time", Double),
    Column("state", String),
    Column("segment", String),
    Column("session", String),
    Column("user", String),
    Column("ruler", String),
    Column("flagged", Boolean),  # false once a person has cleared it
    *(Column(name, Double) for name in SORTABLE),
    Index("traces_by_id", "project", "id", unique=True),
    *(Index(f"traces_by_{by}", "project", by, "time") for by in ("session", "user", "flagged", "state")),
    Index("traces_by_time", "project", "time", "segment", *SORTABLE),
    Index("traces_by_segment", "project", "segment", "time", *SORTABLE),
    *(Index(f"traces_by_{name}", "project", name, "time", "segment") for name in SORTABLE),
)

trace_bodies = Table(
    "trace_bodies",
    metadata,
    key("trace", _SERIAL, of="traces.number"),
    required("question", Text),  # the beginning, for lists and search
    required("answer", Text),
    required("tags", Text),
    body(),
)

# What matters of each span, for as long as others of its trace may still come.
spans = Table("spans", metadata, key("trace", _SERIAL, of="traces.number"), key("id"), body())

trace_queue = Table(
    "trace_queue",
    metadata,
    key("trace", _SERIAL, of="traces.number"),
    required("project"),
    required("due", Double),
    Column("lease", String),
    required("attempts", Integer),
    Index("trace_queue_by_due", "project", "due"),
)

# It may arrive before its trace, so it has no foreign key.
feedback = Table(
    "feedback",
    metadata,
    key("project"),
    key("trace_id"),
    key("user"),
    required("time", Double),
    Column("satisfaction", Double),
    body(),
    Index("feedback_by_time", "project", "time", "satisfaction", "trace_id"),
)

# Sums over the `step` seconds from `start`. Step 0 is all time.
tallies = Table(
    "tallies",
    metadata,
    key("project"),
    key("step", Integer),
    key("name"),
    key("start", BigInteger),
    key("segment"),
    key("ruler"),
    required("n", BigInteger),
    required("total", Double),
    required("squares", Double),
    sqlite_with_rowid=False,
)

# Small facts that processes share: rulers, segments, the key of users' hashes, when each job is due.
monitor_notes = Table(
    "monitor_notes",
    metadata,
    key("project"),
    key("kind"),
    key("name"),
    required("time", Double),
    body(),
)

alerts = Table(
    "alerts",
    metadata,
    key("number", _SERIAL),
    required("project"),
    Column("open_key", String),  # null once it has recovered, so that a key is open only once
    required("opened", Double),
    Column("closed", Double),
    required("announced", Integer),  # how many of its two events have their deliveries
    body(),
    Index("alerts_open", "project", "open_key", unique=True),
)

deliveries = Table(
    "deliveries",
    metadata,
    key("alert", _SERIAL, of="alerts.number"),
    key("event"),
    key("channel"),
    Column("due", Double),  # null once it is sent or given up
    required("attempts", Integer),
    Column("error", Text),
)
