"""Figures for monitoring, from summaries only, so that they cost the same at any size."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import BigInteger, ColumnElement, Connection, RowMapping, case, func, select

from alertsieve_db.queries.ingest.rejects import RECORD_COUNT
from alertsieve_db.schema.decisions import FIRST_SUPPRESSED
from alertsieve_db.schema.position_tables import sources
from alertsieve_db.schema.tables import daily_totals, rejects, removals, source_progress


def _sum(value: ColumnElement[Any]) -> ColumnElement[int]:
    return func.coalesce(func.sum(value), 0).cast(BigInteger)


def alerts_seen(connection: Connection) -> tuple[int, int]:
    """How many alerts were ever stored, and how many of them were suppressed."""
    count = daily_totals.c.alert_count
    hidden = case((daily_totals.c.decision >= FIRST_SUPPRESSED, count))
    seen, suppressed = connection.execute(select(_sum(count), _sum(hidden))).one()
    return seen, suppressed


def alerts_by_day(connection: Connection, first_day: int, last_day: int) -> dict[int, int]:
    day = daily_totals.c.day
    query = select(day, _sum(daily_totals.c.alert_count)).where(day.between(first_day, last_day))
    rows: Iterable[Any] = connection.execute(query.group_by(day)).all()
    return dict(rows)


def alerts_kept(connection: Connection) -> int:
    stored, removed = (
        connection.execute(select(_sum(table.c.alert_count))).scalar_one()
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
