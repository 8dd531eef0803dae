"""Removing old alerts, in steps so short that ingest hardly notices."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl

from alertsieve import times
from alertsieve.admin import removal
from alertsieve.admin.disk import MB
from alertsieve.admin.removal import Policy, Tier
from alertsieve.config.settings import Retention
from alertsieve.text import counted
from alertsieve_db.admin import removing, space
from alertsieve_db.database import Database
from alertsieve_db.queries import control, selection, totals
from alertsieve_db.queries.ingest import streams

LOCK = "retention"
IDS_AT_A_TIME = 2000
_MODELS_AT_A_TIME = 10


@dataclass
class Pruned:
    alerts: int = 0
    groups: int = 0
    rejects: int = 0
    models: int = 0
    signatures: int = 0
    # Bytes over `max_size_mb` that nothing may be removed for.
    excess: int = 0

    def __str__(self) -> str:
        counts = {"alert": self.alerts, "group": self.groups, "unreadable record": self.rejects}
        counts |= {"model": self.models, "signature": self.signatures}
        return ", ".join(counted(count, noun) for noun, count in counts.items())


class Pruner:
    """One pass. It rests for as long as each step took, so that writers get their turns."""

    def __init__(self, database: Database, settings: Retention, stopping: threading.Event) -> None:
        self._database, self._settings, self._stopping = database, settings, stopping
        self._pruned = Pruned()
        self._newest_removed = 0

    def run(self) -> Pruned | None:
        """Remove what the settings allow, and say what went. None if another process is at it."""
        if not self._database.try_lock(LOCK):
            return None
        try:
            if self._settings.keep:
                self._by_age(times.now() - times.duration(self._settings.keep))
            if self._settings.max_size_mb:
                self._by_size(self._settings.max_size_mb * MB)
            if not self._stopping.is_set():
                with self._database.write() as connection:
                    control.set_excess(connection, self._pruned.excess, times.now())
            more = self._pruned != Pruned(excess=self._pruned.excess)
            while more and not self._stopping.is_set():
                with self._step():
                    more = space.give_back(self._database)
        finally:
            self._database.unlock(LOCK)
        return self._pruned

    def count_old(self) -> int:
        """How many alerts `keep` would remove."""
        if not self._settings.keep:
            return 0
        policy = self._policy(times.now() - times.duration(self._settings.keep))
        return sum(map(len, self._removable(policy, Tier.OPEN)))

    def _policy(self, before: int | None) -> Policy:
        with self._database.read() as connection:
            return Policy.read(connection, before)

    def _by_age(self, before: int) -> None:
        policy = self._policy(before)
        for ids in self._removable(policy, Tier.OPEN):
            self._remove(ids, policy, Tier.OPEN)
        self._remove_unused(before)

    def _by_size(self, limit: int) -> None:
        """Remove closed alerts until the data fits. Open ones stay: the disk guard stops ingest instead."""
        if not (share := self._share_over(limit)):
            return
        policy = self._policy(None)
        for tier in (Tier.NOISE, Tier.CLOSED):
            goal = self._goal(share)
            for ids in self._removable(policy, tier):
                self._remove(ids, policy, tier)
                if self._pruned.alerts >= goal:
                    self._remove_unused(self._newest_removed)
                    if not (share := self._share_over(limit)):
                        return
                    goal = self._goal(share)
            self._remove_unused(self._newest_removed)
            if not (share := self._share_over(limit)):
                return
        if not self._stopping.is_set():
            self._pruned.excess = round(limit * share / (1 - share))

    def _share_over(self, limit: int) -> float:
        """The share of the data that is beyond a limit."""
        with self._database.read() as connection:
            return max(1 - limit / space.in_use(connection), 0)

    def _goal(self, share: float) -> int:
        # Half of what seems needed, since alerts differ in size and a removal cannot be undone.
        with self._database.read() as connection:
            return self._pruned.alerts + math.ceil(totals.alerts_kept(connection) * share / 2)

    def _removable(self, policy: Policy, tier: Tier) -> Iterator[list[int]]:
        with self._database.read() as connection:
            done, newest = 0, selection.last_alert_id(connection)
        while done < newest and not self._stopping.is_set():
            with self._step(), self._database.read() as connection:
                first = removing.next_alert_id(connection, done) or newest
                done = first + IDS_AT_A_TIME - 1
                ids = policy.removable(connection, first, done, tier)["id"].sort().to_list()
            if ids:
                yield ids

    def _remove(self, ids: list[int], policy: Policy, tier: Tier) -> None:
        now = times.now()
        with self._step(), self._database.write() as connection:
            streams.lock_sensors(connection, removing.sensors_of(connection, ids))
            # Again under the locks, since an analyst may have acted meanwhile.
            alerts = policy.removable(connection, ids[0], ids[-1], tier).filter(pl.col("id").is_in(ids))
            if alerts.is_empty():
                return
            emptied = removal.remove(connection, alerts, now)
        self._pruned.alerts += alerts.height
        self._pruned.groups += emptied
        self._newest_removed = min(max([self._newest_removed, *alerts["time"].top_k(1)]), now)

    def _remove_unused(self, before: int) -> None:
        with self._step(), self._database.read() as connection:
            unused = removing.unused_signatures(connection)
        for some in unused.iter_slices(IDS_AT_A_TIME):
            if self._stopping.is_set():
                return
            with self._step(), self._database.write() as connection:
                streams.lock_all_sensors(connection)
                self._pruned.signatures += removing.remove_signatures(connection, some)
        while not self._stopping.is_set():
            with self._step(), self._database.write() as connection:
                rejects = removing.remove_rejects(connection, before, IDS_AT_A_TIME)
                models = removing.remove_models(connection, before, _MODELS_AT_A_TIME)
            self._pruned.rejects += rejects
            self._pruned.models += models
            if not rejects and not models:
                return

    @contextmanager
    def _step(self) -> Iterator[None]:
        started = time.monotonic()
        yield
        self._stopping.wait(time.monotonic() - started)
