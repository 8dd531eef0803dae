"""The mark by which all daemons on one database know the records that any of them has forwarded."""

import secrets

from sqlalchemy import Connection, select, update

from alertsieve_db.database import Database
from alertsieve_db.schema.tables import control

_MARK = control.c.forwarding_mark


def ensure_mark(connection: Connection) -> str:
    """Return the mark, which is drawn at random the first time, so that it cannot be guessed."""
    connection.execute(update(control).where(_MARK.is_(None)).values({_MARK: secrets.token_hex(16)}))
    return str(connection.scalar(select(_MARK)))


def mark(database: Database | None) -> str | None:
    """Return the mark, or None if no output has ever started."""
    if database is None:
        return None
    with database.read() as connection:
        found: str | None = connection.scalar(select(_MARK))
    return found
