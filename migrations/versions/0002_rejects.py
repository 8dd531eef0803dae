"""Packs of unreadable records, and the mark on forwarded ones."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("rejects", sa.Column("packed_count", sa.Integer(), nullable=True))
    op.add_column("control", sa.Column("forwarding_mark", sa.Text(), nullable=True))
