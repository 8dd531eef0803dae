"""Following the sources until told to stop, through whatever happens to the database."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

from alertsieve.admin.disk import DiskGuard
from alertsieve.config.settings import Config
from alertsieve.errors import UserError
from alertsieve.forwarding.forwarder import Forwarding
from alertsieve.pipeline.commit import Stored
from alertsieve.pipeline.pipeline import Pipeline
from alertsieve.pipeline.reconciling import Reconciler
from alertsieve.service import process_tuning
from alertsieve.tail.batch import Batch, Conflict, Watch
from alertsieve.tail.live_reader import LiveReader
from alertsieve_db.database import Database
from alertsieve_db.errors import Unavailable

log = logging.getLogger(__name__)

POLL_SECONDS = 1.0
GIVE_BACK_ALERTS = 200_000
_STARTING = "starting"
_MOST_WARNINGS = 20


class Follower:
    """Stores what the sources bring. Only `run` touches reader and pipeline: the rest is for any thread."""

    def __init__(
        self,
        database: Database,
        watches: Sequence[Watch],
        config: Config,
        on_state: Callable[[str | None], None] = lambda trouble: None,
    ) -> None:
        """`on_state` hears, on starting and at each change, why nothing is being stored, or None."""
        self._database, self._on_state = database, on_state
        self._wanted = self._applied = (watches, config)
        self._pipeline = Pipeline(database, config)
        self._reader = LiveReader(watches, database)
        self._reconciler = Reconciler(database)
        self._disk_guard = DiskGuard(database, config.disk)
        self.forwarding = Forwarding(database)
        self._stopping = threading.Event()
        self._in_doubt = False
        self._trouble: str | None = _STARTING
        self._reported: set[tuple[str, str]] = set()
        self._reported_at = time.monotonic()
        # What needs saying only once.
        self._told: set[tuple[str, str]] = set()
        self._repeating: set[int] = set()
        self.stored = Stored()
        # When it last finished a step, be that a batch, an idle look or a try at a database that is down.
        self.moved_at = time.monotonic()

    def run(self) -> None:
        """Follow until `stop`, and leave every batch either committed or unread."""
        with closing(self.forwarding), closing(self._pipeline):
            try:
                while not self._stopping.is_set():
                    self._step()
            finally:
                self._reader.close()

    def stop(self) -> None:
        self._stopping.set()
        self._reader.wake()

    def reconfigure(self, watches: Sequence[Watch], config: Config) -> None:
        """Change the sources and settings, between two batches."""
        self._wanted = (watches, config)
        self._reader.wake()

    def doubt_locks(self) -> None:
        """Take the locks again: another thread has lost the database, and with it those of all threads."""
        self._in_doubt = True

    def _step(self) -> None:
        self.moved_at = time.monotonic()
        try:
            if self._in_doubt:
                self._in_doubt = False
                self._pipeline.reset()
                self._reader.reset()
                self._reconciler = Reconciler(self._database)
            self._apply_settings()
            self._catch_up()
        except (Unavailable, Conflict) as error:
            self._in_doubt = True
            self._note(str(error))
            self._stopping.wait(POLL_SECONDS)
        else:
            self._reader.wait(POLL_SECONDS)

    def _apply_settings(self) -> None:
        if (wanted := self._wanted) is not self._applied:
            watches, config = wanted
            self._disk_guard = DiskGuard(self._database, config.disk)
            try:
                self._pipeline.reconfigure(config)
                if watches != self._applied[0]:
                    old, self._reader = self._reader, LiveReader(watches, self._database)
                    old.close()
            except UserError as error:
                log.error("keeping the previous sources or rules: %s", error)
                wanted = self._wanted = (self._applied[0], config)
            self._applied = wanted
        self.forwarding.reconfigure(self._applied[1].output)

    def _catch_up(self) -> None:
        self._disk_guard.require_room()
        if self._trouble == _STARTING:
            # Readiness must not wait for a backlog, nor for a model to load.
            self._note(None)
        idle = True
        for batch, stored in self._pipeline.store(self._reconciler.batches(self._batches())):
            idle, self.moved_at = False, time.monotonic()
            self.forwarding.wake()
            self._note(None)
            before = self.stored.alerts
            self.stored.add(stored)
            if before // GIVE_BACK_ALERTS != self.stored.alerts // GIVE_BACK_ALERTS:
                process_tuning.give_back()
            if stored.rejected:
                log.warning("%s has records that cannot be read; `alertsieve rejects` lists them", batch.path)
            self._tell_of(batch)
        if idle:
            self._pipeline.refresh()
            self._note(None)
        self._report_problems()

    def _tell_of(self, batch: Batch) -> None:
        for note in batch.notes:
            log.warning("%s: %s", batch.path, note)
        if batch.duplicates and batch.source_id not in self._repeating:
            self._repeating.add(batch.source_id)
            log.info(
                "%s repeats alerts of %s, which says more, so only its other alerts are stored",
                batch.path,
                batch.duplicates[0],
            )
        if time.monotonic() - self._reported_at > POLL_SECONDS:
            # A daemon that is behind must not keep its warnings until it has caught up.
            self._report_problems()

    def _report_problems(self) -> None:
        self._reported_at = time.monotonic()
        problems = {(problem.path, problem.message) for problem in self._reader.problems()}
        new, self._reported = sorted(problems - self._reported), problems
        for path, message in new[:_MOST_WARNINGS]:
            log.warning("%s: %s", path, message)
        if more := len(new[_MOST_WARNINGS:]):
            log.warning(
                "%d more files have problems; `alertsieve status --all-sources` lists those that matter", more
            )
        for passed in sorted(self._reader.passed_over().items() - self._told):
            self._told.add(passed)
            log.info("passing over %s: %s", *passed)

    def _batches(self) -> Iterator[Batch]:
        for batch in self._reader.batches():
            yield batch
            if self._stopping.is_set() or self._wanted is not self._applied:
                return
            self._disk_guard.require_room()

    def _note(self, trouble: str | None) -> None:
        before, self._trouble = self._trouble, trouble
        if trouble == before:
            return
        if trouble is None and before != _STARTING:
            log.info("going on")
        elif trouble is not None and before in (None, _STARTING):
            log.warning("pausing, and losing nothing: %s", trouble)
        self._on_state(trouble)
