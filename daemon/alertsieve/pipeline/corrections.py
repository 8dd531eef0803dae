"""Putting the whole of a record in the place of an alert that was stored from its start."""

from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl
from sqlalchemy import Connection, Row

from alertsieve.digests import row_digests
from alertsieve.pipeline.prepare import GROUP_COLUMNS
from alertsieve.tail.piece import Conflict, Piece
from alertsieve_db.database import Database
from alertsieve_db.queries.ingest import corrections

CORRECTED = "an alert that had been stored from half a line was replaced by the whole of it"
NOT_ALLOWED = (
    "an alert that had been stored from half a line stays beside the whole of it,"
    " since this database user may not change alerts"
)
SPOKEN_FOR = (
    "an alert that had been stored from half a line stays beside the whole of it,"
    " since it has been labelled or released, and was between other hosts"
)


def corrected(database: Database, piece: Piece) -> Piece:
    """The piece, with what its transaction must do about the earlier alert. All before it is committed."""
    with database.read() as connection:
        if (alert := _earlier(connection, piece)) is None:
            return piece
        if not corrections.are_allowed(connection):
            return replace(piece, notes=(NOT_ALLOWED,))
        if not corrections.is_spoken_for(connection, alert):
            return replace(piece, also=(partial(_take_back, piece),), notes=(CORRECTED,))
    parsed = piece.parsed
    assert parsed.corrects is not None
    if _group(parsed.corrects, piece.sensor) != _group(parsed.alerts, piece.sensor):
        return replace(piece, notes=(SPOKEN_FOR,))
    # Amended where it is, it keeps its label.
    amend = partial(corrections.amend, alert=alert, values=parsed.alerts.row(0, named=True))
    rest = parsed.without(pl.int_range(parsed.alerts.height, eager=True) == 0)
    return replace(piece, parsed=rest, also=(amend,), notes=(CORRECTED,))


def _group(alerts: pl.DataFrame, sensor: str) -> int:
    return int(row_digests(alerts.head(1).select(GROUP_COLUMNS), sensor)[0])


def _earlier(connection: Connection, piece: Piece) -> Row[Any] | None:
    half = piece.parsed.corrects
    assert half is not None
    richer = list(piece.richer.names) if piece.richer else []
    return corrections.find(connection, _group(half, piece.sensor), half.row(0, named=True), richer)


def _take_back(piece: Piece, connection: Connection) -> None:
    if (alert := _earlier(connection, piece)) is not None:
        if corrections.is_spoken_for(connection, alert):
            raise Conflict(f"the last alert of {piece.path} was labelled while it was being corrected")
        corrections.take_back(connection, alert)
