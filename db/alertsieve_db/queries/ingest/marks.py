"""When each generation was last seen, and dropping its marks."""

from collections.abc import Iterable

from sqlalchemy import Connection, or_, select, update

from alertsieve_db.backends import bulk
from alertsieve_db.schema.position_tables import generations, segments

# Stands for a segment's marks once they have expired. Real ones are never a single byte.
EXPIRED = b"\0"
# The `seen_at` of a generation that has nothing left to expire.
_DONE = 0


def note_seen(connection: Connection, ids: Iterable[int], now: int, unless_since: int) -> None:
    """Record that a file still holds each of these generations, and start the clock of new ones."""
    stale = bulk.among(connection, generations.c.id, ids) & (generations.c.seen_at < unless_since)
    connection.execute(
        update(generations).where(or_(generations.c.seen_at.is_(None), stale)).values(seen_at=now)
    )


def expire(connection: Connection, before: int, limit: int) -> int:
    """Drop the marks of some generations last seen before a time, and count those generations."""
    query = select(generations.c.id).where(generations.c.seen_at > _DONE, generations.c.seen_at < before)
    if ids := list(connection.scalars(query.limit(limit))):
        own = bulk.among(connection, generations.c.id, ids)
        connection.execute(update(generations).where(own).values(seen_at=_DONE))
        own = bulk.among(connection, segments.c.generation_id, ids)
        connection.execute(update(segments).where(own).values(marks=EXPIRED))
    return len(ids)
