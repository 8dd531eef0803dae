"""What each decision saw, what retention removed, why a label did not hold, and gaps in logs."""

import json
import math
from typing import Any

import sqlalchemy as sa
from alembic import op

from alertsieve import jsonb

revision = "0002"
down_revision = "0001"

_STANDS = "NOT EXISTS (SELECT 1 FROM actions u WHERE u.undoes = e.action_id)"
_TOO_MANY_BRACKETS = f"length(extra) - length(replace(replace(extra, '[', ''), '{{', '')) > {jsonb.DEEPEST}"
_SQLITE_GLOBS = (
    r"*\u0000*",
    r"*\u[dD][89a-fA-F]*",
    "*[0-9][eE][0-9][0-9][0-9]*",
    "*[0-9][eE][+-][0-9][0-9][0-9]*",
    f"*{'[0-9]' * 100}*",
)
# By dialect, a condition that holds for every `extra` that `jsonb.cleaned` changes.
_SUSPECT_JSON = {
    "postgresql": f"(extra ~ $re${jsonb.SUSPECT}$re$ OR {_TOO_MANY_BRACKETS})",
    "sqlite": "({} OR {})".format(
        " OR ".join(f"extra GLOB '{glob}'" for glob in _SQLITE_GLOBS), _TOO_MANY_BRACKETS
    ),
}


def upgrade() -> None:
    _add_columns()
    _extend_positions()
    _record_removals()
    _reopen_releases()
    _limit_usual_rates()
    _drop_confidence_bounds()
    _clean_json()


def _count(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.BigInteger(), nullable=False, server_default="0")


def _add_columns() -> None:
    added: dict[str, list[sa.Column[Any]]] = {
        "actions": [sa.Column("seen", sa.Integer())],
        "alert_groups": [
            sa.Column("open_lapse", sa.SmallInteger()),
            _count("open_released"),
            _count("removed_count"),
        ],
        "alert_rows": [
            sa.Column("lapse", sa.SmallInteger()),
            sa.Column("repeats", sa.Integer()),
            sa.Column("sensor_time", sa.BigInteger()),
        ],
        "control": [
            _count("audit_after_id"),
            sa.Column("halted_at_id", sa.BigInteger()),
            sa.Column("origin", sa.Text()),
            sa.Column("forwarding_mark", sa.Text()),
            _count("excess_bytes"),
            sa.Column("pruned_at", sa.BigInteger()),
        ],
        "rejects": [sa.Column("packed_count", sa.Integer())],
        "releases": [_count("ordinal")],
        "signatures": [_count("removed_count")],
        "streams": [_count("latest_time")],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)
    op.execute("UPDATE actions SET seen = id - 1")
    op.execute("UPDATE streams SET latest_time = coalesce(clock, 0)")
    op.drop_index("alert_rows_audit", "alert_rows")
    audited = sa.text("decision BETWEEN 20 AND 29")
    op.create_index("alert_rows_audit", "alert_rows", ["id"], sqlite_where=audited, postgresql_where=audited)


def _extend_positions() -> None:
    """Merged sources, gaps, and what lets old generations be found quickly and expire."""
    op.add_column("sources", sa.Column("merged_into", sa.Integer()))
    op.add_column("sources", sa.Column("live_left", sa.Boolean()))
    op.add_column("sources", sa.Column("duplicate_time", sa.BigInteger()))
    op.add_column("sources", sa.Column("duplicate_alert_id", sa.BigInteger()))
    op.add_column("generations", sa.Column("opening", sa.LargeBinary()))
    op.add_column("generations", sa.Column("seen_at", sa.BigInteger()))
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
        sa.Column("reported_at", sa.BigInteger()),
        sa.PrimaryKeyConstraint("source_id", "generation_id"),
    )


