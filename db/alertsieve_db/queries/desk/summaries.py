"""Filters answered from the group summaries and daily totals, where the alerts would take too long."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from sqlalchemy import Connection, FromClause, Integer, false, func, literal, literal_column, or_, select

from alertsieve_db.backends import bulk
from alertsieve_db.queries import selection
from alertsieve_db.queries.filters import Filter
from alertsieve_db.queries.selection import DAY, GROUP_COLUMNS, SqlTerms
from alertsieve_db.schema.decisions import FIRST_SUPPRESSED, LAST_ESCALATED
from alertsieve_db.schema.report_views import Query
from alertsieve_db.schema.tables import daily_totals, group_labels, groups, sensors, signatures

_IN_TOTALS = ("sensor", "signature", "message", "priority", "verdict", "since", "until")
_OF_VERDICT = {
    "escalate": groups.c.open_decision <= LAST_ESCALATED,
    "review": groups.c.open_decision.between(LAST_ESCALATED + 1, FIRST_SUPPRESSED - 1),
    "suppress": groups.c.suppressed_count > 0,
}


def group_query(connection: Connection, match: Filter, columns: Sequence[str]) -> Query:
    """The groups that were active in a period, and whose strongest verdict, or any suppression, matches."""
    query = selection.group_query(connection, replace(match, verdict=None, until=None), columns)
    if match.verdict is not None:
        query = query.where(or_(false(), *(_OF_VERDICT[verdict] for verdict in match.verdict)))
    return query if match.until is None else query.where(groups.c.first_seen < match.until)


def totals(connection: Connection, match: Filter) -> FromClause:
    """The daily totals of the alerts that match, over every UTC day that the period touches."""
    since = None if match.since is None else match.since // DAY * DAY
    until = None if match.until is None else -(-match.until // DAY) * DAY
    if replace(match, **dict.fromkeys(_IN_TOTALS)):
        return _counted(connection, replace(match, since=since, until=until))
    terms = SqlTerms(
        connection,
        GROUP_COLUMNS | {"decision": daily_totals.c.decision, "time": daily_totals.c.day * literal(DAY)},
    )
    whole_days = replace(match, since=since, until=until)
    return (
        select(daily_totals)
        .join(sensors, sensors.c.id == daily_totals.c.sensor_id)
        .join(signatures, signatures.c.id == daily_totals.c.signature_id)
        .where(*whole_days.group_conditions(terms), *whole_days.alert_conditions(terms))
        .subquery(daily_totals.name)
    )


def _counted(connection: Connection, match: Filter) -> FromClause:
    """The totals know no hosts or ports, so these alerts are counted afresh."""
    keys = ("sensor_id", "signature_id", "decision")
    found = selection.alert_query(connection, match, ["time", *keys]).subquery("found")
    day = found.c.time.op("/")(literal_column(str(DAY))).cast(Integer)
    query = select(day.label("day"), *found.c[keys], func.count().label("alert_count"))
    return query.group_by(day, *found.c[keys]).subquery(daily_totals.name)


def labelled_only(query: Query) -> Query:
    return query.where(group_labels.c.group_id.is_not(None))


def of_sids(connection: Connection, columns: Sequence[str], sids: Iterable[int]) -> Query:
    wanted = select(signatures.c.id).where(bulk.among(connection, signatures.c.sid, sids)).correlate(None)
    return selection.group_query(connection, Filter(), columns).where(groups.c.signature_id.in_(wanted))
