"""One file on disk, under whatever name it has now, and how far it is known."""

import math
import os
import time
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

from alertsieve.tail.batch import Problem
from alertsieve.tail.files.content import Content, open_content
from alertsieve.tail.files.stamp import SETTLE_SECONDS, Stamp
from alertsieve.tail.positions.fingerprint import Edges
from alertsieve.tail.positions.ledger import Generation
from alertsieve_db.queries.ingest.positions import FileRow


class GoneError(Exception):
    """A path no longer leads to the file, so its folder needs another look."""


class State(Enum):
    """How much is known of a file's bytes. docs/architecture.md has the transitions."""

    # It has no place, and must be identified by its content.
    UNKNOWN = auto()
    # The database gave its place, against which it has not been checked yet.
    RESUMED = auto()
    # The same, and nothing was left to read then.
    RECALLED = auto()
    # It has been checked, and may hold records beyond its place.
    READING = auto()
    # It has been checked, and nothing is left to read.
    FINISHED = auto()


class Place(NamedTuple):
    """The file equals the generation up to the position."""

    generation: Generation
    position: int
    origin: int
    edges: int


class Start(NamedTuple):
    """A file's first bytes, and how many zeros before them were taken for padding."""

    origin: int
    data: bytes


class LogFile:
    def __init__(self, path: str, stamp: Stamp) -> None:
        self.path = path
        self.inode = stamp.inode
        self.stamp = stamp
        self._changed_at = stamp.changed_at()
        # False once it has been deleted, or renamed to something outside the source.
        self.listed = True
        self.descriptor: int | None = None
        # Whether the descriptor stays open between reads.
        self.held = False
        self.read_at = -math.inf
        self.problem: Problem | None = None
        # The head of the first bytes, and how often they have been put off for a look at the folder.
        self.put_off = (0, 0)
        self._content: Content | None = None
        self.forget()

    def forget(self) -> None:
        """Drop all that is known of the file's bytes, but keep it open."""
        self.state = State.UNKNOWN
        self.place: Place | None = None
        # The digest of the stamp at which there was nothing more to do.
        self.done_at: int | None = None
        # The bytes after the place that do not make a record yet.
        self.remnant = b""
        # How much of the file, on disk, batches have accounted for.
        self.covered = 0
        # The records before this position are stored under another generation.
        self.known = 0
        self._content = None

    def lose_place(self) -> None:
        self.state, self.place, self._content = State.UNKNOWN, None, None

    def resume(self, row: FileRow, generation: Generation) -> None:
        """Take the place that the database holds."""
        self.state = State.RECALLED if row.finished else State.RESUMED
        self.place = Place(generation, row.position, row.origin, row.edges)
        self.done_at = row.stamp
        self.covered = self.stamp.size
        if self.has_changed:
            self.covered = min(self.stamp.size, row.origin + row.position)

    def move_to(self, generation: Generation, position: int, edges: Edges) -> None:
        """Take a place that has just been read or checked."""
        self.state = State.READING
        self.place = Place(generation, position, self.content().origin, edges.digest())

    def cover(self, position: int) -> int:
        """Account for the file up to a position on disk, and return how many bytes that adds."""
        before, self.covered = self.covered, max(position, self.covered)
        return self.covered - before

    @property
    def is_checked(self) -> bool:
        return self.state in (State.READING, State.FINISHED)

    @property
    def is_finished(self) -> bool:
        return self.state in (State.RECALLED, State.FINISHED)

    def observe(self, stamp: Stamp) -> None:
        if stamp != self.stamp:
            self.stamp, self._changed_at = stamp, stamp.changed_at()

    def restat(self) -> None:
        self.observe(Stamp.of(os.fstat(self.open())))

    @property
    def settles_at(self) -> float:
        return self._changed_at + SETTLE_SECONDS

    @property
    def has_changed(self) -> bool:
        return self.done_at != self.stamp.digest()

    @property
    def modified(self) -> float:
        return self.stamp.modified_ns / 1e9

    @property
    def idle_seconds(self) -> float:
        return time.time() - self.modified

    def open(self) -> int:
        if self.descriptor is None:
            try:
                descriptor = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
            except (FileNotFoundError, NotADirectoryError):
                raise GoneError from None
            if Stamp.of(os.fstat(descriptor)).inode != self.inode:
                os.close(descriptor)
                raise GoneError
            self.descriptor = descriptor
        return self.descriptor

    def content(self) -> Content:
        if self._content is None:
            self._content = open_content(self.open(), self.place.origin if self.place else None)
        return self._content

    def start(self, size: int) -> Start:
        """The first bytes, read apart from `content`, which may be far into gzip data."""
        content = open_content(self.open())
        return Start(content.origin, content.read(0, size))

    def unread_start(self, size: int) -> Start | None:
        """The same, unless they have been read or cannot be. The file is left as open as it was."""
        was_resting = self._content is None
        try:
            return None if self.is_as_left() else self.start(size)
        except (OSError, GoneError):
            return None
        finally:
            if was_resting:
                self.rest()

    def is_as_left(self) -> bool:
        """Whether the file has been read from, and still holds the bytes that were read."""
        with suppress(OSError, GoneError):
            if self.place and self.place.position:
                return self.content().edges(self.place.position).digest() == self.place.edges
        return False

    def was_truncated(self) -> bool:
        """Whether the file can be opened, and no longer holds the bytes that were read from it."""
        with suppress(OSError, GoneError):
            if self.place and self.place.position and not self.content().compressed:
                return self.content().edges(self.place.position).digest() != self.place.edges
        return False

    def rest(self) -> None:
        """Free what only reading needs."""
        self._content = None
        if not self.held:
            self.close()

    def close(self) -> None:
        self._content = None
        self.held = False
        if self.descriptor is not None:
            os.close(self.descriptor)
            self.descriptor = None
