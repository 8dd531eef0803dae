"""Noticing that a log was truncated or replaced, and that no file holds what was in it."""

import socket
import time
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from alertsieve import times
from alertsieve.tail.batch import Problem, printable
from alertsieve.tail.discovery.survey import Found
from alertsieve.tail.files.log_file import LogFile
from alertsieve.tail.positions.stored_source import StoredSource
from alertsieve_db.database import Database
from alertsieve_db.queries.ingest import gaps
from alertsieve_db.queries.ingest.gaps import GapRow
from alertsieve_db.queries.ingest.positions import FileRow

# How long a copy has to turn up before anything is said.
GRACE_SECONDS = 3.0
# How long `status` goes on warning.
WARNING_LASTS = 7 * times.DAY
# A copy is finished just before the truncation, so one much older than the last read is some other copy.
_COPYING = times.MINUTE


def describe(gap: GapRow) -> str:
    return (
        f"records may have been lost: the file was truncated or replaced after {gap.position:,} bytes had"
        " been read, and no copy of it was found; if it is rotated into another folder, name that as the"
        " source's `archive`"
    )


class _Open(NamedTuple):
    row: GapRow
    # On the monotonic clock.
    due: float


class Gaps:
    """This host's gaps. Each is stored as soon as it is suspected, since the next read hides the evidence."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._open: dict[tuple[int, int], _Open] | None = None
        # What this process has reported, and not found since.
        self._reported: dict[tuple[int, int], Problem] = {}

    def _loaded(self) -> dict[tuple[int, int], _Open]:
        if self._open is None:
            with self._database.read() as connection:
                rows = gaps.on_host(connection, socket.gethostname())
            self._open = {row[:2]: _Open(row, time.monotonic() + GRACE_SECONDS) for row in rows}
        return self._open

    def suspect(self, row: GapRow) -> None:
        if row[:2] not in self._loaded():
            with self._database.write() as connection:
                gaps.save(connection, row)
            self._loaded()[row[:2]] = _Open(row, time.monotonic() + GRACE_SECONDS)

    @property
    def any_open(self) -> bool:
        return bool(self._loaded())

    def review(self, files: Collection[LogFile], own: Collection[int | None], searching: bool) -> None:
        """Close the gaps whose copy is among the files. Report the others of `own` sources when due."""
        opened = self._loaded()
        wanted = {generation for _, generation in opened}
        copies = [file for file in files if file.place and file.place.generation.row.id in wanted]
        for key, (row, due) in list(opened.items()):
            has_lapsed = row.reported_at is not None and row.reported_at < times.now() - WARNING_LASTS
            if has_lapsed or any(_is_copy(file, row) for file in copies):
                with self._database.write() as connection:
                    gaps.remove(connection, row)
                del opened[key]
                self._reported.pop(key, None)
            elif row.reported_at is None and time.monotonic() >= due and not searching:
                if row.source_id not in own:
                    # It is another daemon's.
                    del opened[key]
                    continue
                row = row._replace(reported_at=times.now())
                with self._database.write() as connection:
                    gaps.save(connection, row)
                opened[key], self._reported[key] = _Open(row, due), Problem(row.path, describe(row), False)

    def due_times(self) -> Iterator[float]:
        now = time.monotonic()
        return (due for row, due in list((self._open or {}).values()) if not row.reported_at and due > now)

    def problems(self) -> list[Problem]:
        return list(self._reported.values())


def _is_copy(file: LogFile, gap: GapRow) -> bool:
    assert file.place
    if file.place.generation.row.id != gap.generation_id:
        return False
    if file.has_changed and not file.is_checked:
        return False
    # A busy log is read on while it is being copied, so its copy can be the shorter.
    is_fresh = file.path != gap.path and file.stamp.changed_ns // 1000 >= gap.read_at - _COPYING
    return file.place.position >= gap.position or is_fresh


class Losses:
    """The signs, in one source's files, that records may have gone before they were read."""

    def __init__(self, stored: StoredSource, gaps: Gaps) -> None:
        self._stored = stored
        self._gaps = gaps

    def live_file_is_gone(self, found: Found, last: FileRow) -> None:
        """Suspect a gap: at a start, no file is the one that was last read under the source's name."""
        if not self._stored.live_left:
            self._suspect(found.name, last.generation_id, last.position)

    def check_for_rotation(self, found: Found, files: Sequence[LogFile], *, was_open: bool) -> None:
        """Suspect a gap if the live file has gone while it was not open. An open one is read to its end."""
        stored = self._stored
        if stored.live_inode is None or stored.live_left or (files and self._is_live(found, files[-1])):
            return
        is_lost = not was_open and files and all(file.inode != stored.live_inode for file in files)
        if is_lost and stored.shown and stored.live_generation_id:
            self._suspect(found.name, stored.live_generation_id, stored.shown[1])
        stored.note_live_left()

    def check_for_truncation(self, found: Found, file: LogFile, *, is_newest: bool) -> None:
        """Suspect a gap if a file in use was truncated. One whose inode is used again only looks so."""
        stored, place = self._stored, file.place
        if place is None:
            return
        if is_live := self._is_live(found, file):
            counts = not stored.live_left
        else:
            was_read_last = stored.shown is not None and stored.shown[0] == printable(file.path)
            is_same_file = (file.is_checked and file.held) or was_read_last
            counts = is_same_file and (is_newest or file.path in found.doubtful)
        if counts and file.was_truncated():
            self._suspect(file.path, place.generation.row.id, place.position)
            if is_live:
                stored.note_live_left()

    def _is_live(self, found: Found, file: LogFile) -> bool:
        return file.listed and file.path == found.name and file.inode == self._stored.live_inode

    def _suspect(self, path: str, generation_id: int, position: int) -> None:
        if position and (source_id := self._stored.row_id):
            read_at = self._stored.read_at or times.now()
            self._gaps.suspect(GapRow(source_id, generation_id, printable(path), position, read_at, None))
