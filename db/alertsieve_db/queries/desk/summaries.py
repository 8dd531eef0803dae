"""Filters answered from the group summaries and daily totals, where the alerts would take too long."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import polars as pl
from sqlalchemy import Connection, FromClause, Integer, false, func, literal, literal_column, or_, select

from alertsieve_db.backends import bulk
from alertsieve_db.queries import selection
from alertsieve_db.queries.filters import Filter, Level
from alertsieve_db.queries.selection import GROUP_COLUMNS, SqlTerms
from alertsieve_db.schema.expressions import (
    Query,
    has_verdict,
)
from alertsieve_db.schema.tables import DAY, daily_totals, group_labels, groups, sensors, signatures

_OF_VERDICT = {
    "escalate": has_verdict(groups.c.open_decision, "escalate"),
    "review": has_verdict(groups.c.open_decision, "review"),
    "suppress": groups.c.suppressed_count > 0,
}


def active_groups(connection: Connection, match: Filter, columns: Sequence[str]) -> Query:
    """The groups that were active in a period, and whose strongest verdict, or any suppression, matches."""
    query = selection.group_query(connection, replace(match, verdict=None, until=None), columns)
    if match.verdict is not None:
        query = query.where(or_(false(), *(_OF_VERDICT[verdict] for verdict in match.verdict)))
    return query if match.until is None else query.where(groups.c.first_seen < match.until)


def totals(connection: Connection, match: Filter) -> FromClause:
    """The daily totals of the alerts that match, over every UTC day that the period touches."""
    since = None if match.since is None else match.since // DAY * DAY
    until = None if match.until is None else -(-match.until // DAY) * DAY
    whole_days = replace(match, since=since, until=until)
    if match.only(Level.GROUP, Level.ALERT):
        return _counted(connection, whole_days)
    terms = SqlTerms(
        connection,
        GROUP_COLUMNS | {"decision": daily_totals.c.decision, "time": daily_totals.c.day * literal(DAY)},
    )
    return (
        select(daily_totals)
        .join(sensors, sensors.c.id == daily_totals.c.sensor_id)
        .join(signatures, signatures.c.id == daily_totals.c.signature_id)
        .where(*whole_days.group_conditions(terms), *whole_days.alert_conditions(terms))
        .subquery(daily_totals.name)
    )


def _counted(connection: Connection, match: Filter) -> FromClause:
    """Daily totals counted afresh from the alerts, since the stored ones know no hosts or ports."""
    keys = ("sensor_id", "signature_id", "decision")
    found = selection.alert_query(connection, match, ["time", *keys]).subquery("found")
    day = found.c.time.op("/")(literal_column(str(DAY))).cast(Integer)
    query = select(day.label("day"), *found.c[keys], func.count().label("alert_count"))
    return query.group_by(day, *found.c[keys]).subquery(daily_totals.name)


def find_active(
    connection: Connection, match: Filter, columns: Sequence[str], *, labelled: bool = False
) -> pl.DataFrame:
    """The `active_groups`, or only those that have a label."""
    query = active_groups(connection, match, columns)
    return bulk.fetch(connection, query.where(group_labels.c.group_id.is_not(None)) if labelled else query)


def groups_of_sids(connection: Connection, sids: Iterable[int], columns: Sequence[str]) -> pl.DataFrame:
    wanted = select(signatures.c.id).where(bulk.among(connection, signatures.c.sid, sids)).correlate(None)
    query = selection.group_query(connection, Filter(), columns)
    return bulk.fetch(connection, query.where(groups.c.signature_id.in_(wanted)))


def newest_pairs(connection: Connection, count: int) -> pl.DataFrame:
    """The `src_ip` and `dst_ip` of the newest groups."""
    return bulk.fetch(
        connection, select(groups.c.src_ip, groups.c.dst_ip).order_by(groups.c.id.desc()).limit(count)
    )
