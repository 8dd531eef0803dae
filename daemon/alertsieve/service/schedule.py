"""The daemon's periodic jobs."""

import logging
import threading
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

from apscheduler.schedulers.background import BackgroundScheduler

from alertsieve import times
from alertsieve.admin.disk import over_limit
from alertsieve.admin.retention import Pruner
from alertsieve.config.settings import Config, Retention
from alertsieve.health import presence
from alertsieve.service import retraining
from alertsieve_db.database import Database
from alertsieve_db.errors import StoreError, Unavailable

log = logging.getLogger(__name__)

# A daemon that is restarted often must still prune, but not before it has started on its sources.
_FIRST_PRUNE_SECONDS = 10


class Schedule:
    def __init__(
        self, database: Database, location: str, renew: Callable[[], None], on_outage: Callable[[], None]
    ) -> None:
        self._database, self._on_outage = database, on_outage
        self._retrainer = retraining.Retrainer(database, location)
        self._pruning_ends = threading.Event()
        self._scheduler = BackgroundScheduler(
            timezone=UTC, job_defaults={"misfire_grace_time": None, "coalesce": True}
        )
        self._every("presence", renew, presence.CHECK_SECONDS, first=0)
        self._scheduler.start()

    def reconfigure(self, config: Config) -> None:
        seconds = retraining.check_seconds(config.training)
        self._every("training", partial(self._retrainer.check, config), seconds, first=seconds)
        # A pass under the old settings may be removing what the new ones keep.
        self._pruning_ends.set()
        self._pruning_ends = threading.Event()
        seconds = times.duration(config.retention.every) / times.SECOND
        prune = partial(self._prune, config.retention, self._pruning_ends)
        self._every("retention", prune, seconds, first=min(seconds, _FIRST_PRUNE_SECONDS))

    def close(self) -> None:
        self._pruning_ends.set()
        self._retrainer.stop()
        self._scheduler.shutdown(wait=False)

    def _every(self, name: str, job: Callable[[], None], seconds: float, *, first: float) -> None:
        self._scheduler.add_job(
            self._survive,
            "interval",
            args=(name, job),
            id=name,
            replace_existing=True,
            seconds=seconds,
            next_run_time=datetime.now(UTC) + timedelta(seconds=first),
        )

    def _survive(self, name: str, job: Callable[[], None]) -> None:
        try:
            job()
        except StoreError as error:
            if isinstance(error, Unavailable):
                self._on_outage()
            log.warning("%s will be tried again: %s", name, error)

    def _prune(self, settings: Retention, ends: threading.Event) -> None:
        if not settings.is_on or (pruned := Pruner(self._database, settings, ends).run()) is None:
            return
        if pruned.alerts or pruned.rejects or pruned.models or pruned.signatures:
            log.info("retention removed %s", pruned)
        if pruned.excess and not ends.is_set():
            log.warning("%s", over_limit(pruned.excess))
