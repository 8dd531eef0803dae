"""What the reader is given, and what it hands back."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Connection

from alertsieve.formats.base import Parsed, ReadOptions
from alertsieve_db.queries.ingest import positions

STANDARD_INPUT = "-"


@dataclass(frozen=True)
class Watch:
    """A file, a folder, a glob, or "-" for standard input."""

    pattern: str
    sensor: str
    options: ReadOptions
    # The folder that its logs are rotated into, if not their own.
    archive: str | None = None
    # The files that alertsieve writes.
    outputs: tuple[str, ...] = ()


class RicherLogs(NamedTuple):
    """The logs beside a source that may hold its alerts with more detail."""

    # By source id.
    names: dict[int, str]
    # What to add to the source's times before comparing them.
    shift: int


class Conflict(Exception):  # noqa: N818
    """Another process has stored the same bytes first."""


@dataclass(frozen=True)
class Batch:
    """Records that are stored in one transaction, with the position after them if they are a file's."""

    sensor: str
    source_id: int
    path: str
    parsed: Parsed
    # The bytes on disk that the batch covers.
    size: int = 0
    checkpoint: positions.Checkpoint = field(default=positions.Checkpoint(), repr=False)
    richer: RicherLogs | None = None
    # Whatever else must happen in the same transaction.
    also: tuple[Callable[[Connection], object], ...] = field(default=(), repr=False)
    # What the operator should be told of this batch.
    notes: tuple[str, ...] = ()
    # The richer log for which alerts were passed over, and how many.
    duplicates: tuple[str, int] | None = None

    def save(self, connection: Connection) -> None:
        """Store the position, in the transaction that stores the records."""
        if not positions.save(connection, self.checkpoint):
            raise Conflict(f"another process has just read the same part of {self.path}")
        for action in self.also:
            action(connection)


@dataclass(frozen=True)
class Problem:
    path: str
    message: str
    # Whether something that was asked for went unread, so that a one-off command should fail.
    fatal: bool

    def __str__(self) -> str:
        return f"{self.path}: {self.message}"


def printable(path: str) -> str:
    """A path that can be stored and logged, even if its name is not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")
