"""How far each output has got, and the alerts that it has yet to send."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl
from sqlalchemy import ColumnElement, Connection, func, literal, select, union_all

from alertsieve_db.backends import bulk
from alertsieve_db.queries import selection
from alertsieve_db.queries.filters import Filter
from alertsieve_db.queries.row_dicts import RowDict, fetch_dicts
from alertsieve_db.schema.decisions import FIRST_SUPPRESSED
from alertsieve_db.schema.tables import alerts, output_positions, releases, sensors, streams

# A feed is a run of ids that commit in order: a sensor's alerts under the sensor's id, or else this one.
RELEASES = 0

_RELEASED = releases.alias("feed")
_HEADS = union_all(
    select(sensors.c.id, sensors.c.last_alert_id),
    select(literal(RELEASES), func.coalesce(func.max(releases.c.id), 0)),
)


@dataclass(frozen=True)
class Backlog:
    """The part of a feed that an output has not been through."""

    feed: int
    after: int
    through: int


def heads(connection: Connection) -> dict[int, int]:
    return dict(connection.execute(_HEADS).all())


def positions(connection: Connection, output: str) -> dict[int, int]:
    """Empty for an output that has never started."""
    query = select(output_positions).where(output_positions.c.output == output)
    return {row.sensor_id: row.position for row in connection.execute(query)}


def begin(connection: Connection, output: str, *, backfill: bool) -> None:
    """Give an output that is new its first positions."""
    if not positions(connection, output):
        _insert(connection, output, {RELEASES: 0} if backfill else heads(connection), "DO NOTHING")


def advance(connection: Connection, output: str, reached: Mapping[int, int]) -> None:
    forwards = (
        "DO UPDATE SET position = excluded.position WHERE excluded.position > output_positions.position"
    )
    _insert(connection, output, reached, forwards)


def _insert(connection: Connection, output: str, reached: Mapping[int, int], on_conflict: str) -> None:
    rows = [{"output": output, "sensor_id": feed, "position": reached[feed]} for feed in sorted(reached)]
    bulk.insert(
        connection, output_positions, pl.DataFrame(rows), f"ON CONFLICT (output, sensor_id) {on_conflict}"
    )


def backlogs(connection: Connection, reached: Mapping[int, int]) -> list[Backlog]:
    found = []
    for feed, head in heads(connection).items():
        after = reached.get(feed, 0)
        if head > after == 0 and feed != RELEASES:
            first = select(func.min(streams.c.first_alert_id)).where(streams.c.sensor_id == feed)
            after = (connection.scalar(first) or 1) - 1
        if head > after:
            found.append(Backlog(feed, after, head))
    return found


def next_alerts(
    connection: Connection, waiting: Backlog, columns: Sequence[str], limit: int, *, suppressed: bool
) -> tuple[list[RowDict], int]:
    """The first alerts to send from a backlog, and the position after them."""
    place = _RELEASED.c.id if waiting.feed == RELEASES else alerts.c.id
    query = selection.alert_query(connection, Filter(), columns).add_columns(place.label("position"))
    if waiting.feed == RELEASES:
        query = query.join(_RELEASED, _RELEASED.c.alert_id == alerts.c.id)
    query = query.where(*_within(waiting, suppressed=suppressed)).order_by(place).limit(limit)
    rows = fetch_dicts(connection, query)
    return rows, rows[-1]["position"] if len(rows) == limit else waiting.through


def count(connection: Connection, waiting: Backlog, *, suppressed: bool) -> int:
    query = select(func.count()).where(*_within(waiting, suppressed=suppressed))
    return connection.execute(query).scalar_one()


def _within(waiting: Backlog, *, suppressed: bool) -> list[ColumnElement[bool]]:
    if waiting.feed == RELEASES:
        return [_RELEASED.c.id.between(waiting.after + 1, waiting.through)]
    return [
        alerts.c.id.between(waiting.after + 1, waiting.through),
        alerts.c.stream_id.in_(select(streams.c.id).where(streams.c.sensor_id == waiting.feed)),
        *([] if suppressed else [alerts.c.decision < FIRST_SUPPRESSED]),
    ]
