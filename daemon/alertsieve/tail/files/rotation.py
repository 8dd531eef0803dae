"""The files of one source, kept track of through renames and deletions."""

import heapq
import os
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from alertsieve.tail.discovery.survey import Found
from alertsieve.tail.files.log_file import GoneError, LogFile
from alertsieve.tail.files.stamp import Stamp

# How long a file must lie idle, once its successor has been written to, before it counts as closed.
LATE_WRITE_SECONDS = 60.0
# The same for a deleted file with no such successor, which its writer may still have open.
ORPHAN_SECONDS = 3600.0
# Older files than these are looked at only on a hint, or when the folder is surveyed again.
_POLLED_FILES = 32
# The same for files that only look like rotations, such as the logs of a sensor's threads.
_POLLED_DOUBTFUL = 256


@dataclass
class Allowance:
    """How many more files may stay open, over all sources."""

    left: int


class Rotation:
    def __init__(self, allowance: Allowance) -> None:
        # Oldest first.
        self.files: list[LogFile] = []
        # The inodes whose rows are to be deleted.
        self.vanished: set[int] = set()
        self._allowance = allowance
        self._found: Found | None = None
        self._held: set[LogFile] = set()
        self._by_path: dict[str, LogFile] = {}
        self._doubtful: list[LogFile] = []
        # The files that have appeared since the first listing, and have not been opened yet.
        self._arrived: set[LogFile] = set()

    def relist(self, found: Found) -> bool:
        """Take in a new listing. False if it is the old one."""
        if found is self._found:
            return False
        is_first, self._found = self._found is None, found
        known = {file.inode: file for file in self.files}
        inodes_before = set(known)
        listed: dict[int, LogFile] = {}
        # Newest first, so that nothing is seen in a new file without what preceded it in an old one.
        for path in reversed(found.paths):
            if (stamp := Stamp.at(path)) and stamp.inode not in listed:
                file = known.pop(stamp.inode) if stamp.inode in known else LogFile(path, stamp)
                listed[stamp.inode] = file
                file.path, file.listed = path, True
                file.observe(stamp)
        for file in known.values():
            file.listed = False
            if not file.held:
                file.close()
                self.vanished.add(file.inode)
        self.vanished -= listed.keys()
        before, self.files = self.files, list(reversed(listed.values()))
        for file in known.values():
            if file.held:
                self._insert_unlisted(file, after=before[: before.index(file)])
        self._by_path = {file.path: file for file in listed.values()}
        doubtful = (file for file in listed.values() if file.path in found.doubtful)
        self._doubtful = heapq.nlargest(_POLLED_DOUBTFUL, doubtful, key=lambda file: file.modified)
        if not is_first:
            self._arrived.update(file for file in listed.values() if file.inode not in inodes_before)
            self._arrived.intersection_update(listed.values())
        return True

    def _insert_unlisted(self, file: LogFile, after: Collection[LogFile] = ()) -> None:
        """Place a file that has no name to go by: by its time, and always before the live file.

        File times are coarse, so it also stays `after` those that it is known to have followed.
        """
        live = self._found.name if self._found else None
        later = (
            place
            for place, other in enumerate(self.files)
            if (other.modified >= file.modified and other not in after)
            or (other.listed and other.path == live)
        )
        self.files.insert(next(later, len(self.files)), file)

    def poll(self, hinted: Collection[str]) -> list[LogFile] | None:
        """Look at the files that are likely to change, and return them oldest first. None if one moved."""
        polled = self.files[-_POLLED_FILES:]
        others = self._held.union(
            self._doubtful, (self._by_path[path] for path in hinted if path in self._by_path)
        )
        if others := others.difference(polled):
            polled = [file for file in self.files if file in others] + polled
        for file in reversed(polled):
            if not file.listed:
                with suppress(OSError):
                    file.restat()
            elif (stamp := Stamp.at(file.path)) and stamp.inode == file.inode:
                file.observe(stamp)
            else:
                return None
        return polled

    def hold_unread(self, unread: Collection[LogFile]) -> None:
        """Keep open those that are new. A long history is not, or it would use up the descriptors."""
        arrived, self._arrived = self._arrived, set()
        for file in (*reversed(self.files[-_POLLED_FILES:]), *self._doubtful[:_POLLED_FILES], *arrived):
            if file in unread:
                self.hold(file)

    @property
    def holds_any(self) -> bool:
        return bool(self._held)

    def hold(self, file: LogFile) -> None:
        """Keep a file open, so that it stays readable whatever happens to its name."""
        if not file.held and self._allowance.left > 0:
            # A failure comes up again when the file is read, and is reported then.
            with suppress(OSError, GoneError):
                file.open()
                file.held = True
                self._held.add(file)
                self._allowance.left -= 1

    def release_idle(self, is_stored: Callable[[LogFile], bool], *, sparingly: bool) -> None:
        """Close the files that are done with; `sparingly`, also the newest unless it is being written to."""
        newest = {*self.files[-_POLLED_FILES:], *self._doubtful[:_POLLED_FILES]} if self._held else ()
        for file in list(self._held):
            unread_for = time.monotonic() - file.read_at
            orphaned = not file.listed and min(unread_for, file.idle_seconds) > ORPHAN_SECONDS
            is_over = unread_for > LATE_WRITE_SECONDS and (orphaned or self.is_closed(file))
            is_spare = file not in newest or (sparingly and file.idle_seconds > LATE_WRITE_SECONDS)
            if (is_over or (is_spare and file.listed)) and is_stored(file):
                self.release(file)

    def release(self, file: LogFile) -> None:
        file.close()
        self._held.remove(file)
        self._allowance.left += 1
        if not file.listed:
            self.files.remove(file)
            self.vanished.add(file.inode)

    def is_closed(self, file: LogFile) -> bool:
        """Whether the writer has moved on to a newer file."""
        return (
            file is not self.files[-1]
            and file.idle_seconds > LATE_WRITE_SECONDS
            and any(
                other is not file and other.stamp.size and other.modified >= file.modified
                for other in self.files[-2:]
            )
        )

    def predecessors(self, file: LogFile) -> list[LogFile]:
        """The files that its writer may have come from: the nearest that has been read, and any deleted."""
        earlier = self.files[: self.files.index(file)]
        nearest = next((other for other in reversed(earlier) if other.place or other.remnant), None)
        if all(other.listed for other in self._held):
            return [nearest] if nearest else []
        deleted = [other for other in earlier if not other.listed and other is not nearest]
        return [nearest, *reversed(deleted)] if nearest else []

    def successors(self, file: LogFile) -> list[LogFile]:
        """The next two files that are not empty, since the first may be this one's gzipped copy."""
        return list(
            islice((other for other in self.files[self.files.index(file) + 1 :] if other.stamp.size), 2)
        )

    def recover(self, folder: str, inode: int) -> LogFile | None:
        """Find a file that was given an unforeseen name while nothing was watching."""
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.inode() % 2**63 == inode and entry.is_file() and (stamp := Stamp.at(entry.path)):
                    file = LogFile(entry.path, stamp)
                    self.hold(file)
                    if file.held:
                        file.listed = False
                        self._insert_unlisted(file)
                        return file
        return None

    def close(self) -> None:
        for file in self.files:
            file.close()
        self._allowance.left += len(self._held)
        self._held.clear()
