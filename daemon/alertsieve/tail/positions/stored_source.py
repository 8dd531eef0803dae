"""A source's row in the database, and the lock that makes one process its reader."""

import socket
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from alertsieve import times
from alertsieve.tail.batch import printable
from alertsieve.tail.discovery.survey import Found, Survey
from alertsieve_db.database import Database
from alertsieve_db.errors import StoreError
from alertsieve_db.queries.ingest import gaps, positions
from alertsieve_db.queries.ingest.positions import FileRow, GenerationRow, Progress, SourceKey, SourceRow


def source_key(sensor: str, name: str) -> SourceKey:
    return SourceKey(sensor, socket.gethostname(), printable(name))


class StoredSource:
    def __init__(
        self,
        key: SourceKey,
        database: Database | None,
        spare_ids: Iterator[int],
        shared_lock: str | None,
        *,
        follow: bool,
    ) -> None:
        """`shared_lock` stands in for a lock of its own, in a crowd of sources."""
        self.shared_lock = shared_lock
        self.key = key
        self._database = database
        self._spare_ids = spare_ids
        self._follow = follow
        self._id: int | None = None
        # The row's id, if it has one.
        self.row_id: int | None = None
        self.locked = False
        self.read_at: int | None = None
        self.live_inode: int | None = None
        self.live_generation_id: int | None = None
        self.live_left = False
        # The path, offset and size that `status` shows.
        self.shown: tuple[str, int, int] | None = None

    def id(self) -> int:
        """The row's id. The row is made on first use, so that a folder's other files get none."""
        if self._id is None and self._database:
            with self._database.write() as connection:
                source_id = positions.add_source(connection, self.key, followed=self._follow)
            self._id = self.row_id = source_id
        elif self._id is None:
            self._id = next(self._spare_ids)
        return self._id

    def load(self) -> list[tuple[FileRow, GenerationRow]]:
        if self._database is None:
            return []
        with self._database.read() as connection:
            row = positions.find_source(connection, self.key)
            files = positions.files_of(connection, row.id) if row else []
        self._id = row.id if row and (row.followed or not self._follow) else None
        self.row_id = row.id if row else None
        self.read_at = row.read_at if row else None
        self.live_inode = row.live_inode if row else None
        self.live_generation_id = row.live_generation_id if row else None
        self.live_left = bool(row and row.live_left)
        self.shown = (row.path, row.byte_offset or 0, row.size or 0) if row and row.path else None
        return files

    @property
    def has_history(self) -> bool:
        return self.read_at is not None

    def note_read(self, file: FileRow, *, is_live: bool) -> Progress:
        """Take in a read of one of the source's files, and return what to store of it."""
        assert self.shown
        self.read_at = times.now()
        if is_live:
            self.live_inode, self.live_generation_id, self.live_left = file.inode, file.generation_id, False
        return Progress(file.source_id, *self.shown, self.live_inode, self.live_generation_id, is_live)

    def note_live_left(self) -> None:
        """Keep a later start from taking the last live file's absence for news."""
        if self._database and self.row_id and not self.live_left:
            with self._database.write() as connection:
                gaps.set_live_left(connection, self.row_id)
        self.live_left = True

    @property
    def is_shared(self) -> bool:
        return self._database is not None

    @property
    def _lock_name(self) -> str:
        return self.shared_lock or "source " + " ".join(map(repr, self.key))

    def lock(self) -> bool:
        self.locked = self._database is None or self._database.try_lock(self._lock_name)
        return self.locked

    def unlock(self) -> None:
        if self.locked and self._database:
            # A database that is down has let go already.
            with suppress(StoreError):
                self._database.unlock(self._lock_name)
        self.locked = False


def merge_former(database: Database, survey: Survey) -> None:
    """Hand to the present sources what the database holds under other names for the same files.

    This spares reading them again, and keeps `status` from watching a name that nobody reads.
    """
    with database.read() as connection:
        rows = positions.list_sources(connection, socket.gethostname())
    rows = [
        row
        for row in rows
        if row.merged_into is None
        and (row.sensor, row.name) not in survey.sources
        and (row.sensor, row.name) not in survey.searched
    ]
    if not rows:
        return
    owners = {(found.watch.sensor, path): found for found in survey.sources.values() for path in found.paths}
    former: dict[Found, list[SourceRow]] = defaultdict(list)
    for row in rows:
        paths = [row.name, f"{row.name}.gz"]
        # The last number of a host's address may have been taken for a rotation's.
        paths += [row.path] if row.path and row.path.startswith(f"{row.name}.") else []
        by_file = next((owners[row.sensor, path] for path in paths if (row.sensor, path) in owners), None)
        if found := by_file or survey.source_of(row.sensor, row.name):
            former[found].append(row)
    for found, own in former.items():
        with database.write() as connection:
            positions.merge(connection, own, source_key(found.watch.sensor, found.name))