def _record_removals() -> None:
    """The gaps in each group's ordinals take the place of retention's entries in the label history."""
    op.create_table(
        "removed_ranges",
        sa.Column("group_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("first_ordinal", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("last_ordinal", sa.BigInteger(), nullable=False),
        sa.Column("shown_before", sa.BigInteger(), nullable=False),
        sa.Column("shown_through", sa.BigInteger(), nullable=False),
        sqlite_with_rowid=False,
    )
    op.execute("DELETE FROM label_entries WHERE action_id = 0")
    op.execute("DELETE FROM actions WHERE id = 0")
    if not op.get_bind().scalar(sa.text("SELECT count(*) FROM removals")):
        return
    # Each group gets a stand-in for its next alert, which ends a gap after the last one stored.
    op.execute("""
        INSERT INTO removed_ranges
        SELECT group_id, previous + 1, ordinal - 1, previous_shown, shown_before FROM (
            SELECT group_id, ordinal, shown_before,
                coalesce(lag(ordinal) OVER in_order, 0) AS previous,
                coalesce(lag(shown_ordinal) OVER in_order, 0) AS previous_shown
            FROM (
                SELECT group_id, ordinal, shown_ordinal,
                    shown_ordinal - CASE WHEN decision < 40 THEN 1 ELSE 0 END AS shown_before
                FROM alert_rows
                UNION ALL
                SELECT id, alert_count + 1, 0, alert_count - suppressed_count FROM alert_groups
            ) AS kept
            WINDOW in_order AS (PARTITION BY group_id ORDER BY ordinal)
        ) AS neighbours
        WHERE ordinal > previous + 1""")
    op.execute("""
        UPDATE alert_groups SET removed_count = gone.total
        FROM (
            SELECT group_id, sum(last_ordinal - first_ordinal + 1) AS total FROM removed_ranges GROUP BY 1
        ) AS gone
        WHERE gone.group_id = alert_groups.id""")
    op.execute("""
        UPDATE signatures SET removed_count = gone.total
        FROM (
            SELECT signature_id, sum(alert_count) AS total FROM (
                SELECT signature_id, alert_count FROM daily_totals
                UNION ALL
                SELECT signature_id, -count(*) FROM alert_rows GROUP BY 1
            ) AS counts GROUP BY 1
        ) AS gone
        WHERE gone.signature_id = signatures.id""")


def _reopen_releases() -> None:
    """A decision on any alert of a group used to close all that had been released in it."""
    op.execute("""
        UPDATE releases
        SET ordinal = coalesce((SELECT ordinal FROM alert_rows WHERE id = releases.alert_id), 0)""")
    later = f"""
        SELECT 1 FROM label_entries e JOIN actions a ON a.id = e.action_id
        WHERE e.group_id = r.group_id AND e.action_id > r.action_id AND a.kind <> 'note' AND {_STANDS}"""
    op.execute(f"""
        UPDATE alert_groups SET open_released = waiting.total, open_count = open_count + waiting.lost
        FROM (
            SELECT group_id, count(*) AS total, sum(CASE WHEN EXISTS ({later}) THEN 1 ELSE 0 END) AS lost
            FROM releases r
            WHERE NOT EXISTS ({later} AND r.ordinal BETWEEN e.first_ordinal AND e.last_ordinal)
            GROUP BY 1
        ) AS waiting
        WHERE waiting.group_id = alert_groups.id""")


def _limit_usual_rates() -> None:
    """A false label used to take the whole group's peak as usual. It keeps no more than it had alerts."""
    connection = op.get_bind()
    labels = connection.execute(
        sa.text("""
            SELECT group_id, action_id, sum(last_ordinal - first_ordinal + 1) AS alerts,
                max(last_ordinal) AS last, max(usual_minute) AS minute, max(usual_hour) AS hour
            FROM label_entries WHERE NOT is_true GROUP BY 1, 2""")
    )
    limits = [
        {"group": row.group_id, "action": row.action_id, "most": most}
        for row in labels
        # A young group that was labelled whole was rightly allowed to keep up its pace.
        if (row.alerts < row.last or row.alerts < 30)
        and max(row.minute, row.hour) > (most := math.ceil(8 * math.log2(1 + int(row.alerts))))
    ]
    if not limits:
        return
    lowered = ", ".join(
        f"{name} = CASE WHEN {name} > :most THEN :most ELSE {name} END"
        for name in ("usual_minute", "usual_hour")
    )
    connection.execute(
        sa.text(f"UPDATE label_entries SET {lowered} WHERE group_id = :group AND action_id = :action"), limits
    )
    op.execute("""
        UPDATE group_labels SET usual_minute = usual.minute, usual_hour = usual.hour
        FROM (
            SELECT group_id, max(usual_minute) AS minute, max(usual_hour) AS hour FROM label_entries
            WHERE NOT is_true
                AND (group_id, action_id) IN (SELECT group_id, action_id FROM label_spans WHERE NOT is_true)
            GROUP BY 1
        ) AS usual
        WHERE usual.group_id = group_labels.group_id""")


def _drop_confidence_bounds() -> None:
    """They took an attack's alerts for independent trials."""
    connection = op.get_bind()
    for model_id, text in connection.execute(sa.text("SELECT id, figures FROM models")).all():
        figures = {name: value for name, value in json.loads(text).items() if not name.endswith("_bound")}
        connection.execute(
            sa.text("UPDATE models SET figures = :figures WHERE id = :id"),
            {"figures": json.dumps(figures), "id": model_id},
        )


def _clean_json() -> None:
    """One value that jsonb refuses failed every query of `extra`. SQLite's rows can be moved there too."""
    connection = op.get_bind()
    query = f"SELECT id FROM alert_rows WHERE {_SUSPECT_JSON[connection.dialect.name]}"
    for (alert_id,) in connection.exec_driver_sql(query, execution_options={"no_parameters": True}).all():
        extra = connection.scalar(sa.text("SELECT extra FROM alert_rows WHERE id = :id"), {"id": alert_id})
        if (cleaned := jsonb.cleaned(extra)) != extra:
            change = sa.text("UPDATE alert_rows SET extra = :extra WHERE id = :id")
            connection.execute(change, {"id": alert_id, "extra": cleaned})
