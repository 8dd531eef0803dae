"""Figures for monitoring, from summaries only, so that they cost the same at any size."""

from sqlalchemy import Connection, RowMapping, func, select

from alertsieve_db.queries.ingest.rejects import RECORD_COUNT
from alertsieve_db.schema.expressions import (
    has_verdict,
    total,
)
from alertsieve_db.schema.tables import daily_totals, rejects, removals, source_progress, sources


def alerts_seen(connection: Connection) -> tuple[int, int]:
    """How many alerts were ever stored, and how many of them were suppressed."""
    count = daily_totals.c.alert_count
    is_suppressed = has_verdict(daily_totals.c.decision, "suppress")
    seen, suppressed = connection.execute(select(total(count), total(count, is_suppressed))).one()
    return seen, suppressed


def alerts_by_day(connection: Connection, first_day: int, last_day: int) -> dict[int, int]:
    day = daily_totals.c.day
    query = select(day, total(daily_totals.c.alert_count)).where(day.between(first_day, last_day))
    return dict(connection.execute(query.group_by(day)).all())


def alerts_kept(connection: Connection) -> int:
    stored, removed = (
        connection.execute(select(total(table.c.alert_count))).scalar_one()
        for table in (source_progress, removals)
    )
    return stored - removed


def source_standing(connection: Connection) -> list[RowMapping]:
    """Every source, with its `alert_count`, `last_alert_time` and `unreadable` records."""
    unreadable = select(RECORD_COUNT).where(rejects.c.source_id == sources.c.id).scalar_subquery()
    query = (
        select(
            sources,
            func.coalesce(source_progress.c.alert_count, 0).label("alert_count"),
            source_progress.c.last_alert_time,
            unreadable.label("unreadable"),
        )
        .outerjoin(source_progress, source_progress.c.source_id == sources.c.id)
        .order_by(sources.c.sensor, sources.c.host, sources.c.name)
    )
    return list(connection.execute(query).mappings())
