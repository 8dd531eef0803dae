"""Squaring what was read with what is stored: corrections of half lines, and alerts logged twice."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl
from sqlalchemy import Connection, Row

from alertsieve.digests import row_digests
from alertsieve.formats.base import Parsed
from alertsieve.pipeline.duplicates import Duplicates
from alertsieve.pipeline.prepare import GROUP_COLUMNS
from alertsieve.tail.batch import Batch, Conflict
from alertsieve_db.database import Database
from alertsieve_db.queries.ingest import corrections, streams

CORRECTED = "an alert that had been stored from half a line was replaced by the whole of it"
NOT_ALLOWED = (
    "an alert that had been stored from half a line stays beside the whole of it,"
    " since this database user may not change alerts"
)
SPOKEN_FOR = (
    "an alert that had been stored from half a line stays beside the whole of it,"
    " since it has been labelled or released, and was between other hosts"
)


class Reconciler:
    """Corrects batches and drops their duplicates. After a failed commit a new one is needed."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._duplicates: dict[int, Duplicates] = {}

    def batches(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        # The pipeline reads one batch ahead of its commits, so an empty one lets it catch up.
        in_flight: Batch | None = None
        for batch in batches:
            if batch.parsed.corrects is not None:
                # The extra lock tells the pipeline that the groups which it remembers are out of date.
                yield Batch(
                    batch.sensor, batch.source_id, batch.path, Parsed.nothing(), also=(partial(_lock, batch),)
                )
                batch, in_flight = _corrected(self._database, batch), None
            if (richer := batch.richer) and batch.parsed.alerts.height:
                if in_flight and in_flight.source_id in richer.names:
                    yield Batch(batch.sensor, batch.source_id, batch.path, Parsed.nothing())
                if batch.source_id not in self._duplicates:
                    self._duplicates[batch.source_id] = Duplicates(self._database, batch.source_id)
                batch = self._duplicates[batch.source_id].removed_from(batch, richer)
            yield batch
            in_flight = batch


def _lock(batch: Batch, connection: Connection) -> None:
    streams.lock_sensors(connection, [streams.sensor_id(connection, batch.sensor)])


def _corrected(database: Database, batch: Batch) -> Batch:
    """The batch, with what it must do about an alert stored from half a line. All before it is committed."""
    with database.read() as connection:
        if (alert := _earlier(connection, batch)) is None:
            return batch
        if not corrections.are_allowed(connection):
            return replace(batch, notes=(NOT_ALLOWED,))
        if not corrections.is_spoken_for(connection, alert):
            return replace(batch, also=(partial(_take_back, batch),), notes=(CORRECTED,))
    parsed = batch.parsed
    assert parsed.corrects is not None
    if _group(parsed.corrects, batch.sensor) != _group(parsed.alerts, batch.sensor):
        return replace(batch, notes=(SPOKEN_FOR,))
    # Amended where it is, it keeps its label.
    amend = partial(corrections.amend, alert=alert, values=parsed.alerts.row(0, named=True))
    rest = parsed.without(pl.int_range(parsed.alerts.height, eager=True) == 0)
    return replace(batch, parsed=rest, also=(amend,), notes=(CORRECTED,))


def _group(alerts: pl.DataFrame, sensor: str) -> int:
    return int(row_digests(alerts.head(1).select(GROUP_COLUMNS), sensor)[0])


def _earlier(connection: Connection, batch: Batch) -> Row[Any] | None:
    half = batch.parsed.corrects
    assert half is not None
    richer = list(batch.richer.names) if batch.richer else []
    return corrections.find(connection, _group(half, batch.sensor), half.row(0, named=True), richer)


def _take_back(batch: Batch, connection: Connection) -> None:
    if (alert := _earlier(connection, batch)) is not None:
        if corrections.is_spoken_for(connection, alert):
            raise Conflict(f"the last alert of {batch.path} was labelled while it was being corrected")
        corrections.take_back(connection, alert)
