"""Sensors, their streams, and the snapshots from which a stream's context resumes."""

from collections.abc import Iterable, Iterator

import polars as pl
from sqlalchemy import Connection, Row, bindparam, delete, func, insert, select, update

from alertsieve_db.backends import bulk
from alertsieve_db.backends.base import backend_of, insert_row
from alertsieve_db.queries import selection
from alertsieve_db.queries.filters import Filter
from alertsieve_db.schema.tables import BLOCK_SIZE, alerts, sensors, snapshots, source_progress, streams

_THE_SENSOR = sensors.c.id == bindparam("sensor")
_LOCK_SENSOR = update(sensors).where(_THE_SENSOR).values(revision=sensors.c.revision + 1)
_REVISION = select(sensors.c.revision).where(_THE_SENSOR)
_ADVANCE_SENSOR = update(sensors).where(_THE_SENSOR).values(last_alert_id=bindparam("last"))
_ADVANCE_STREAM = (
    update(streams)
    .where(streams.c.id == bindparam("stream"), streams.c.last_alert_id == bindparam("expected"))
    .values(
        first_alert_id=func.coalesce(streams.c.first_alert_id, bindparam("first")),
        last_alert_id=bindparam("last"),
        clock=bindparam("now"),
        latest_time=bindparam("latest"),
    )
)


def sensor_id(connection: Connection, name: str) -> int:
    query = select(sensors.c.id).where(sensors.c.name == name)
    if (found := connection.scalar(query)) is None:
        backend_of(connection).serialise(connection, "sensors")
        bulk.insert(connection, sensors, pl.DataFrame({"name": [name]}), "ON CONFLICT (name) DO NOTHING")
        found = connection.scalar(query)
    return int(found)


def home_settings(connection: Connection) -> dict[int, str]:
    """The `home_networks` of the sensors that have the setting."""
    query = select(sensors.c.id, sensors.c.home_networks).where(sensors.c.home_networks.is_not(None))
    return dict(connection.execute(query).all())


def set_home(connection: Connection, sensor: int, networks: str | None) -> None:
    connection.execute(update(sensors).where(sensors.c.id == sensor).values(home_networks=networks))


def lock_sensors(connection: Connection, sensor_ids: Iterable[int]) -> None:
    """Keep other writers off these sensors' alerts and groups until the transaction ends."""
    for sensor in sorted(sensor_ids):
        connection.execute(_LOCK_SENSOR, {"sensor": sensor})


def lock_all_sensors(connection: Connection) -> None:
    """Keep every writer off, and keep new sensors from being added."""
    backend_of(connection).serialise(connection, "sensors")
    lock_sensors(connection, connection.scalars(select(sensors.c.id)).all())


def revision(connection: Connection, sensor: int) -> int:
    return int(connection.execute(_REVISION, {"sensor": sensor}).scalar_one())


def streams_of(connection: Connection, sensor: int) -> list[Row[int, int | None]]:
    return list(
        connection.execute(select(streams.c.id, streams.c.clock).where(streams.c.sensor_id == sensor))
    )


def stream_of_source(connection: Connection, source_id: int) -> int | None:
    query = select(source_progress.c.stream_id).where(source_progress.c.source_id == source_id)
    stream: int | None = connection.scalar(query)
    return stream


def create_stream(connection: Connection, sensor: int) -> int:
    return insert_row(connection, streams, {"sensor_id": sensor})


def advance(
    connection: Connection,
    *,
    sensor: int,
    stream: int,
    expected: int,
    first: int,
    last: int,
    now: int,
    latest: int,
) -> bool:
    """Record a stream's newest alert. False if another process has written to the stream meanwhile."""
    connection.execute(_ADVANCE_SENSOR, {"sensor": sensor, "last": last})
    values = {
        "stream": stream,
        "expected": expected,
        "first": first,
        "last": last,
        "now": now,
        "latest": latest,
    }
    return connection.execute(_ADVANCE_STREAM, values).rowcount == 1


def reached(connection: Connection, stream: int) -> tuple[int, int]:
    """A stream's `last_alert_id` and `latest_time`."""
    query = select(streams.c.last_alert_id, streams.c.latest_time).where(streams.c.id == stream)
    last_id, latest_time = connection.execute(query).one()
    return last_id, latest_time


def latest_time(connection: Connection) -> int:
    return connection.scalar(select(func.max(streams.c.latest_time))) or 0


def with_snapshots(connection: Connection, limit: int | None) -> list[Row[int, str]]:
    """Streams with their sensors' names, the most recently written first."""
    query = (
        select(streams.c.id, sensors.c.name)
        .join(sensors, sensors.c.id == streams.c.sensor_id)
        .where(streams.c.id.in_(select(snapshots.c.stream_id)))
    )
    return list(connection.execute(query.order_by(streams.c.last_alert_id.desc()).limit(limit)))


def snapshot(connection: Connection, stream: int) -> tuple[int, bytes | None]:
    query = select(snapshots.c.last_alert_id, snapshots.c.data).where(snapshots.c.stream_id == stream)
    row = connection.execute(query).first()
    return (row.last_alert_id, row.data) if row else (0, None)


def save_snapshot(connection: Connection, stream: int, last_id: int, data: bytes) -> None:
    connection.execute(delete(snapshots).where(snapshots.c.stream_id == stream))
    connection.execute(insert(snapshots).values(stream_id=stream, last_alert_id=last_id, data=data))


def alerts_between(connection: Connection, stream: int, after: int, through: int) -> Iterator[pl.DataFrame]:
    """What context needs of a stream's alerts, in order."""
    columns = ["id", "time", "signature_key", "src_ip", "dst_ip", "src_name", "dst_name", "repeats"]
    query = selection.alert_query(connection, Filter(), columns).where(alerts.c.stream_id == stream)
    # A stream that has no snapshot yet need not be sought among all the alerts before it.
    after = max(
        after, (connection.scalar(select(streams.c.first_alert_id).where(streams.c.id == stream)) or 1) - 1
    )
    for block in selection.blocks_between(connection, after + 1, through):
        first, last = max(block * BLOCK_SIZE, after + 1), min((block + 1) * BLOCK_SIZE - 1, through)
        if (batch := bulk.fetch(connection, query.where(alerts.c.id.between(first, last)))).height:
            yield batch.sort("id")
