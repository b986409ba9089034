"""What proves who a participant is, their check so far, and which pictures they had met before."""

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
