"""The daemon's metrics and health endpoint, kept in step with the configuration."""

import threading
from contextlib import suppress

from alertsieve.config.settings import Metrics
from alertsieve.errors import UserError
from alertsieve.health.endpoint import Endpoint
from alertsieve.health.metrics import Scrape, registry
from alertsieve.health.status import gather
from alertsieve.service.worker import Worker
from alertsieve_db.database import Database
from alertsieve_db.errors import StoreError


class Monitoring:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._settings: Metrics | None = None
        self._endpoint: Endpoint | None = None
        self._one_scrape = threading.Lock()

    def reconfigure(self, settings: Metrics | None) -> None:
        """Serve at the new address. If it cannot be used, this raises and the old one is served again."""
        before = self._settings
        if settings != before:
            try:
                self._serve(settings)
            except UserError:
                self._serve(before)
                raise

    def _serve(self, settings: Metrics | None) -> None:
        if self._endpoint:
            self._endpoint.close()
        self._settings = self._endpoint = None
        if settings:
            self._endpoint = Endpoint(settings, registry(self._read), self._worker.trouble)
            self._settings = settings

    def _read(self) -> Scrape:
        plan, status = self._worker.plan, None
        # A Database of its own, since the daemon's holds the locks that `gather` asks about.
        with (
            self._one_scrape,
            suppress(StoreError),
            Database.open(plan.location, create=False, upgrade=False) as database,
        ):
            status = gather(database, plan.config)
        return self._worker.stored, self._worker.trouble() is None, status, plan.config
