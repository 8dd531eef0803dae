"""Passing over each alert that a richer log of the same sensor has stored already."""

from dataclasses import replace
from functools import partial

import polars as pl
from sqlalchemy import Connection

from alertsieve import times
from alertsieve.tail.batch import Batch, RicherLogs
from alertsieve_db.database import Database
from alertsieve_db.queries.ingest import duplicates

# What two logs must agree on, the time to the microsecond.
SAME_ALERT = ("time", "signature_key", "src_ip", "dst_ip", "src_port", "dst_port")

# How far a log may be out of order, in time and in alerts, as its threads take turns.
_DISORDER = 5 * times.SECOND
_OUT_OF_TURN = 1000
_IDS_AT_A_TIME = 50_000
_REMEMBERED = 200_000
# Equal alerts are paired off one by one.
_TURN = pl.int_range(pl.len()).over(SAME_ALERT).alias("turn")


def paired(poorer: pl.DataFrame, richer: pl.DataFrame) -> pl.DataFrame:
    """The richer log's rows that have a counterpart, with the counterpart's `row`."""
    own = poorer.select(*SAME_ALERT, _TURN).with_row_index("row")
    others = richer.cast({name: own.schema[name] for name in SAME_ALERT}).with_columns(_TURN)
    return others.join(own, on=[*SAME_ALERT, "turn"], nulls_equal=True)


class Duplicates:
    """One poorer source's progress through its richer neighbours' alerts. Each answers for one of its own."""

    def __init__(self, database: Database, source_id: int) -> None:
        self._database = database
        with database.read() as connection:
            self._at_start = self._reached = duplicates.reached(connection, source_id)
        self._used = pl.Series("id", [], pl.Int64)
        # No alert from this time on is expected under a lower id than this.
        self._skip_to: tuple[int, int] | None = None

    def removed_from(self, batch: Batch, richer: RicherLogs) -> Batch:
        """The batch without its duplicates. All that the richer logs have read must be committed."""
        own = batch.parsed.alerts.with_columns(pl.col("time") + richer.shift)
        with self._database.read() as connection:
            pairs = self._pairs(connection, batch.sensor, own, richer)
        if pairs is None or pairs.is_empty():
            return batch
        self._used = pl.concat([self._used, pairs["id"]], rechunk=True).tail(_REMEMBERED)
        time, alert_id = pairs.select(pl.max("time", "id")).row(0)
        self._reached = time, alert_id = max(time, self._reached[0]), max(alert_id, self._reached[1])
        save = partial(duplicates.save_reached, source_id=batch.source_id, time=time, alert_id=alert_id)
        return replace(
            batch,
            parsed=batch.parsed.without(pl.repeat(False, own.height, eager=True).scatter(pairs["row"], True)),
            also=(*batch.also, save),
            duplicates=(richer.names[pairs["source_id"][0]], pairs.height),
        )

    def _pairs(
        self, connection: Connection, sensor: str, own: pl.DataFrame, richer: RicherLogs
    ) -> pl.DataFrame | None:
        earliest, latest = own.select(pl.min("time"), latest=pl.max("time")).row(0)
        ids = duplicates.id_range(connection, sensor, earliest, latest)
        if self._skip_to and earliest >= self._skip_to[0]:
            ids = range(max(ids.start, self._skip_to[1]), ids.stop)
        is_used = pl.col("id").is_in(self._used.filter(self._used >= ids.start).implode()) | (
            (pl.col("time") <= self._at_start[0]) & (pl.col("id") <= self._at_start[1])
        )
        pages, pairs = [], None
        for start in range(0, len(ids), _IDS_AT_A_TIME):
            page = ids[start : start + _IDS_AT_A_TIME]
            pages.append(duplicates.alerts_from(connection, richer.names, page, earliest - _DISORDER, latest))
            if pairs is None or pages[-1].height:
                pairs = paired(own, pl.concat(pages).filter(~is_used))
            if pairs.height == own.height:
                break
        if pages:
            near = pl.concat(pages).filter(pl.col("time") >= latest - _DISORDER)["id"]
            self._skip_to = (latest - _DISORDER, near[0] - _OUT_OF_TURN) if len(near) else self._skip_to
        return pairs
