"""Sending an output its alerts, at least once, from a thread of its own."""

import logging
import threading
import time
import traceback
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from sqlalchemy import Connection

from alertsieve import times
from alertsieve.config.outputs import Output
from alertsieve.forwarding.export import ENCODERS
from alertsieve.forwarding.sinks.base import Sink
from alertsieve.forwarding.sinks.file import FileSink
from alertsieve.forwarding.sinks.syslog import DatagramSink, StreamSink
from alertsieve.forwarding.sinks.webhook import WebhookSink
from alertsieve.serialising import fields
from alertsieve.text import plain
from alertsieve_db.database import Database
from alertsieve_db.errors import StoreError
from alertsieve_db.queries import control, forwarding
from alertsieve_db.queries.row_dicts import RowDict, add_attachments

log = logging.getLogger(__name__)

# Other processes store and release alerts too, and cannot wake this one.
POLL_SECONDS = 2.0
# Lets alerts gather, so that a busy sensor does not cost a query for every commit.
GATHER_SECONDS = 0.1
LONGEST_RETRY_SECONDS = 10.0
PAGE = 2000
MOST_FOLDED_GROUPS = 20_000

SINKS: dict[str, type[Sink]] = {
    "file": FileSink,
    "udp": DatagramSink,
    "tcp": StreamSink,
    "tls": StreamSink,
    "http": WebhookSink,
    "https": WebhookSink,
}


# The database's lock belongs to the process, in which an old and a new forwarder overlap after a reload.
_turns: defaultdict[tuple[str, str], threading.Lock] = defaultdict(threading.Lock)

FINISH_SECONDS = 0.7


def backlog(connection: Connection, output: Output) -> int:
    """How many alerts the output's receiver is not yet known to have."""
    reached = forwarding.positions(connection, output.name)
    if not (reached or output.backfill):
        return 0
    return sum(
        forwarding.count(connection, waiting, suppressed=output.include_suppressed)
        for waiting in forwarding.backlogs(connection, reached)
    )


class Fold:
    """Passes the first alert of each group and verdict, and holds the rest back as one."""

    def __init__(self) -> None:
        self._repeats: dict[tuple[int, int], RowDict | None] = {}

    def __len__(self) -> int:
        return len(self._repeats)

    def firsts(self, alerts: Iterable[RowDict]) -> list[RowDict]:
        passed = []
        for alert in alerts:
            key = alert["group_id"], alert["decision"]
            if key not in self._repeats:
                self._repeats[key] = None
                passed.append(alert | {"count": 1})
                continue
            before = self._repeats[key] or {"count": 0, "first_time": alert["time"]}
            self._repeats[key] = alert | {"count": before["count"] + 1, "first_time": before["first_time"]}
        return passed

    def repeats(self) -> list[RowDict]:
        """The latest repeat of each, with the `count` of alerts that it stands for."""
        return [alert for alert in self._repeats.values() if alert]


@dataclass
class _Round:
    """What has been sent since the positions were last saved. After a failure it is all sent again."""

    reached: dict[int, int]
    fold: Fold = field(default_factory=Fold)
    began: float | None = None
    unconfirmed_since: float | None = None


