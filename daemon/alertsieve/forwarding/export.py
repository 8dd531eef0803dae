"""Stored alerts as lines of text, for the outputs and for `export`."""

from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import IO

import polars as pl
from sqlalchemy import Connection

from alertsieve import times
from alertsieve.forwarding.cef import cef_line
from alertsieve.forwarding.eve import eve_line
from alertsieve.serialising import fields
from alertsieve.serialising.results import PUBLIC_NAMES
from alertsieve.serialising.values import write_csv, write_json_array
from alertsieve_db.queries import selection
from alertsieve_db.queries.filters import Filter
from alertsieve_db.queries.row_dicts import RowDict, add_attachments
from alertsieve_db.schema.decisions import FIRST_SUPPRESSED

# The formats that alerts leave in: each turns a worded alert into one line.
ENCODERS: dict[str, Callable[[RowDict], str]] = {"eve": eve_line, "cef": cef_line}


_PAGE = 5000


def matching_alerts(
    connection: Connection,
    match: Filter,
    report: Callable[[int, int], None],
    *,
    suppressed: bool,
    payloads: bool,
) -> Iterator[RowDict]:
    """Yield the worded alerts in order of id. `report` is told the id reached and the last one."""
    last_id = selection.last_alert_id(connection)
    for batch in selection.alert_batches(connection, match, fields.columns(payloads=payloads)):
        report(batch["id"][0], last_id)
        wanted = (
            batch
            if suppressed
            else batch.filter((pl.col("decision") < FIRST_SUPPRESSED) | pl.col("released"))
        )
        for page in wanted.iter_slices(_PAGE):
            alerts = page.to_dicts()
            if payloads:
                add_attachments(connection, alerts)
            yield from map(fields.worded, alerts)


def write_alerts(file: IO[str], alerts: Iterator[RowDict], form: str, *, payloads: bool) -> None:
    """Write alerts as an encoder's lines, as "csv", or as "json" for one array of EVE records."""
    if form == "csv":
        names = (*fields.VIEW_FIELDS, *(fields.PAYLOAD_COLUMNS if payloads else ()))
        dated = (alert | {"time": times.iso(alert["time"])} for alert in alerts)
        write_csv(file, [PUBLIC_NAMES.get(name, name) for name in names], map(itemgetter(*names), dated))
    elif form == "json":
        write_json_array(file, map(ENCODERS["eve"], alerts))
    else:
        file.writelines(f"{ENCODERS[form](alert)}\n" for alert in alerts)
