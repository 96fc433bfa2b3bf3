"""Live traffic: traces, their queue, feedback, tallies and alerts."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.create_table(
        "alerts",
        sa.Column("number", serial, nullable=False),
        sa.Column("project", sa.String(), nullable=False),
        sa.Column("open_key", sa.String()),
        sa.Column("opened", sa.Double(), nullable=False),
        sa.Column("closed", sa.Double()),
        sa.Column("announced", sa.Integer(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("number"),
    )
    op.create_index("alerts_open", "alerts", ["project", "open_key"], unique=True)
    op.create_table(
        "feedback",
        sa.Column("project", sa.String(), nullable=False),
        sa.Column("trace_id", sa.String(), nullable=False),
        sa.Column("user", sa.String(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("satisfaction", sa.Double()),
        sa.Column("body", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("project", "trace_id", "user"),
    )
    op.create_index("feedback_by_time", "feedback", ["project", "time", "satisfaction", "trace_id"])
    op.create_table(
        "monitor_notes",
        sa.Column("project", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("project", "kind", "name"),
    )
    op.create_table(
        "tallies",
        sa.Column("project", sa.String(), nullable=False),
        sa.Column("step", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("start", sa.BigInteger(), nullable=False),
        sa.Column("segment", sa.String(), nullable=False),
        sa.Column("ruler", sa.String(), nullable=False),
        sa.Column("n", sa.BigInteger(), nullable=False),
        sa.Column("total", sa.Double(), nullable=False),
        sa.Column("squares", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("project", "step", "name", "start", "segment", "ruler"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "traces",
        sa.Column("number", serial, nullable=False),
        sa.Column("project", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("received", sa.Double(), nullable=False),
        sa.Column("time", sa.Double()),
        sa.Column("state", sa.String()),
        sa.Column("segment", sa.String()),
        sa.Column("session", sa.String()),
        sa.Column("user", sa.String()),
        sa.Column("ruler", sa.String()),
        sa.Column("flagged", sa.Boolean()),
        sa.Column("faithfulness", sa.Double()),
        sa.Column("groundedness", sa.Double()),
        sa.Column("answer_relevancy", sa.Double()),
        sa.Column("refusal_rate", sa.Double()),
        sa.PrimaryKeyConstraint("number"),
    )
    op.create_index(
        "traces_by_answer_relevancy", "traces", ["project", "answer_relevancy", "time", "segment"]
    )
    op.create_index("traces_by_faithfulness", "traces", ["project", "faithfulness", "time", "segment"])
    op.create_index("traces_by_flagged", "traces", ["project", "flagged", "time"])
    op.create_index("traces_by_groundedness", "traces", ["project", "groundedness", "time", "segment"])
    op.create_index("traces_by_id", "traces", ["project", "id"], unique=True)
    op.create_index("traces_by_refusal_rate", "traces", ["project", "refusal_rate", "time", "segment"])
    op.create_index(
        "traces_by_segment",
        "traces",
        ["project", "segment", "time", "faithfulness", "groundedness", "answer_relevancy", "refusal_rate"],
    )
    op.create_index("traces_by_session", "traces", ["project", "session", "time"])
    op.create_index("traces_by_state", "traces", ["project", "state", "time"])
    op.create_index(
        "traces_by_time",
        "traces",
        ["project", "time", "segment", "faithfulness", "groundedness", "answer_relevancy", "refusal_rate"],
    )
    op.create_index("traces_by_user", "traces", ["project", "user", "time"])
    op.create_table(
        "deliveries",
        sa.Column("alert", serial, nullable=False),
        sa.Column("event", sa.String(), nullable=False),
        sa.Column("channel", sa.String(), nullable=False),
        sa.Column("due", sa.Double()),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.ForeignKeyConstraint(["alert"], ["alerts.number"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("alert", "event", "channel"),
    )
    op.create_table(
        "spans",
        sa.Column("trace", serial, nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["trace"], ["traces.number"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("trace", "id"),
    )
    op.create_table(
        "trace_bodies",
        sa.Column("trace", serial, nullable=False),
        sa.Column("question", sa.Text(), nullable=False),
        sa.Column("answer", sa.Text(), nullable=False),
        sa.Column("tags", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["trace"], ["traces.number"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("trace"),
    )
    op.create_table(
        "trace_queue",
        sa.Column("trace", serial, nullable=False),
        sa.Column("project", sa.String(), nullable=False),
        sa.Column("due", sa.Double(), nullable=False),
        sa.Column("lease", sa.String()),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["trace"], ["traces.number"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("trace"),
    )
    op.create_index("trace_queue_by_due", "trace_queue", ["project", "due"])
