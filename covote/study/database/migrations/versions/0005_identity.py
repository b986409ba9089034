"""What proves who a participant is, teams and groups, advice, and how each picture was seen."""

import hmac
from unicodedata import normalize

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    for name in ("folded_hash", "entered_as", "listing", "browser"):
        op.add_column("participants", sa.Column(name, sa.Text))
    op.add_column(
        "participants",
        sa.Column("holds_key", sa.Boolean, nullable=False, server_default=sa.false()),
    )
    op.add_column("participants", sa.Column("check_labels", sa.JSON))
    op.create_index("participants_by_folded_hash", "participants", ["folded_hash"])
    op.add_column("trials", sa.Column("seen_before", sa.Text))
    _fold_ids(op.get_bind())
    _add_teams_and_groups()


def _add_teams_and_groups() -> None:
    for column in (
        sa.Column("in_team", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("group_name", sa.Text),
        sa.Column("practised", sa.Integer, nullable=False, server_default="0"),
        sa.Column("catches", sa.JSON),
    ):
        op.add_column("participants", column)
    op.add_column("shares", sa.Column("group_name", sa.Text))
    for name in ("device", "shown_by", "final_label", "final_confidence"):
        op.add_column("trials", sa.Column(name, sa.Text))
    for name in ("size_px", "exposure_frames", "final_ms"):
        op.add_column("trials", sa.Column(name, sa.Integer))
    for name in ("exposure_ms", "frame_ms"):
        op.add_column("trials", sa.Column(name, sa.Double))
    op.create_table(
        "advice",
        sa.Column("advisor", sa.Text, primary_key=True),
        sa.Column("item_id", sa.Integer, sa.ForeignKey("items.id"), primary_key=True),
        sa.Column("label", sa.Text, nullable=False),
        sa.Column("probability", sa.Double, nullable=False),
    )


def _fold_ids(connection: sa.Connection) -> None:
    key = connection.scalar(sa.text("SELECT value FROM facts WHERE name = 'worker_key'"))
    named = sa.text("SELECT id, worker_id FROM participants WHERE worker_id IS NOT NULL")
    for person, worker_id in connection.execute(named).all():
        # Earlier ids hold no space or apostrophe, so this is all of the folding that they need.
        folded = normalize("NFKC", worker_id).casefold()
        connection.execute(
            sa.text("UPDATE participants SET folded_hash = :hash WHERE id = :id"),
            {"hash": hmac.new(key.encode(), folded.encode(), "sha256").hexdigest(), "id": person},
        )
