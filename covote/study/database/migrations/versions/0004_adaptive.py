"""Priorities and estimates of accuracy, and why each trial was dealt."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("trials", sa.Column("asked", sa.Text))
    op.create_table(
        "priorities",
        sa.Column("test_run", sa.Boolean, primary_key=True),
        sa.Column("probe", sa.Boolean, primary_key=True),
        sa.Column("item_id", sa.Integer, sa.ForeignKey("items.id"), primary_key=True),
        sa.Column("asked", sa.Text, nullable=False),
        sa.Column("gain", sa.Double, nullable=False),
        sa.Column("decay", sa.Double, nullable=False),
        sa.Column("room", sa.Integer, nullable=False),
    )
    op.create_index("priorities_by_gain", "priorities", ["test_run", "probe", "gain"])
    op.create_table(
        "estimates",
        sa.Column("test_run", sa.Boolean, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("votes", sa.Integer, nullable=False),
        sa.Column("cents", sa.Integer, nullable=False),
        sa.Column("mean", sa.Double, nullable=False),
        sa.Column("low", sa.Double, nullable=False),
        sa.Column("high", sa.Double, nullable=False),
        sa.Column("audited", sa.Integer, nullable=False),
    )
