"""Which clock and context a source's alerts join, and resuming them after a restart."""

import logging
import math
import time
from dataclasses import dataclass, field

import polars as pl

from alertsieve import times
from alertsieve.features.context import Context, SnapshotError
from alertsieve.patterns.lookback import Lookback
from alertsieve_db.admin import restores
from alertsieve_db.backends.base import stream_lock
from alertsieve_db.database import Database
from alertsieve_db.queries import selection
from alertsieve_db.queries.ingest import streams as stored
from alertsieve_db.schema.tables import BLOCK_SIZE

log = logging.getLogger(__name__)

# A source that starts further than this behind a stream's clock is an import of old logs.
IMPORT_LAG = times.HOUR
# These bound the alerts that are replayed at start-up.
SNAPSHOT_ALERTS = 500_000
SNAPSHOT_SECONDS = 600
# A damaged snapshot is rebuilt from the newest alerts, in this many blocks of ids.
REBUILT_BLOCKS = 8
# Each open stream costs a lock and a context, and thousands of old logs could each ask for one.
MOST_OPEN = 16


@dataclass
class Stream:
    id: int
    context: Context
    # The newest alert committed. The context may be a batch ahead of it.
    last_alert_id: int
    latest_time: int
    unsaved_alerts: int = 0
    saved_at: float = field(default_factory=time.monotonic)
    # It depends on the labels, so it moves with the commits. None while there is no false label.
    lookback: Lookback | None = None

    def times_of_late(self, alert_times: pl.Series) -> pl.Series:
        """For alerts dated far before those that they follow, the time that the stream had reached.

        A sensor's clock may have been set back, and retention must not take such alerts for old ones.
        """
        reached = alert_times.clip(upper_bound=times.now()).clip(self.latest_time).cum_max()
        self.latest_time = reached[-1]
        return reached.set(alert_times >= reached - times.DAY, None)

    def snapshot_if_due(self) -> bytes | None:
        if self.unsaved_alerts < SNAPSHOT_ALERTS and time.monotonic() - self.saved_at < SNAPSHOT_SECONDS:
            return None
        self.unsaved_alerts, self.saved_at = 0, time.monotonic()
        return self.context.dump()


class Streams:
    """The streams that this process writes. A lock keeps other processes off each."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._open: dict[int, Stream] = {}
        self._of_source: dict[int, Stream] = {}

    def for_source(self, source_id: int, sensor_id: int, first_time: int) -> Stream:
        if not self._open:
            self._move_past_lost_ids()
        if source_id not in self._of_source:
            stream_id = self._choose(source_id, sensor_id, first_time)
            if stream_id not in self._open:
                self._open[stream_id] = self._resume(stream_id)
            self._of_source[source_id] = self._open[stream_id]
        return self._of_source[source_id]

    def _move_past_lost_ids(self) -> None:
        """Skip ids if the database has been restored, as it may have been before a start or in an outage."""
        with self._database.read() as connection:
            if not restores.is_restored(connection):
                return
        with self._database.write() as connection:
            if skipped := restores.skip_if_restored(connection, times.now()):
                log.warning("the database is a restored copy: leaving out %d ids that may be in use", skipped)

    def _choose(self, source_id: int, sensor_id: int, first_time: int) -> int:
        with self._database.read() as connection:
            own = stored.stream_of_source(connection, source_id)
            clocks = {stream: clock or 0 for stream, clock in stored.streams_of(connection, sensor_id)}
        for stream_id in clocks.keys() & self._open.keys():
            clocks[stream_id] = (self._open[stream_id].context.clock.now or 0) * 1000
        fitting = [stream for stream, clock in clocks.items() if clock <= first_time + IMPORT_LAG]
        if own is None and len(opened := clocks.keys() & self._open.keys()) >= MOST_OPEN:
            return max(
                opened.intersection(fitting) or [min(opened, key=clocks.__getitem__)], key=clocks.__getitem__
            )
        for candidate in (own, *sorted(fitting, key=lambda stream: (-clocks[stream], stream))):
            if candidate is not None and self._database.try_lock(stream_lock(candidate)):
                return candidate
        with self._database.write() as connection:
            stored.create_stream(connection, sensor_id)
        return self._choose(source_id, sensor_id, first_time)

    def _resume(self, stream_id: int) -> Stream:
        with self._database.read() as connection:
            saved_id, data = stored.snapshot(connection, stream_id)
            last_id, latest_time = stored.reached(connection, stream_id)
            stream = Stream(stream_id, Context(), last_id, latest_time)
            try:
                stream.context = Context.load(data) if data is not None else stream.context
            except SnapshotError as error:
                log.warning("a context snapshot is damaged (%s); rebuilding it from the stored alerts", error)
                blocks = selection.blocks_between(connection, 0, last_id)[-REBUILT_BLOCKS:]
                saved_id, stream.saved_at = min(blocks, default=0) * BLOCK_SIZE - 1, -math.inf
            for alerts in stored.alerts_between(connection, stream_id, saved_id, last_id):
                stream.context.advance(alerts)
                stream.unsaved_alerts += alerts.height
        return stream

    def save(self) -> None:
        """Snapshot every context. Only valid while no batch is between its features and its commit."""
        for stream in self._open.values():
            if stream.unsaved_alerts:
                with self._database.write() as connection:
                    stored.save_snapshot(connection, stream.id, stream.last_alert_id, stream.context.dump())
                stream.unsaved_alerts = 0

    def forget(self) -> None:
        opened, self._open, self._of_source = self._open, {}, {}
        for stream_id in opened:
            self._database.unlock(stream_lock(stream_id))
