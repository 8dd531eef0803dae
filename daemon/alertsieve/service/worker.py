"""The daemon's work, from waiting for its database to closing it."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from alertsieve.config.settings import Config
from alertsieve.formats.parser import Parser
from alertsieve.health.presence import Presence
from alertsieve.pipeline.commit import Stored
from alertsieve.service import notify
from alertsieve.service.follower import POLL_SECONDS, Follower
from alertsieve.service.schedule import Schedule
from alertsieve.tail.batch import Watch
from alertsieve.triage import model_archive
from alertsieve.triage.rule_files import read_rules
from alertsieve_db.database import Database
from alertsieve_db.errors import Unavailable

log = logging.getLogger(__name__)

# Several times the longest that a call may wait for a database that is locked or gone.
STUCK_SECONDS = 150


@dataclass(frozen=True)
class Plan:
    """All that the daemon is told to do, checked before any of it takes effect."""

    location: str
    watches: Sequence[Watch]
    config: Config

    def __post_init__(self) -> None:
        for watch in self.watches:
            Parser(watch.options)
        if self.config.triage.rules:
            read_rules(Path(self.config.triage.rules))


class Worker:
    """Follows and keeps the schedule. `run` takes a thread; the rest never waits for the database."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._follower: Follower | None = None
        self._schedule: Schedule | None = None
        self._presence: Presence | None = None
        self._stopping = threading.Event()
        self._guard = threading.Lock()
        self._trouble: str | None = "starting"
        self._tried_at = time.monotonic()
        self._is_ready = False

    @property
    def stored(self) -> Stored:
        return self._follower.stored if self._follower else Stored()

    @property
    def is_stuck(self) -> bool:
        moved_at = self._follower.moved_at if self._follower else self._tried_at
        return time.monotonic() - moved_at > STUCK_SECONDS

    def trouble(self) -> str | None:
        """Why alerts are not being stored, if they are not."""
        return f"stuck for over {STUCK_SECONDS} s" if self.is_stuck else self._trouble

    def run(self) -> None:
        if (database := self._open_patiently()) is None:
            return
        with database:
            self._presence = presence = Presence(database)
            with self._guard:
                if self._stopping.is_set():
                    return
                plan = self.plan
                self._follower = follower = Follower(database, plan.watches, plan.config, self._announce)
                self._schedule = schedule = Schedule(
                    database, plan.location, lambda: self._renew(presence, follower), follower.doubt_locks
                )
                schedule.reconfigure(plan.config)
            log.info(
                "following %s into %s", ", ".join(watch.pattern for watch in plan.watches), database.name
            )
            with closing(schedule):
                follower.run()
            presence.withdraw()

    def reconfigure(self, plan: Plan) -> None:
        with self._guard:
            self.plan = plan
            if self._follower and self._schedule:
                self._follower.reconfigure(plan.watches, plan.config)
                self._schedule.reconfigure(plan.config)

    def stop(self) -> None:
        self._stopping.set()
        with self._guard:
            if self._follower:
                self._follower.stop()
            if self._presence:
                # At once, or a stop that cannot wait for its batch would look like a death.
                threading.Thread(target=self._presence.withdraw, daemon=True).start()

    def _open_patiently(self) -> Database | None:
        while not self._stopping.is_set():
            self._tried_at = time.monotonic()
            try:
                return Database.open(self.plan.location)
            except Unavailable as error:
                log.warning("waiting: %s", error)
                # Ready all the same, or a database that is down would hold up the host's boot.
                self._announce(str(error))
                self._stopping.wait(POLL_SECONDS)
        return None

    def _renew(self, presence: Presence, follower: Follower) -> None:
        presence.renew(self.trouble() if self._is_ready else None, follower.forwarding.trouble())

    def _announce(self, trouble: str | None) -> None:
        self._trouble = trouble
        status = f"paused: {trouble}" if trouble else "following"
        if self._is_ready:
            notify.send(status=status)
            return
        self._is_ready = True
        notify.send(ready=1, status=status)
        threading.Thread(target=model_archive.import_libraries, name="warm", daemon=True).start()
