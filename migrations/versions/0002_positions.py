"""Merged sources, gaps, and what lets old generations be found quickly and expire."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("sources", sa.Column("merged_into", sa.Integer(), nullable=True))
    op.add_column("sources", sa.Column("live_left", sa.Boolean(), nullable=True))
    op.add_column("sources", sa.Column("duplicate_time", sa.BigInteger(), nullable=True))
    op.add_column("sources", sa.Column("duplicate_alert_id", sa.BigInteger(), nullable=True))
    op.add_column("generations", sa.Column("opening", sa.LargeBinary(), nullable=True))
    op.add_column("generations", sa.Column("seen_at", sa.BigInteger(), nullable=True))
    op.execute(
        "UPDATE generations SET opening = (SELECT substr(marks, 1, 24) FROM generation_segments"
        " WHERE generation_id = generations.id AND start = 0)"
    )
    op.create_index("generations_opening", "generations", ["head", "opening"])
    op.create_index("generations_ordinal", "generations", ["head", "ordinal"])
    op.create_index("generations_seen", "generations", ["seen_at"])
    op.create_table(
        "source_gaps",
        sa.Column("source_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("generation_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("read_at", sa.BigInteger(), nullable=False),
        sa.Column("reported_at", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("source_id", "generation_id"),
    )
