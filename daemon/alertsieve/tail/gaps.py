"""Noticing that a log was truncated or replaced, and that no file holds what was in it."""

import socket
import time
from collections.abc import Collection, Iterator
from typing import NamedTuple

from alertsieve import times
from alertsieve.tail.files.log_file import LogFile
from alertsieve.tail.piece import Problem
from alertsieve_db.database import Database
from alertsieve_db.queries.ingest import gaps
from alertsieve_db.queries.ingest.gaps import GapRow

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
    """A gap is stored as soon as it is suspected, since the next read overwrites the evidence."""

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
    if file.has_changed and not file.place.checked:
        return False
    # A busy log is read on while it is being copied, so its copy can be the shorter.
    is_fresh = file.path != gap.path and file.stamp.changed_ns // 1000 >= gap.read_at - _COPYING
    return file.place.position >= gap.position or is_fresh
