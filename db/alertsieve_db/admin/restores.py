"""Giving no alert or group an id that another had before the database was restored.

Ids go to the SIEM, which outlives the database. The control row records where the database lives, so the
first writer of a restored copy notices, and moves the ids on.
"""

from collections.abc import Mapping

from sqlalchemy import BigInteger, Connection, func, select, update

from alertsieve_db.backends.base import backend_of
from alertsieve_db.schema.tables import DAY, alerts, control, counters, daily_totals, groups, sources

# The origin of a SQLite backup, which no live database has.
BACKUP = "backup"
# Where the lost ids are not known, they are taken to be no more than these.
LEAST_SKIPPED = 10_000_000
LEAST_A_DAY = 1_000_000
BUSIEST_DAYS_A_DAY = 10


def note_first_origin(connection: Connection) -> None:
    origin = backend_of(connection).origin(connection)
    connection.execute(update(control).where(control.c.origin.is_(None)).values(origin=origin))


def is_restored(connection: Connection) -> bool:
    return bool(connection.scalar(select(control.c.origin)) != backend_of(connection).origin(connection))


def skip_if_restored(connection: Connection, now: int) -> int:
    """Leave out more ids than can have been given since the backup, and say how many."""
    backend_of(connection).serialise(connection, "restore")
    return skip_lost_ids(connection, now) if is_restored(connection) else 0


def skip_lost_ids(connection: Connection, now: int) -> int:
    by_day = select(func.sum(daily_totals.c.alert_count).label("alerts")).group_by(daily_totals.c.day)
    busiest = connection.scalar(select(func.max(by_day.subquery().c.alerts).cast(BigInteger))) or 0
    elapsed = max(now - (connection.scalar(select(func.max(sources.c.read_at))) or now), 0)
    count = LEAST_SKIPPED + max(LEAST_A_DAY, BUSIEST_DAYS_A_DAY * busiest) * elapsed // DAY
    _skip(connection, {alerts.name: count, groups.name: count})
    return count


def continue_after(connection: Connection, replaced: Mapping[str, int], now: int) -> None:
    """Go on from the last ids of the SQLite database that this one replaces, by table."""
    own = {row.name: row.last_id for row in connection.execute(select(counters))}
    # One that is behind the backup was started afresh after a loss, and knows nothing of the lost ids.
    if not replaced or replaced.get(alerts.name, 0) < own.get(alerts.name, 0):
        skip_lost_ids(connection, now)
    else:
        _skip(connection, {name: last - own.get(name, 0) for name, last in replaced.items()})


def _skip(connection: Connection, counts: Mapping[str, int]) -> None:
    backend = backend_of(connection)
    for table in (alerts, groups):
        if (count := counts.get(table.name, 0)) > 0:
            backend.allocate_ids(connection, table, count)
    connection.execute(update(control).values(origin=backend.origin(connection)))
