"""Finding the stored alerts that a poorer log may be repeating."""

from collections.abc import Collection

import polars as pl
from sqlalchemy import Connection, func, select, update

from alertsieve_db.backends import bulk
from alertsieve_db.schema.tables import DAY, alerts, daily_totals, groups, sensors, signatures, sources


def id_range(connection: Connection, sensor: str, earliest: int, latest: int) -> range:
    """The ids among which a sensor's alerts from between two times are."""
    row = connection.execute(select(sensors).where(sensors.c.name == sensor)).first()
    if row is None:
        return range(0)
    first = connection.scalar(
        select(func.min(daily_totals.c.first_alert_id)).where(
            daily_totals.c.sensor_id == row.id, daily_totals.c.day.between(earliest // DAY, latest // DAY)
        )
    )
    return range(0) if first is None else range(first, row.last_alert_id + 1)


def alerts_from(
    connection: Connection, source_ids: Collection[int], ids: range, earliest: int, latest: int
) -> pl.DataFrame:
    """What identifies each alert that some sources have stored under these ids, between two times."""
    query = (
        select(
            *(alerts.c[name] for name in ("id", "source_id", "time", "src_port", "dst_port")),
            signatures.c.rule.label("signature_key"),
            groups.c.src_ip,
            groups.c.dst_ip,
        )
        .outerjoin_from(alerts, groups, groups.c.id == alerts.c.group_id)
        .outerjoin_from(alerts, signatures, signatures.c.id == alerts.c.signature_id)
        .where(
            alerts.c.id.between(ids.start, ids.stop - 1),
            alerts.c.time.between(earliest, latest),
            bulk.among(connection, alerts.c.source_id, source_ids),
        )
    )
    return bulk.fetch(connection, query).sort("id")


def reached(connection: Connection, source_id: int) -> tuple[int, int]:
    """The newest time and id of the alerts for which a source's own were passed over."""
    query = select(sources.c.duplicate_time, sources.c.duplicate_alert_id).where(sources.c.id == source_id)
    time, alert_id = connection.execute(query).first() or (None, None)
    return time or 0, alert_id or 0


def save_reached(connection: Connection, source_id: int, time: int, alert_id: int) -> None:
    values = {"duplicate_time": time, "duplicate_alert_id": alert_id}
    connection.execute(update(sources).where(sources.c.id == source_id).values(values))
