"""Runs, their batches and answers, and cached judgments."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "runs",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("project", sa.String, nullable=False),
        sa.Column("name", sa.String),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
        sa.Column("info", sa.Text, nullable=False),
        sa.Column("summary", sa.Text),
        sa.Index("runs_by_time", "project", "created"),
    )
    op.create_table(
        "batches",
        sa.Column("run_id", sa.String, sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("part", sa.String, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("parquet", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "answers",
        sa.Column("run_id", sa.String, sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("fields", sa.Text, nullable=False),
    )
    op.create_table(
        "judgments",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("value", sa.Text, nullable=False),
    )
    op.create_table(
        "holders",
        sa.Column("holder", sa.String, primary_key=True),
        sa.Column("key", sa.String, primary_key=True),
        sa.Index("holders_by_key", "key"),
    )
