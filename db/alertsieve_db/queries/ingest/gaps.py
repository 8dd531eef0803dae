"""Logs that were truncated or replaced, and whose last bytes have not been found elsewhere."""

from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select, update

from alertsieve_db.schema.tables import gaps, sources


class GapRow(NamedTuple):
    source_id: int
    generation_id: int
    path: str
    position: int
    read_at: int
    reported_at: int | None


def save(connection: Connection, gap: GapRow) -> None:
    remove(connection, gap)
    connection.execute(insert(gaps).values(gap._asdict()))


def remove(connection: Connection, gap: GapRow) -> None:
    connection.execute(delete(gaps).filter_by(source_id=gap.source_id, generation_id=gap.generation_id))


def on_host(connection: Connection, host: str) -> list[GapRow]:
    query = select(gaps).where(gaps.c.source_id.in_(select(sources.c.id).where(sources.c.host == host)))
    return [GapRow(*row) for row in connection.execute(query)]


def reported(connection: Connection, since: int) -> list[GapRow]:
    """The gaps reported since a time, oldest first."""
    query = select(gaps).where(gaps.c.reported_at > since).order_by(gaps.c.reported_at)
    return [GapRow(*row) for row in connection.execute(query)]


def remove_reported(connection: Connection) -> None:
    connection.execute(delete(gaps).where(gaps.c.reported_at.is_not(None)))


def set_live_left(connection: Connection, source_id: int) -> None:
    connection.execute(update(sources).where(sources.c.id == source_id).values(live_left=True))
