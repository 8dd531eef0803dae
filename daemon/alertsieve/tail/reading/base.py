"""What the steps of a job are given, and what they return."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from alertsieve.formats.base import Chunk, Ending, Parsed
from alertsieve.formats.parser import Parser
from alertsieve.tail.discovery.survey import Found
from alertsieve.tail.files.log_file import LogFile
from alertsieve.tail.files.rotation import Rotation
from alertsieve.tail.positions import fingerprint
from alertsieve.tail.positions.ledger import Ledger
from alertsieve.tail.positions.stored_source import StoredSource
from alertsieve_db.queries.ingest.positions import Advance


@dataclass(frozen=True)
class FileInSource:
    """A file with all that bears on reading it. A job changes only files and the ledger."""

    file: LogFile
    found: Found
    rotation: Rotation
    stored: StoredSource
    ledger: Ledger
    parser: Parser
    # Whether anyone will look again, so that a half-written record is worth waiting for.
    more_may_come: bool

    @property
    def is_live(self) -> bool:
        return self.file.listed and self.file.path == self.found.name

    @property
    def is_newest(self) -> bool:
        return self.file is self.rotation.files[-1]

    @property
    def is_closed(self) -> bool:
        """Whether the file will never grow."""
        has_ended = self.found.is_pipe and not self.more_may_come
        return self.file.content().compressed or self.rotation.is_closed(self.file) or has_ended

    def head(self, start: bytes) -> int:
        return fingerprint.head(self.found.watch.sensor, start)

    def chunk(self, data: bytes, position: int, ending: Ending) -> Chunk:
        ahead = partial(self.file.content().samples, position + len(data))
        return Chunk(data, position, ending, self.file.modified, ahead)


class Read(NamedTuple):
    """Records, and the changes to generations that account for them."""

    parsed: Parsed
    advances: tuple[Advance, ...]


class Outcome(Enum):
    # The search for the file's new bytes has paused.
    SEARCHING = auto()
    # Another step is needed.
    MORE = auto()
    # The file has nothing more to give for now.
    DONE = auto()
    # The file is no longer what it was, so its folder needs another look.
    CHANGED = auto()


class Step(NamedTuple):
    outcome: Outcome
    # What is to be stored together with the file's place, if anything is.
    read: Read | None = None
    # The bytes on disk that the step has accounted for.
    size: int = 0
