"""Which daemons are running, on every host that shares the database."""

from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select

from alertsieve_db.backends.base import daemon_lock
from alertsieve_db.database import Database
from alertsieve_db.schema.tables import daemons


class DaemonRow(NamedTuple):
    host: str
    pid: int
    started_at: int
    seen_at: int
    trouble: str | None
    output_trouble: str | None

    @property
    def lock_name(self) -> str:
        return daemon_lock(self.host, self.pid)


def save(connection: Connection, daemon: DaemonRow) -> None:
    remove(connection, daemon.host, daemon.pid)
    connection.execute(insert(daemons).values(daemon._asdict()))


def remove(connection: Connection, host: str, pid: int | None = None) -> int:
    query = delete(daemons).where(daemons.c.host == host)
    return connection.execute(query if pid is None else query.where(daemons.c.pid == pid)).rowcount


def listed(database: Database) -> dict[DaemonRow, bool]:
    """Each daemon, and whether it is alive."""
    with database.read() as connection:
        rows = connection.execute(select(daemons).order_by(*daemons.primary_key)).all()
    return {row: is_locked(database, row.lock_name) for row in map(DaemonRow._make, rows)}


def is_locked(database: Database, name: str) -> bool:
    """Whether someone holds a lock. It must not be this Database, which would lose it."""
    if not database.try_lock(name):
        return True
    database.unlock(name)
    return False
