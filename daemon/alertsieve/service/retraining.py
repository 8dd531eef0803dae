"""Retraining on a schedule, in a child process, when there are new labels."""

import logging
import subprocess
import sys
import threading
from contextlib import suppress

import msgspec

from alertsieve import times
from alertsieve.config.settings import Config, Training
from alertsieve_db.database import Database
from alertsieve_db.queries import control, models
from alertsieve_db.queries.daemons import is_locked

log = logging.getLogger(__name__)

LONGEST_CHECK = 10 * times.SECOND
# Held while a child lives, so that hosts do not all start one only to find the trainer's lock taken.
_LAUNCH_LOCK = "training child"


class Order(msgspec.Struct):
    """What the child is told, on its standard input: its arguments would show the password to `ps`."""

    location: str
    settings: Training
    home_networks: tuple[str, ...] | None


def is_due(database: Database, settings: Training) -> bool:
    with database.read() as connection:
        revision, last = control.read(connection).label_revision, models.last_training(connection)
    if last is None:
        return revision > 0
    # Whoever can take the trainer's lock knows that a training marked as running has died.
    if last["outcome"] == "running":
        return True
    wanted = revision > last["label_revision"] or last["outcome"] == "failed"
    return bool(wanted and times.now() - last["started_at"] >= times.duration(settings.every))


def check_seconds(settings: Training) -> float:
    return min(times.duration(settings.every), LONGEST_CHECK) / times.SECOND


class Retrainer:
    def __init__(self, database: Database, location: str) -> None:
        self._database, self._location = database, location
        self._child: subprocess.Popen[bytes] | None = None
        self._stopped = False
        self._guard = threading.Lock()
        # A child that is killed or crashes leaves no record, so nothing else would space the tries.
        self._rest = self._not_before = 0

    def check(self, config: Config) -> None:
        """Train if it is due and no other host is training. Returns when the child has finished."""
        settings = config.training
        if not settings.enabled or times.now() < self._not_before or not is_due(self._database, settings):
            return
        if not self._database.try_lock(_LAUNCH_LOCK):
            return
        try:
            if not is_locked(self._database, models.TRAINER_LOCK):
                self._train(Order(self._location, settings, config.home))
        finally:
            self._database.unlock(_LAUNCH_LOCK)

    def _train(self, order: Order) -> None:
        with self._guard:
            if self._stopped:
                return
            command = [sys.executable, "-P", "-m", "alertsieve.service.training_child"]
            self._child = child = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, bufsize=0
            )
        with child:
            assert child.stdin
            assert child.stdout
            # Its input stays open: the child ends when that closes, however this process dies.
            with suppress(BrokenPipeError):
                child.stdin.write(msgspec.json.encode(order) + b"\n")
            said = child.stdout.read().decode(errors="replace").strip().rpartition("\n")[2]
            child.wait()
        if child.returncode and not self._stopped:
            cause = f"killed by signal {-child.returncode}" if child.returncode < 0 else said
            log.error("training failed, so the active model stays: %s", cause)
            self._not_before = times.now() + self._rest
            self._rest = min(2 * self._rest + LONGEST_CHECK, times.duration(order.settings.every))
        else:
            self._rest = 0
            if said:
                log.info("training: %s", said)

    def stop(self) -> None:
        with self._guard:
            self._stopped = True
            if self._child is not None:
                self._child.kill()
