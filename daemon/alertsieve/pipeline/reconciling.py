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
from alertsieve.tail.piece import Conflict, Piece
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
    """Moves on as it yields, so after a failed commit a new one is needed."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._duplicates: dict[int, Duplicates] = {}

    def pieces(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        # The pipeline reads one piece ahead of its commits, so an empty one lets it catch up.
        in_flight: Piece | None = None
        for piece in pieces:
            if piece.parsed.corrects is not None:
                # The extra lock tells the pipeline that the groups which it remembers are out of date.
                yield Piece(
                    piece.sensor, piece.source_id, piece.path, Parsed.nothing(), also=(partial(_lock, piece),)
                )
                piece, in_flight = _corrected(self._database, piece), None
            if (richer := piece.richer) and piece.parsed.alerts.height:
                if in_flight and in_flight.source_id in richer.names:
                    yield Piece(piece.sensor, piece.source_id, piece.path, Parsed.nothing())
                if piece.source_id not in self._duplicates:
                    self._duplicates[piece.source_id] = Duplicates(self._database, piece.source_id)
                piece = self._duplicates[piece.source_id].removed_from(piece, richer)
            yield piece
            in_flight = piece


def _lock(piece: Piece, connection: Connection) -> None:
    streams.lock_sensors(connection, [streams.sensor_id(connection, piece.sensor)])


def _corrected(database: Database, piece: Piece) -> Piece:
    """The piece, with what it must do about an alert stored from half a line. All before it is committed."""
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
