"""A daemon's entry in the database, by which `status` on any host knows how it is."""

import os
import socket
import threading
from contextlib import suppress

from alertsieve import times
from alertsieve_db.database import Database
from alertsieve_db.errors import StoreError
from alertsieve_db.queries import daemons
from alertsieve_db.queries.daemons import DaemonRow

CHECK_SECONDS = 5
RENEWAL = times.MINUTE


class Presence:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._row = DaemonRow(socket.gethostname(), os.getpid(), times.now(), 0, None, None)
        self._withdrawn = False
        self._guard = threading.Lock()

    def renew(self, trouble: str | None, output_trouble: str | None) -> None:
        with self._guard:
            if self._withdrawn:
                return
            if not self._row.seen_at:
                self._replace_the_dead()
            # Every time, since a database that restarts forgets its locks.
            self._database.try_lock(self._row.lock_name)
            row = self._row._replace(trouble=trouble, output_trouble=output_trouble)
            if row != self._row or abs(times.now() - row.seen_at) > RENEWAL:
                row = row._replace(seen_at=times.now())
                with self._database.write() as connection:
                    daemons.save(connection, row)
                self._row = row

    def _replace_the_dead(self) -> None:
        for row, is_alive in daemons.listed(self._database).items():
            if row.host == self._row.host and not is_alive:
                with self._database.write() as connection:
                    daemons.remove(connection, row.host, row.pid)

    def withdraw(self) -> None:
        with self._guard, suppress(StoreError), self._database.write() as connection:
            self._withdrawn = True
            daemons.remove(connection, self._row.host, self._row.pid)
