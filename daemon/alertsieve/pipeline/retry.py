"""Reading unreadable records again, after an upgrade or with other options."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from sqlalchemy import Connection

from alertsieve import times
from alertsieve.config.settings import Config
from alertsieve.errors import UserError
from alertsieve.formats.base import Parsed, ParserState, as_frame
from alertsieve.formats.parser import Parser
from alertsieve.pipeline.commit import Stored
from alertsieve.pipeline.pipeline import Pipeline
from alertsieve.pipeline.sources import options_for
from alertsieve.tail.batch import Batch
from alertsieve_db.database import Database
from alertsieve_db.queries import control
from alertsieve_db.queries.ingest import rejects

# The records that were stored together, and so can be read together.
_BATCH = ("sensor", "source_id", "path", "at", "parser_state")


def retry(database: Database, config: Config, options: Mapping[str, Any]) -> Stored:
    """Store the records that now read as alerts. The others stay, and are counted as `rejected`."""
    total, pipeline = Stored(), Pipeline(database, config)
    parsers: dict[str, Parser] = {}

    def batches(page: pl.DataFrame) -> Iterator[Batch]:
        for records in page.partition_by(_BATCH):
            sensor, source_id, path, at, state = records.select(_BATCH).row(0)
            if path not in parsers:
                parsers[path] = Parser(
                    options_for(config, path, **options), partial(control.forwarding_mark, database)
                )
            read = _read_again(parsers[path], records["data"], json.loads(state), at / times.SECOND)
            readable = pl.int_range(pl.len()).is_in(read[1] if read else [])
            left = records.filter(~readable)
            total.rejected += left.height
            if read:
                ids = records.filter(readable)["id"].unique()
                on_save = partial(_replace, ids.to_list(), left.filter(pl.col("id").is_in(ids.implode())))
                yield Batch(sensor, source_id, path, read[0], also=(on_save,))

    try:
        for page in _pages(database):
            for _, stored in pipeline.store(list(batches(page))):
                total.add(stored)
        return total
    finally:
        pipeline.close()


def _pages(database: Database) -> Iterator[pl.DataFrame]:
    """Yield the records that are there at the start, and not those that a retry puts back."""
    with database.read() as connection:
        after, last = 0, rejects.last_id(connection)
    while True:
        with database.read() as connection:
            page = rejects.records_after(connection, after).filter(pl.col("id") <= last)
        if page.is_empty():
            return
        after = page["id"][-1]
        yield page


def _read_again(
    parser: Parser, records: pl.Series, state: ParserState, read_at: float
) -> tuple[Parsed, list[int]] | None:
    """Return the alerts among the records, and the places of the records that gave them."""
    if state.get("format") == "unified2":
        return _read_each(parser, records, state, read_at)
    places = np.arange(len(records))
    while len(places):
        # A blank line ends a record of any format.
        parsed = parser.retry(b"\n\n".join(records[places].to_list()), state, read_at)
        if not parsed.alerts.height:
            break
        ends = np.cumsum(records[places].bin.size().to_numpy() + 2)
        readable = np.unique(np.searchsorted(ends, parsed.offsets, side="right"))
        unread = as_frame(parsed.rejects)["byte_offset"].to_numpy()
        whole = np.setdiff1d(readable, np.searchsorted(ends, unread, side="right"))
        if len(whole) == len(readable):
            return replace(parsed, rejects=(), skipped=0), places[whole].tolist()
        # A record that is only partly readable stays, so its alert must not be stored.
        places = places[whole]
    return None


def _read_each(
    parser: Parser, records: pl.Series, state: ParserState, read_at: float
) -> tuple[Parsed, list[int]] | None:
    """Read binary records one by one: joined, a short one would take the next one's bytes for its own."""
    whole, places = None, []
    for place, data in enumerate(records):
        parsed = parser.retry(data, state, read_at)
        if parsed.alerts.height and not parsed.rejects:
            places.append(place)
            if whole:
                attachments = parsed.attachments.with_columns(pl.col("row") + whole.alerts.height)
                parsed = replace(
                    parsed,
                    alerts=whole.alerts.vstack(parsed.alerts),
                    attachments=whole.attachments.vstack(attachments),
                )
            whole = parsed
    return (replace(whole, skipped=0), places) if whole else None


def _replace(ids: list[int], remaining: pl.DataFrame, connection: Connection) -> None:
    if not rejects.replace(connection, ids, remaining):
        raise UserError("another process is retrying the same records")
