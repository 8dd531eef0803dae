"""Expiring the marks of generations whose files are long gone."""

from collections.abc import Iterable

from alertsieve import times
from alertsieve.tail.files.log_file import LogFile
from alertsieve_db.database import Database
from alertsieve_db.queries.ingest import marks

MARKS_LAST = 90 * times.DAY

_AT_A_TIME = 200


def expire_marks(database: Database, present: Iterable[LogFile]) -> bool:
    """Expire some marks of generations that no file has held for long. True if there may be more."""
    now = times.now()
    held = {file.place.generation.row.id for file in present if file.place}
    with database.write() as connection:
        marks.note_seen(connection, sorted(held), now, unless_since=now - times.DAY)
        return marks.expire(connection, now - MARKS_LAST, _AT_A_TIME) == _AT_A_TIME
