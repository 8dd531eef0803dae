"""One log across its rotations: which of its files to read next."""

import math
import time
from collections.abc import Collection

from alertsieve.formats.base import Parsed, WrongFileError
from alertsieve.formats.parser import Parser
from alertsieve.tail.batch import Batch, Problem, printable
from alertsieve.tail.discovery import names
from alertsieve.tail.discovery.survey import Choice, Found
from alertsieve.tail.files.log_file import GoneError, LogFile, State
from alertsieve.tail.files.permission_errors import cannot_read
from alertsieve.tail.files.rotation import Allowance, Rotation
from alertsieve.tail.gaps import Gaps, Losses
from alertsieve.tail.positions.ledger import Ledger
from alertsieve.tail.positions.stored_source import StoredSource
from alertsieve.tail.reading.base import FileInSource, Outcome, Step
from alertsieve.tail.reading.job import FileJob
from alertsieve.tail.reading.sniffing import SAMPLE_SIZE
from alertsieve_db.queries.ingest.positions import Advance, Checkpoint, FileRow

# A gzip file that changed this recently, and whose original is still there, is still being written.
_COMPRESSING_SECONDS = 2.0
_JUDGE_AGAIN_SECONDS = 10.0


class Source:
    def __init__(
        self,
        found: Found,
        stored: StoredSource,
        parser: Parser,
        allowance: Allowance,
        gaps: Gaps | None,
        *,
        follow: bool,
    ) -> None:
        self.found = found
        self.stored = stored
        self._losses = Losses(stored, gaps) if gaps else None
        self._parser = parser
        self._follow = follow
        self._rotation = Rotation(allowance)
        # The files with something to read, in order, each with its job once that has begun.
        self._queue: dict[LogFile, FileJob | None] = {}
        self._ledger: Ledger | None = None
        self.is_taken = False
        self._live_file_is_next = False
        # Set when a file turns out to have been replaced, until the folder has been surveyed again.
        self.needs_survey = False
        # When a file whose last change was too recent to trust is to be looked at again.
        self.due: float | None = None
        # While it is held, nothing is read. With limits, each inode is read only up to its size there.
        self.is_held = False
        self.limits: dict[int, int] | None = None
        self._looked_at = self._caught_up_at = -math.inf

    def look(self, hinted: Collection[str]) -> None:
        """See which files have changed, and open them. This works while the database is down."""
        self._caught_up_at, self._looked_at = self.caught_up_at, time.monotonic()
        self.needs_survey = False
        relisted = self._rotation.relist(self.found)
        if (polled := self._rotation.poll(hinted)) is None:
            self.needs_survey = True
            return
        self._enqueue(self._rotation.files if relisted else polled, in_order=relisted)
        if self._follow:
            self._hold_files()

    def _hold_files(self) -> None:
        if self.files and self.stored.has_history and not self.is_in_crowd:
            self._rotation.hold(self.files[-1])
        if self._queue:
            self._rotation.hold_unread(self._queue)

    def _enqueue(self, files: list[LogFile], *, in_order: bool) -> None:
        self.due = None
        if in_order:
            wanted = (file for file in files if file in self._queue or self._has_news(file))
            self._queue = {file: self._queue.get(file) for file in wanted}
        else:
            # New work goes last, so that late writes to an old file cannot starve the live one.
            self._queue |= {file: self._queue.get(file) for file in files if self._has_news(file)}

    def _has_news(self, file: LogFile) -> bool:
        if file.has_changed:
            return not self._is_being_compressed(file) and not _was_just_refused(file)
        waits = file.remnant and not file.is_finished and file.problem is None
        return bool(waits) and self._rotation.is_closed(file)

    def _is_being_compressed(self, file: LogFile) -> bool:
        return (
            self._follow
            and time.monotonic() - file.settles_at < _COMPRESSING_SECONDS
            and (original := names.uncompressed(file.path)) != file.path
            and original in self.found.paths
        )

    def load(self, ledger: Ledger) -> None:
        """Learn from the database how far each file has been read."""
        if self._ledger is ledger:
            return
        rows = {row.inode: (row, generation) for row, generation in self.stored.load()}
        live = self.stored.live_inode
        last = rows[live][0] if live in rows else None
        stray = None
        if self._follow and live in rows and all(file.inode != live for file in self._rotation.files):
            stray = self._rotation.recover(self.found.folder, rows[live][0].inode)
        for file in self._rotation.files:
            file.forget()
            if file.inode in rows:
                row, generation = rows.pop(file.inode)
                file.resume(row, ledger.adopt(generation))
        # The inode alone does not show that it is the same file, and not a later user of the number.
        if stray and not stray.is_as_left():
            self._rotation.release(stray)
        if self._losses and last and (live in rows or (stray and stray not in self.files)):
            self._losses.live_file_is_gone(self.found, last)
        # A one-off read sees only the files it was given, so it cannot tell that the others are gone.
        self._rotation.vanished = set(rows) if self._follow else set()
        self._ledger, self._queue = ledger, {}
        self._enqueue(self._rotation.files, in_order=True)

    def prepare(self, ledger: Ledger) -> None:
        """Load positions. A follower also takes the lock and closes the files that it has done with."""
        # A second daemon should say at once that a named source is taken, not at its first alert.
        if self._follow and self.found.choice is Choice.NAMED:
            if self.claim(ledger):
                self.stored.id()
        else:
            self.load(ledger)
            if self._follow and self._queue:
                self.claim(ledger)
        if self._follow:
            self._rotation.release_idle(
                lambda file: self.is_taken or self._is_stored(file, ledger), sparingly=self.is_in_crowd
            )
        if self._losses and self._ledger and not self.is_taken:
            self._losses.check_for_rotation(self.found, self.files, was_open=not self.is_in_crowd)

    def claim(self, ledger: Ledger) -> bool:
        """Become the source's one reader, unless another process is."""
        if not self.stored.locked:
            self.is_taken = not self.stored.lock()
            if self.is_taken:
                self._queue = {}
            elif self.stored.is_shared:
                # Another process may have read on while the lock was not ours.
                self._ledger = None
        if self.stored.locked:
            self.load(ledger)
        return self.stored.locked

    def _is_stored(self, file: LogFile, ledger: Ledger) -> bool:
        return file not in self._queue and (file.place is None or ledger.is_committed(file.place.generation))

    @property
    def is_busy(self) -> bool:
        return bool(self._queue) and not self.needs_survey and not self.is_held

    @property
    def has_work(self) -> bool:
        return bool(self._queue) or self.needs_survey

    @property
    def caught_up_at(self) -> float:
        """All that had been written by then has been read. On the monotonic clock."""
        return self._caught_up_at if self.has_work else self._looked_at

    @property
    def is_identifying(self) -> bool:
        return self.needs_survey or any(not file.is_checked and file.stamp.size for file in self._queue)

    @property
    def is_in_crowd(self) -> bool:
        return self.stored.shared_lock is not None

    @property
    def is_lively(self) -> bool:
        return self.has_work or self.due is not None or self._rotation.holds_any

    @property
    def files(self) -> list[LogFile]:
        """The source's files, oldest first."""
        return self._rotation.files

    @property
    def modified(self) -> float:
        return self._rotation.files[-1].modified if self._rotation.files else 0.0

    def unread(self) -> list[LogFile]:
        return list(self._queue)

    def step(self) -> Batch | None:
        """Take one step of the next file's job, and return what it gives to store."""
        file = self._next_file()
        job = self._queue[file] = self._queue[file] or self._new_job(file)
        step = self._attempt(job)
        if step.outcome is Outcome.CHANGED:
            self._start_over(file)
            return None
        batch = self._batch(job, step)
        if step.outcome is Outcome.DONE:
            self._dequeue(file)
        return batch

    def _new_job(self, file: LogFile) -> FileJob:
        assert self._ledger
        at = FileInSource(
            file, self.found, self._rotation, self.stored, self._ledger, self._parser, self._more_may_come()
        )
        limit = None if self.limits is None else self.limits.get(file.inode, 0 if self._follow else None)
        return FileJob(at, limit)

    def _attempt(self, job: FileJob) -> Step:
        file = job.at.file
        try:
            return job.step()
        except GoneError:
            return Step(Outcome.CHANGED)
        except WrongFileError as error:
            file.problem = Problem(printable(file.path), str(error), self.found.choice > Choice.FOLDER)
            file.done_at = file.stamp.digest() if time.monotonic() >= file.settles_at else None
            if file.held and not self.found.is_pipe:
                self._rotation.release(file)
        except OSError as error:
            file.problem = Problem(printable(file.path), cannot_read(file.path, error), True)
        file.covered = file.stamp.size
        return Step(Outcome.DONE)

    def _batch(self, job: FileJob, step: Step) -> Batch | None:
        if step.read is None and step.outcome is not Outcome.SEARCHING:
            return None
        # A search gives a batch without records, which tells the caller how far it has got.
        parsed = step.read.parsed if step.read else Parsed.nothing()
        checkpoint = self._checkpoint(job, step.read.advances) if step.read else Checkpoint()
        path = printable(job.at.file.path)
        return Batch(self.found.watch.sensor, self.stored.id(), path, parsed, step.size, checkpoint)

    def _checkpoint(self, job: FileJob, advances: tuple[Advance, ...]) -> Checkpoint:
        """All that a read changes in the database, apart from its records."""
        file, stored = job.at.file, self.stored
        assert file.place
        generation, *place = file.place
        stamp = file.done_at if file.is_finished else None
        row = FileRow._make((stored.id(), file.inode, generation.row.id, *place, file.is_finished, stamp))
        if advances or stored.shown is None or job.at.is_newest:
            stored.shown = printable(file.path), job.offset, max(job.offset, job.stamp.size)
        vanished, self._rotation.vanished = tuple(self._rotation.vanished), set()
        files = () if self.found.is_pipe else (row,)
        return Checkpoint(advances, files, vanished, stored.note_read(row, is_live=job.at.is_live))

    def _start_over(self, file: LogFile) -> None:
        if self._losses:
            self._losses.check_for_truncation(self.found, file, is_newest=file is self.files[-1])
        file.forget()
        file.rest()
        self._queue[file], self.needs_survey = None, True

    def _dequeue(self, file: LogFile) -> None:
        del self._queue[file]
        file.rest()
        if file.has_changed and file.problem is None:
            self.due = min(self.due or file.settles_at, file.settles_at)
        if self._follow and self.limits is not None:
            self._use_up_limit(self.limits, file)

    def _use_up_limit(self, limits: dict[int, int], file: LogFile) -> None:
        limits.pop(file.inode, None)
        if not any(other.inode in limits for other in self._queue):
            # What is left came later, and waits to be given limits of its own.
            self.limits, self.is_held = None, bool(self._queue)
            self.due = time.monotonic() if self._queue else self.due

    def _more_may_come(self) -> bool:
        return self._follow

    def _next_file(self) -> LogFile:
        oldest, newest = next(iter(self._queue)), next(reversed(self._queue))
        # Checking a large gzip copy takes seconds, for which the live file should not have to wait.
        may_overtake = self._queue[oldest] and oldest.state is State.UNKNOWN and newest.is_checked
        self._live_file_is_next = bool(may_overtake) and not self._live_file_is_next
        return newest if self._live_file_is_next else oldest

    def problems(self) -> list[Problem]:
        if self.is_taken:
            message = "another alertsieve process is reading this source"
            return [Problem(printable(self.found.name), message, True)]
        return [file.problem for file in self._rotation.files if file.problem]

    @property
    def holds_no_log(self) -> bool:
        return all(
            file.problem and not file.problem.fatal and not file.place for file in self._rotation.files
        )

    def pending_bytes(self) -> int:
        return sum(max(0, file.stamp.size - file.covered) for file in list(self._queue))

    @property
    def is_gone(self) -> bool:
        return not self._rotation.files

    def reset(self) -> None:
        self.stored.unlock()
        self._ledger = None
        self.limits = None
        for file in self._rotation.files:
            file.forget()
        self._queue = dict.fromkeys(self._rotation.files)

    def close(self) -> None:
        self.stored.unlock()
        self._rotation.close()


def _was_just_refused(file: LogFile) -> bool:
    """Whether a growing file was lately found to be no log, and need not be judged again yet."""
    return (
        file.problem is not None
        and SAMPLE_SIZE < file.covered < file.stamp.size
        and time.monotonic() - file.read_at < _JUDGE_AGAIN_SECONDS
    )
