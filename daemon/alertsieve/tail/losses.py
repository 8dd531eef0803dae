"""The signs, in one source's files, that records may have gone before they were read."""

from collections.abc import Sequence

from alertsieve import times
from alertsieve.tail.discovery.survey import Found
from alertsieve.tail.files.log_file import LogFile
from alertsieve.tail.gaps import Gaps
from alertsieve.tail.piece import printable
from alertsieve.tail.positions.source_record import SourceRecord
from alertsieve_db.queries.ingest.gaps import GapRow
from alertsieve_db.queries.ingest.positions import FileRow


class Losses:
    def __init__(self, record: SourceRecord, gaps: Gaps) -> None:
        self._record = record
        self._gaps = gaps

    def live_file_is_gone(self, found: Found, last: FileRow) -> None:
        """At a start, no file is the one that was last read under the source's name."""
        if not self._record.live_left:
            self._suspect(found.name, last.generation_id, last.position)

    def check_for_rotation(self, found: Found, files: Sequence[LogFile], *, was_open: bool) -> None:
        """While running, the live file can be read to its end under any name, provided that it was open."""
        record = self._record
        if record.live_inode is None or record.live_left or (files and self._is_live(found, files[-1])):
            return
        is_lost = not was_open and files and all(file.inode != record.live_inode for file in files)
        if is_lost and record.shown and record.live_generation_id:
            self._suspect(found.name, record.live_generation_id, record.shown[1])
        record.note_live_left()

    def check_for_truncation(self, found: Found, file: LogFile, *, is_newest: bool) -> None:
        """A file whose inode is used again looks truncated too, so only one that is written to counts."""
        record, place = self._record, file.place
        if place is None:
            return
        if is_live := self._is_live(found, file):
            counts = not record.live_left
        else:
            was_read_last = record.shown is not None and record.shown[0] == printable(file.path)
            is_same_file = (place.checked and file.held) or was_read_last
            counts = is_same_file and (is_newest or file.path in found.doubtful)
        if counts and file.was_truncated():
            self._suspect(file.path, place.generation.row.id, place.position)
            if is_live:
                record.note_live_left()

    def _is_live(self, found: Found, file: LogFile) -> bool:
        return file.listed and file.path == found.name and file.inode == self._record.live_inode

    def _suspect(self, path: str, generation_id: int, position: int) -> None:
        if position and (source_id := self._record.stored_id):
            read_at = self._record.read_at or times.now()
            self._gaps.suspect(GapRow(source_id, generation_id, printable(path), position, read_at, None))
