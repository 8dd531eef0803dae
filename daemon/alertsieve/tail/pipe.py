"""Standard input and named pipes, copied to a nameless file so that they can be read like any other."""

import io
import os
import select
import sys
import tempfile
import time
from collections.abc import Collection
from pathlib import Path

from alertsieve.tail.batch import STANDARD_INPUT, Problem, printable
from alertsieve.tail.files.content import GZIP_MAGIC
from alertsieve.tail.files.log_file import LogFile, Place, State
from alertsieve.tail.files.permission_errors import cannot_read
from alertsieve.tail.files.stamp import SETTLE_SECONDS, Stamp
from alertsieve.tail.positions.fingerprint import EDGE_SIZE
from alertsieve.tail.positions.ledger import Ledger
from alertsieve.tail.source import Source

# How far copying runs ahead of reading, which is also how much of a log with no years is seen to date it.
READ_AHEAD = 64 << 20

_BLOCK_SIZE = 1 << 20


class Pipe(Source):
    """A source that is a stream. It takes no lock: its name stands for other bytes in every process."""

    _file: LogFile | None = None
    _input: int | None = None
    _failure: Problem | None = None
    # The bytes before this place are committed and have been dropped from the copy.
    _dropped_to: Place | None = None
    ended = False

    @property
    def descriptor(self) -> int | None:
        """What to wait on for more input."""
        return None if self.ended else self._input

    def look(self, hinted: Collection[str]) -> None:
        self.needs_survey, self.due = False, None
        try:
            file = self._file or self._open()
            self._copy(file)
        except OSError as error:
            self.ended = True
            self._failure = Problem(printable(self.found.name), cannot_read(self.found.name, error), True)
        if self._file:
            is_readable = self.ended or not self._is_gzip(self._file)
            has_news = is_readable and self._file.has_changed
            self._queue = {self._file: self._queue.get(self._file)} if has_news else {}

    def _open(self) -> LogFile:
        if self.found.name != STANDARD_INPUT:
            # A follower opens a named pipe for writing too, so that it outlives each of its writers.
            path = Path(self.found.name)
            lasting = self._follow and os.access(path, os.W_OK) and path.is_fifo() and not path.is_symlink()
            mode = os.O_RDWR if lasting else os.O_RDONLY
            self._input = os.open(path, mode | os.O_NONBLOCK if self._follow else mode)
        elif sys.stdin is None:
            raise OSError("standard input is closed")
        else:
            try:
                self._input = os.dup(sys.stdin.fileno())
            except io.UnsupportedOperation:
                self._input = None
        with tempfile.TemporaryFile(prefix="alertsieve-") as copy:
            self._file = LogFile(self.found.name, Stamp.of(os.fstat(copy.fileno())))
            self._file.descriptor, self._file.held = os.dup(copy.fileno()), True
        self._rotation.files = [self._file]
        return self._file

    def _copy(self, file: LogFile) -> None:
        size = file.stamp.size
        limit = (size if self._is_gzip(file) or file.problem else file.covered) + READ_AHEAD
        deadline = time.monotonic() + 1
        while not self.ended and size < limit and time.monotonic() < deadline and self._is_ready():
            block = (
                sys.stdin.buffer.read(_BLOCK_SIZE)
                if self._input is None
                else os.read(self._input, _BLOCK_SIZE)
            )
            if not block:
                self.ended, file.done_at = True, None
            elif file.problem is None:
                while block:
                    written = os.pwrite(file.open(), block, size)
                    size, block = size + written, block[written:]
        # Once the input is known to be no log, there is no point in waiting for its end.
        self.ended |= file.problem is not None and not self._follow
        file.restat()

    def _is_ready(self) -> bool:
        if self._input is None:
            return True
        poll = select.poll()
        poll.register(self._input, select.POLLIN)
        return bool(poll.poll(0 if self._follow else 1000 * SETTLE_SECONDS))

    def _is_gzip(self, file: LogFile) -> bool:
        return os.pread(file.open(), len(GZIP_MAGIC), 0) == GZIP_MAGIC

    def _more_may_come(self) -> bool:
        return not self.ended

    def load(self, ledger: Ledger) -> None:
        if self._ledger is not ledger:
            self.stored.load()
            if self._file and (place := self._dropped_to):
                known = {each.row.id: each for each in ledger.beginning_with(place.generation.row.head)}
                self._file.place = place._replace(generation=known[place.generation.row.id])
                self._file.state = State.READING
            self._ledger = ledger

    def prepare(self, ledger: Ledger) -> None:
        self.load(ledger)
        file = self._file
        if file and (place := file.place) and not self._is_gzip(file):
            self._drop_stored_bytes(file, place, ledger)

    def claim(self, ledger: Ledger) -> bool:
        return True

    def _drop_stored_bytes(self, file: LogFile, place: Place, ledger: Ledger) -> None:
        """Make a hole of all but the edges, so that an endless pipe does not fill the disk."""
        stored = ledger.committed_length(place.generation) if self._has_grown(place) else 0
        if not 0 < stored <= place.position or stored < READ_AHEAD:
            return
        content, descriptor = file.content(), file.open()
        self._dropped_to = Place(place.generation, stored, place.origin, content.edges(stored).digest())
        keep_from = max(0, stored - 2 * EDGE_SIZE)
        kept = {0: content.read(0, EDGE_SIZE), keep_from: content.read(keep_from, file.stamp.size)}
        os.ftruncate(descriptor, 0)
        for offset, data in kept.items():
            os.pwrite(descriptor, data, place.origin + offset)

    def _has_grown(self, place: Place) -> bool:
        return place.position - (self._dropped_to.position if self._dropped_to else 0) > READ_AHEAD

    def problems(self) -> list[Problem]:
        return [self._failure] if self._failure else super().problems()

    @property
    def is_gone(self) -> bool:
        return False

    def close(self) -> None:
        super().close()
        if self._input is not None:
            os.close(self._input)
            self._input, self.ended = None, True