class Forwarder:
    def __init__(self, database: Database, output: Output) -> None:
        self.output = output
        # Why it is not delivering, or None.
        self.problem: str | None = None
        self._database = database
        self._lock_name = f"output {output.name}"
        self._sink = SINKS[output.scheme](output)
        self._round_seconds = (
            times.duration(output.fold) / times.SECOND if output.fold else self._sink.lingers
        )
        self._round: _Round | None = None
        self._mark = ""
        self._woken, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name=self._lock_name, daemon=True)

    def start(self) -> None:
        """Start sending. Call it before any alert is stored, and again if it raises StoreError."""
        with self._database.write() as connection:
            forwarding.begin(connection, self.output.name, backfill=self.output.backfill)
            self._mark = control.ensure_forwarding_mark(connection)
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopping.set()
        self._woken.set()

    def join(self, seconds: float) -> None:
        """After `stop`, give it time to save its positions, which spares the receiver some repeats."""
        if self._thread.is_alive():
            self._thread.join(seconds)

    def _run(self) -> None:
        with _turns[self._database.name, self.output.name]:
            retry_seconds, stopping = 0.25, False
            while not stopping:
                stopping = self._stopping.is_set()
                self._woken.clear()
                try:
                    rest = self._step(stopping=stopping)
                except Exception as error:
                    self._fail(error)
                    self._stopping.wait(retry_seconds)
                    retry_seconds = min(retry_seconds * 2, LONGEST_RETRY_SECONDS)
                    continue
                if self.problem is None:
                    retry_seconds = 0.25
                if rest > 0 and not self._stopping.is_set() and self._woken.wait(rest):
                    self._stopping.wait(GATHER_SECONDS)
            self._sink.close()
            with suppress(StoreError):
                self._database.unlock(self._lock_name)

    def _step(self, *, stopping: bool) -> float:
        """Send a page from each feed. Returns how long there is nothing more to do."""
        if stopping and self._round is None:
            return 0
        if not self._database.try_lock(self._lock_name):
            self._abandon()
            return POLL_SECONDS
        current, alerts, advanced = self._read()
        now = time.monotonic()
        if advanced and current.began is None:
            current.began = now
        self._send(current, current.fold.firsts(alerts) if self.output.fold else alerts)
        if current.began is None:
            self._round, self.problem = None, None
            return POLL_SECONDS

        ends = current.began + self._round_seconds
        if stopping or now >= ends or len(current.fold) > MOST_FOLDED_GROUPS:
            self._complete(current)
        elif current.unconfirmed_since and now >= current.unconfirmed_since + self._sink.lingers:
            self._sink.confirm()
            current.unconfirmed_since = None
        if len(alerts) >= PAGE:
            return 0
        return min(ends - now, POLL_SECONDS) if self._round else POLL_SECONDS

    def _read(self) -> tuple[_Round, list[RowDict], bool]:
        alerts: list[RowDict] = []
        with self._database.read() as connection:
            current = self._round = self._round or _Round(forwarding.positions(connection, self.output.name))
            backlogs = forwarding.backlogs(connection, current.reached)
            for waiting in backlogs:
                page, current.reached[waiting.feed] = forwarding.next_alerts(
                    connection,
                    waiting,
                    fields.columns(payloads=self.output.payloads),
                    PAGE,
                    suppressed=self.output.include_suppressed,
                )
                alerts += page
            if self.output.payloads and alerts:
                add_attachments(connection, alerts)
        return current, alerts, bool(backlogs)

    def _send(self, current: _Round, alerts: Sequence[RowDict]) -> None:
        if alerts:
            encode = ENCODERS[self.output.format]
            marked: list[RowDict] = [fields.worded(alert) | {"mark": self._mark} for alert in alerts]
            self._sink.send([(alert["verdict"], encode(alert).encode()) for alert in marked])
            current.unconfirmed_since = current.unconfirmed_since or time.monotonic()

    def _complete(self, current: _Round) -> None:
        self._send(current, current.fold.repeats())
        self._sink.confirm()
        with self._database.write() as connection:
            forwarding.advance(connection, self.output.name, current.reached)
        if self.problem:
            log.info("output %s is delivering again", plain(self.output.name))
        self._round, self.problem = None, None

    def _abandon(self) -> None:
        self._sink.close()
        self._round = None

    def _fail(self, error: Exception) -> None:
        self._abandon()
        if isinstance(error, OSError | StoreError):
            problem = plain(getattr(error, "strerror", None) or error)
        else:
            # Nothing is known of an unexpected error's text, which may hold a secret.
            origin = traceback.extract_tb(error.__traceback__)[-1]
            problem = f"{type(error).__name__} at {origin.filename}:{origin.lineno}"
        if problem != self.problem:
            where = plain(f"{self.output.name} ({self.output.destination})")
            log.warning("output %s: %s; its alerts wait in the database", where, problem)
        self.problem = problem


class Forwarding:
    """The running outputs, kept in step with the configuration."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._running: list[Forwarder] = []

    def reconfigure(self, outputs: Sequence[Output]) -> None:
        """Stop those that have gone or changed, and start the new. After a failure, call it again."""
        for forwarder in list(self._running):
            if forwarder.output not in outputs:
                forwarder.stop()
                self._running.remove(forwarder)
        for output in outputs:
            if all(output != forwarder.output for forwarder in self._running):
                forwarder = Forwarder(self._database, output)
                forwarder.start()
                self._running.append(forwarder)

    def wake(self) -> None:
        for forwarder in self._running:
            forwarder.wake()

    def trouble(self) -> str | None:
        failing = [each for each in list(self._running) if each.problem]
        return "; ".join(f"output {each.output.name} is failing: {each.problem}" for each in failing) or None

    def close(self) -> None:
        running, deadline = list(self._running), time.monotonic() + FINISH_SECONDS
        self.reconfigure(())
        for forwarder in running:
            forwarder.join(max(deadline - time.monotonic(), 0))
