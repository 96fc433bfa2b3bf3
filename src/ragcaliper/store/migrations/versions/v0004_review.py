"""Review queues, their labels, and checks on the judge."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "review_queues",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("project", sa.String, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.UniqueConstraint("project", "name", name="one_queue_a_name"),
    )
    op.create_table(
        "review_items",
        sa.Column("queue", sa.String, _of_queue(), primary_key=True),
        sa.Column("item", sa.Integer, primary_key=True),
        sa.Column("body", sa.Text, nullable=False),
    )
    op.create_table(
        "review_labels",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("queue", sa.String, _of_queue(), nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.Index("labels_by_queue", "queue"),
    )
    op.create_table(
        "judge_records",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("project", sa.String, nullable=False),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
    )


def _of_queue() -> sa.ForeignKey:
    return sa.ForeignKey("review_queues.id", ondelete="CASCADE")
