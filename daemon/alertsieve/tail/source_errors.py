"""A follower's problems, kept in the database for `status`."""

import socket
from collections.abc import Callable, Collection, Mapping

from alertsieve_db.database import Database
from alertsieve_db.queries.ingest import positions
from alertsieve_db.queries.ingest.positions import SourceKey


class SourceErrors:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._posted: dict[SourceKey, str] | None = None

    def post(
        self,
        problems: Mapping[SourceKey, str],
        sources: Callable[[], Collection[SourceKey]],
        own: Callable[[], Collection[SourceKey]],
    ) -> None:
        """Write what has changed. `own` is all that this process answers for; `sources` have files."""
        if self._posted is None:
            with self._database.read() as connection:
                left_over = positions.problems_on(connection, socket.gethostname())
            self._posted = {key: left_over[key] for key in own() if key in left_over}
        if problems == self._posted:
            return
        with_files = sources()
        with self._database.write() as connection:
            for key in sorted(problems.keys() | self._posted.keys()):
                if problems.get(key) != self._posted.get(key):
                    positions.set_problem(connection, key, problems.get(key))
                    if key not in problems and key not in with_files:
                        positions.remove_unread_source(connection, key)
        self._posted = dict(problems)
