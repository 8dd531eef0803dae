"""Storing a batch's unreadable records."""

import json

import polars as pl
from sqlalchemy import Connection

from alertsieve import times
from alertsieve.formats.envelopes.repeats import LAST_ALERTS
from alertsieve.formats.rejects import as_frame
from alertsieve.pipeline.prepare import Prepared
from alertsieve_db.queries.ingest import rejects


def store_rejects(connection: Connection, prepared: Prepared) -> None:
    batch, unread = prepared.batch, prepared.batch.parsed.rejects
    state = {key: value for key, value in batch.parsed.state.items() if key != LAST_ALERTS}
    for start in range(0, len(unread), rejects.MOST_IN_A_PACK):
        records = as_frame(unread[start : start + rejects.MOST_IN_A_PACK]).with_columns(
            at=times.now(),
            source_id=batch.source_id,
            sensor_id=prepared.sensor_id,
            path=pl.lit(batch.path.encode(errors="backslashreplace").decode()),
            parser_state=pl.lit(json.dumps(state)),
        )
        rejects.save(connection, records)
