"""The subjects that false labels saw, the patterns learnt from them, and releases in hindsight.

Older labels are read when alerts are next stored or labelled.
"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    _what_labels_saw()
    _patterns()
    _labels_by_signature()


def _key(name: str, kind: type[sa.Integer] = sa.Integer) -> sa.Column[int]:
    return sa.Column(name, kind(), primary_key=True, autoincrement=False)


def _what_labels_saw() -> None:
    op.create_table(
        "label_subjects",
        _key("group_id", sa.BigInteger),
        _key("action_id"),
        _key("part", sa.SmallInteger),
        _key("value", sa.BigInteger),
        sa.Column("first_ordinal", sa.BigInteger(), nullable=False),
        sa.Column("last_ordinal", sa.BigInteger(), nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "label_contexts",
        _key("group_id", sa.BigInteger),
        _key("action_id"),
        sa.Column("fan_out", sa.SmallInteger(), nullable=False),
        sa.Column("convergence", sa.SmallInteger()),
        sa.Column("in_incident", sa.Boolean(), nullable=False),
        sqlite_with_rowid=False,
    )


def _patterns() -> None:
    op.create_table(
        "patterns",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("family", sa.Text(), nullable=False),
        sa.Column("src_side", sa.SmallInteger(), nullable=False),
        sa.Column("dst_side", sa.SmallInteger(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("definition", sa.Text(), nullable=False),
        sa.Column("covers", sa.Text(), nullable=False),
        sa.Column("false_groups", sa.BigInteger(), nullable=False),
        sa.Column("false_alerts", sa.BigInteger(), nullable=False),
        sa.Column("last_false_time", sa.BigInteger()),
        sa.Column("after_action", sa.Integer(), nullable=False),
        sa.Column("dropped_by", sa.Integer()),
        sa.Column("revision", sa.BigInteger(), nullable=False, index=True),
        sa.UniqueConstraint("family", "src_side", "dst_side", name="patterns_key"),
    )
    op.create_table(
        "pattern_hits",
        _key("pattern_id"),
        _key("sensor_id"),
        sa.Column("hits", sa.BigInteger(), nullable=False),
        sa.Column("last_hit", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "due_releases", _key("alert_id", sa.BigInteger), sa.Column("note", sa.Text(), nullable=False)
    )
    op.add_column(
        "control", sa.Column("pattern_revision", sa.BigInteger(), nullable=False, server_default="0")
    )
    op.add_column("control", sa.Column("home_networks", sa.Text()))
    op.add_column("sensors", sa.Column("home_networks", sa.Text()))
    op.add_column("alert_rows", sa.Column("pattern_id", sa.Integer()))
    op.add_column("alert_rows", sa.Column("veto", sa.SmallInteger()))


def _labels_by_signature() -> None:
    op.add_column("signatures", sa.Column("family", sa.Text()))
    op.execute("""
        UPDATE signatures SET family = CASE
            WHEN sid IS NOT NULL AND signature <> rtrim(signature, '0123456789')
                AND rtrim(signature, '0123456789') LIKE '_% group '
                AND replace(signature, ' group ', '') <> signature
                AND length(rtrim(signature, '0123456789')) <= 157
            THEN rtrim(signature, '0123456789') || '*' ELSE rule END""")
    op.add_column("group_labels", sa.Column("family", sa.Text()))
    op.add_column("group_labels", sa.Column("true_action", sa.Integer()))
    op.add_column("group_labels", sa.Column("false_action", sa.Integer()))
    op.execute("""
        UPDATE group_labels SET
            family = (
                SELECT s.family FROM alert_groups g JOIN signatures s ON s.id = g.signature_id
                WHERE g.id = group_labels.group_id),
            true_action = (
                SELECT max(action_id) FROM label_spans WHERE group_id = group_labels.group_id AND is_true),
            false_action = (
                SELECT max(action_id) FROM label_spans WHERE group_id = group_labels.group_id
                AND NOT is_true)""")
    op.create_index("group_labels_family", "group_labels", ["family", "last_false_time"])
