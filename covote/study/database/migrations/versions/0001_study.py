"""Items, participants, their shares and their trials."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "facts",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("value", sa.Text, nullable=False),
    )
    op.create_table(
        "items",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("image", sa.Text, nullable=False),
        sa.Column("condition", sa.Text, nullable=False),
        sa.Column("file", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
    )
    op.create_table(
        "participants",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("test_run", sa.Boolean, nullable=False),
        sa.Column("worker_id", sa.Text),
        sa.Column("worker_hash", sa.Text, nullable=False, unique=True),
        sa.Column("pseudonym", sa.Text, nullable=False, unique=True),
        sa.Column("token", sa.Text, nullable=False, unique=True),
        sa.Column("completion_code", sa.Text, nullable=False),
        sa.Column("stage", sa.Text, nullable=False),
        sa.Column("share", sa.Integer),
        sa.Column("holds_until", sa.Double, nullable=False),
        sa.Column("check_attempts", sa.Integer, nullable=False),
        sa.Column("answered", sa.Integer, nullable=False),
        sa.Column("closing_answers", sa.JSON),
        sa.Column("excluded_for", sa.Text),
        sa.Column("arrived_at", sa.Double, nullable=False),
        sa.Column("consented_at", sa.Double),
        sa.Column("started_at", sa.Double),
        sa.Column("finished_at", sa.Double),
        sa.Column("withdrawn_at", sa.Double),
        sa.Index("participants_by_share", "test_run", "share"),
        sa.Index("participants_by_stage", "test_run", "stage"),
    )
    op.create_table(
        "shares",
        sa.Column("test_run", sa.Boolean, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("item_ids", sa.JSON, nullable=False),
        sa.Column("holder_id", sa.Integer, sa.ForeignKey("participants.id")),
        sa.Index("shares_by_holder", "holder_id", "test_run", "number"),
    )
    op.create_table(
        "trials",
        sa.Column("participant_id", sa.Integer, sa.ForeignKey("participants.id"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("item_id", sa.Integer, sa.ForeignKey("items.id"), nullable=False),
        sa.Column("label", sa.Text),
        sa.Column("confidence", sa.Text),
        sa.Column("choice_ms", sa.Integer),
        sa.Column("rating_ms", sa.Integer),
        sa.Column("away_ms", sa.Integer),
        sa.Column("answered_at", sa.Double),
        sqlite_with_rowid=False,
    )
    op.create_table("barred", sa.Column("worker_hash", sa.Text, primary_key=True))
