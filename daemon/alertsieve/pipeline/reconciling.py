"""Squaring what was read with what is stored: corrections of half lines, and alerts logged twice."""

from collections.abc import Iterable, Iterator
from functools import partial

from sqlalchemy import Connection

from alertsieve.pipeline.corrections import corrected
from alertsieve.pipeline.duplicates import Duplicates
from alertsieve.tail.piece import Piece
from alertsieve.tail.reading.base import nothing
from alertsieve_db.database import Database
from alertsieve_db.queries.ingest import streams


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
                    piece.sensor, piece.source_id, piece.path, nothing(), 0, also=(partial(_lock, piece),)
                )
                piece, in_flight = corrected(self._database, piece), None
            if (richer := piece.richer) and piece.parsed.alerts.height:
                if in_flight and in_flight.source_id in richer.names:
                    yield Piece(piece.sensor, piece.source_id, piece.path, nothing(), 0)
                if piece.source_id not in self._duplicates:
                    self._duplicates[piece.source_id] = Duplicates(self._database, piece.source_id)
                piece = self._duplicates[piece.source_id].removed_from(piece, richer)
            yield piece
            in_flight = piece


def _lock(piece: Piece, connection: Connection) -> None:
    streams.lock_sensors(connection, [streams.sensor_id(connection, piece.sensor)])
