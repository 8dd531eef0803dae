"""The one path for every alert: parsed batches in, verdicts committed."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import polars as pl

from alertsieve.alerts import ALERT_SCHEMA
from alertsieve.config.settings import Config
from alertsieve.formats.base import Parsed
from alertsieve.patterns.matching import Patterns
from alertsieve.pipeline.commit import Committer, Stored
from alertsieve.pipeline.prepare import Prepared, Preparer
from alertsieve.tail.batch import Batch
from alertsieve_db.database import Database
from alertsieve_db.errors import Unavailable
from alertsieve_db.queries import control


def as_parsed(alerts: pl.DataFrame) -> Parsed:
    """Alerts that were parsed earlier. Columns that they lack are null."""
    whole = alerts.select(
        pl.col(name).cast(kind) if name in alerts.columns else pl.lit(None, kind).alias(name)
        for name, kind in ALERT_SCHEMA.items()
    )
    return replace(Parsed.nothing(), alerts=whole)


class Pipeline:
    def __init__(self, database: Database, config: Config) -> None:
        self._database = database
        self._preparer = Preparer(database, config)
        self._committer = Committer(database, config.triage)
        self._worker = ThreadPoolExecutor(1, "prepare")

    def store(self, batches: Iterable[Batch]) -> Iterator[tuple[Batch, Stored]]:
        """Commit each batch while the next is read and scored.

        If this raises or is abandoned, batches may have been read but not stored: read them again.
        """
        source = iter(batches)

        def prepare_next() -> Prepared | None:
            batch = next(source, None)
            return None if batch is None else self._preparer.prepare(batch)

        coming = self._worker.submit(prepare_next)
        try:
            while (ready := coming.result()) is not None:
                coming = self._worker.submit(prepare_next)
                yield ready.batch, self._committer.commit(ready)
        except BaseException:
            coming.exception()
            # The contexts may have seen alerts that were never stored.
            self._preparer.streams.forget()
            raise

    def refresh(self) -> None:
        """Load a new model, rules or patterns now, so that the next alert need not wait for them."""
        with self._database.read() as connection:
            switches = control.read(connection)
            self._preparer.patterns = self._preparer.patterns.updated(connection, switches)
            self._committer.refresh(connection, switches, switches.active_model_id)
        self._committer.release_due()
        self._preparer.active_model(switches.active_model_id)
        self._preparer.rule_book.current(switches.mute_revision)

    def reconfigure(self, config: Config) -> None:
        self._preparer.configure(config)
        self._committer.settings = config.triage

    def reset(self) -> None:
        """Forget all that a lost connection puts in doubt."""
        self._preparer.patterns = Patterns()
        self._preparer.streams.forget()

    def close(self) -> None:
        # A snapshot only saves time at the next start.
        with suppress(Unavailable):
            self._preparer.streams.save()
        self._preparer.streams.forget()
        self._worker.shutdown()
