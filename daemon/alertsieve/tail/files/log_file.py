"""One file on disk, under whatever name it has now, and how far it is known."""

import math
import os
import time
from collections.abc import Generator
from contextlib import suppress
from typing import NamedTuple

from alertsieve.tail.files.content import Content, open_content
from alertsieve.tail.files.stamp import SETTLE_SECONDS, Stamp
from alertsieve.tail.piece import Piece, Problem
from alertsieve.tail.positions.ledger import Generation


class Changed(Exception):  # noqa: N818
    """A file is no longer what it was, so its folder needs another look."""


class Place(NamedTuple):
    """The file equals the generation up to the position."""

    generation: Generation
    position: int
    origin: int
    edges: int
    # Nothing in the file was left to read.
    finished: bool = False
    # False for a place from the database, until the file has been checked against it.
    checked: bool = True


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
        self.job: Generator[Piece, None, None] | None = None
        # The head of the first bytes, and how often they have been put off for a look at the folder.
        self.put_off = (0, 0)
        self._content: Content | None = None
        self.forget()

    def forget(self) -> None:
        """Drop all that is known of the file's bytes, but keep it open."""
        self.place: Place | None = None
        # The digest of the stamp at which there was nothing more to do.
        self.done_at: int | None = None
        # The bytes after the place that do not make a record yet.
        self.leftover = b""
        # How much of the file, on disk, pieces have accounted for.
        self.covered = 0
        # The records before this position are stored under another generation.
        self.known = 0
        self.job = None
        self._content = None

    def lose_place(self) -> None:
        self.place = self._content = None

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
                raise Changed from None
            if Stamp.of(os.fstat(descriptor)).inode != self.inode:
                os.close(descriptor)
                raise Changed
            self.descriptor = descriptor
        return self.descriptor

    def content(self) -> Content:
        if self._content is None:
            self._content = open_content(self.open(), self.place.origin if self.place else None)
        return self._content

    def is_as_left(self) -> bool:
        """Whether the file has been read from, and still holds the bytes that were read."""
        with suppress(OSError, Changed):
            if self.place and self.place.position:
                return self.content().edges(self.place.position).digest() == self.place.edges
        return False

    def was_truncated(self) -> bool:
        """Whether the file can be opened, and no longer holds the bytes that were read from it."""
        with suppress(OSError, Changed):
            if self.place and self.place.position and not self.content().compressed:
                return self.content().edges(self.place.position).digest() != self.place.edges
        return False

    def rest(self) -> None:
        """Free what only reading needs."""
        self.job = self._content = None
        if not self.held:
            self.close()

    def close(self) -> None:
        self.job = self._content = None
        self.held = False
        if self.descriptor is not None:
            os.close(self.descriptor)
            self.descriptor = None
