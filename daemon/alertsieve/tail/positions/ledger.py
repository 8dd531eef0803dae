"""What has been read on each sensor: the database's record, and what is on its way there."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from alertsieve import times
from alertsieve.formats.base import ParserState
from alertsieve.tail.batch import Conflict
from alertsieve.tail.positions import fingerprint
from alertsieve_db.database import Database
from alertsieve_db.queries.ingest import positions
from alertsieve_db.queries.ingest.positions import Advance, GenerationRow, Segment

# Small reads add to one segment until it is this long, so a quiet log does not cost a row an alert.
SEGMENT_SIZE = 64 * 1024

_SEGMENTS_AT_A_TIME = 32
_UNCONFIRMED_LIMIT = 16
MARKS_LAST = 90 * times.DAY
_EXPIRED_AT_A_TIME = 200


@dataclass(eq=False)
class Generation:
    """The bytes read from one file, shared by all its copies."""

    row: GenerationRow
    begun: bool = True
    # The segments that may not be committed yet, by start.
    unconfirmed: dict[int, Segment] = field(default_factory=dict)
    # The bytes of the last segment, while it is short enough to be added to.
    open_segment: bytes = b""

    @property
    def length(self) -> int:
        return self.row.length

    def has_dealt_with(self, remnant: bytes) -> bool:
        return self.row.remnant_stop >= self.length + len(remnant)

    @property
    def was_surely_joined(self) -> bool:
        """Whether its remnant was joined. A file with only part of a record may merely look like that one."""
        return self.row.remnant_joined and self.length > 0

    @property
    def state(self) -> ParserState:
        state: ParserState = json.loads(self.row.parser_state)
        return state


class Ledger:
    def __init__(self, database: Database | None) -> None:
        """Without a database nothing is remembered, so copies are read like any other file."""
        self._database = database
        self._in_use: WeakValueDictionary[int, Generation] = WeakValueDictionary()
        self._unconfirmed: dict[int, Generation] = {}
        self._changes_since_check = 0

    def adopt(self, row: GenerationRow) -> Generation:
        """The one object for a stored generation. Whichever record is further ahead counts."""
        generation = self._in_use.setdefault(row.id, Generation(row))
        if row.length > generation.length:
            generation.row, generation.unconfirmed, generation.open_segment = row, {}, b""
        return generation

    def beginning_with(self, head: int) -> list[Generation]:
        """The generations with a head, newest first."""
        found = {each for each in self._unconfirmed.values() if each.row.head == head}
        if self._database:
            with self._database.read() as connection:
                found.update(map(self.adopt, positions.generations_with_head(connection, head)))
        return sorted(found, key=lambda generation: -generation.row.ordinal)

    def opening_with(self, head: int, marks: bytes) -> tuple[list[Generation], int]:
        """Those that a file with these first marks may match, newest first, and the head's next ordinal."""
        found, ordinal = {each for each in self._unconfirmed.values() if each.row.head == head}, 0
        if self._database:
            # In one view, or a generation begun in between would be neither tried nor collided with.
            with self._database.read() as connection:
                if ordinal := positions.next_ordinal(connection, head):
                    found.update(map(self.adopt, positions.generations_opening_with(connection, head, marks)))
        ordinal = max([ordinal, *(each.row.ordinal + 1 for each in found)])
        return sorted(found, key=lambda generation: -generation.row.ordinal), ordinal

    def blank(self, head: int, ordinal: int) -> Generation:
        """A generation that exists only once something is added to it."""
        identity = fingerprint.digest(b"%d %d" % (head, ordinal))
        return Generation(GenerationRow(identity, head, ordinal, 0, 0, False, "{}"), begun=False)

    def extend(self, generation: Generation, data: bytes, state: ParserState) -> Advance:
        after = generation.row._replace(
            length=generation.length + len(data),
            remnant_stop=0,
            remnant_joined=False,
            parser_state=json.dumps(state),
        )
        if self._database is None:
            return self._change(generation, after, None)
        data = generation.open_segment + data
        start = after.length - len(data)
        marks = fingerprint.packed(fingerprint.marks(data))
        segment = Segment(after.id, start, after.length, fingerprint.digest(data), marks)
        generation.open_segment = data if len(data) < SEGMENT_SIZE else b""
        generation.unconfirmed[start] = segment
        opening = fingerprint.first_marks(data) if start == 0 else None
        return self._change(generation, after, segment)._replace(opening=opening)

    def pass_over(self, generation: Generation, remnant: bytes, *, joined: bool) -> Advance:
        """Note the fate of an incomplete last record. The length stays: a longer copy may complete it."""
        after = generation.row._replace(remnant_stop=generation.length + len(remnant), remnant_joined=joined)
        return self._change(generation, after, None)

    def _change(self, generation: Generation, after: GenerationRow, segment: Segment | None) -> Advance:
        advance = Advance(generation.row if generation.begun else None, after, segment)
        generation.row, generation.begun = after, True
        if self._database:
            self._in_use[after.id] = self._unconfirmed[after.id] = generation
            # A growing last segment replaces itself, so it takes no more memory.
            self._changes_since_check += not generation.open_segment or advance.before is None
        return advance

    def segments(self, generation: Generation, position: int) -> Iterator[Segment]:
        """From the one that holds a position to the last, even if more are added meanwhile."""
        stored: list[Segment] = []
        while position < generation.length:
            segment = next((s for s in generation.unconfirmed.values() if s.start <= position < s.stop), None)
            if segment is None:
                stored = [each for each in stored if each.stop > position] or self._stored(
                    generation, position
                )
                segment = stored[0]
            yield segment
            position = segment.stop

    def _stored(self, generation: Generation, position: int) -> list[Segment]:
        assert self._database
        with self._database.read() as connection:
            stored = positions.segments_from(connection, generation.row.id, position, _SEGMENTS_AT_A_TIME)
            # Another process may have lengthened the last of them.
            if row := positions.find_generation(connection, generation.row.id):
                self.adopt(row)
        if not stored:
            raise Conflict("the database has lost read positions that it held a moment ago")
        return stored

    def is_committed(self, generation: Generation) -> bool:
        if generation.row.id in self._unconfirmed:
            self._confirm()
        return generation.row.id not in self._unconfirmed

    def committed_length(self, generation: Generation) -> int:
        if self._database is None:
            return generation.length
        with self._database.read() as connection:
            return positions.generation_lengths(connection, [generation.row.id]).get(generation.row.id, 0)

    def trim(self) -> None:
        """Keep memory flat by dropping what has reached the database."""
        if self._changes_since_check > _UNCONFIRMED_LIMIT:
            self._confirm()

    def _confirm(self) -> None:
        assert self._database
        self._changes_since_check = 0
        with self._database.read() as connection:
            lengths = positions.generation_lengths(connection, self._unconfirmed)
        for identity, length in lengths.items():
            generation = self._unconfirmed[identity]
            generation.unconfirmed = {s.start: s for s in generation.unconfirmed.values() if s.stop > length}
            if length >= generation.length:
                del self._unconfirmed[identity]


def expire_marks(database: Database, held: Collection[int]) -> bool:
    """Expire some marks of generations that no file has held for long. True if there may be more."""
    now = times.now()
    with database.write() as connection:
        positions.note_seen(connection, sorted(held), now, unless_since=now - times.DAY)
        return positions.expire_marks(connection, now - MARKS_LAST, _EXPIRED_AT_A_TIME) == _EXPIRED_AT_A_TIME
