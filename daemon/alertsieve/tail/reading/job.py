"""Reading one file of a source to its present end."""

import time
from collections.abc import Generator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TypeVar

from alertsieve import times
from alertsieve.alerts import ALERT_SCHEMA, ATTACHMENT_SCHEMA
from alertsieve.formats.base import Chunk, Ending, Parsed, WrongFileError
from alertsieve.formats.parser import Parser
from alertsieve.tail.discovery.survey import Choice, Found
from alertsieve.tail.files.content import open_content
from alertsieve.tail.files.log_file import Changed, LogFile, Place
from alertsieve.tail.files.rotation import Rotation
from alertsieve.tail.piece import Piece, Problem, printable
from alertsieve.tail.positions import fingerprint, matching
from alertsieve.tail.positions.ledger import Generation, Ledger
from alertsieve.tail.positions.matching import Match
from alertsieve.tail.positions.source_record import SourceRecord
from alertsieve.tail.reading import sniffing, unfinished
from alertsieve_db.queries.ingest.positions import Advance, Checkpoint, FileRow, Progress

CHUNK_SIZE = 8 << 20
_FEW_HOSTS = 8000
# After a restart, a file that has changed is checked byte for byte up to this size, and by its edges above.
RECHECK_SIZE = 64 << 20
# A folder that never stops changing must not keep a new file waiting.
_MOST_RELISTINGS = 8
# A packet, which may be all zero bytes, is no longer than this.
_MOST_ZEROS = 1 << 16

T = TypeVar("T")


@dataclass
class FileJob:
    """A job that ends when the file has nothing more to give for now."""

    file: LogFile
    found: Found
    rotation: Rotation
    record: SourceRecord
    ledger: Ledger
    parser: Parser
    # Whether anyone will look again, so that a half-written record is worth waiting for.
    more_may_come: bool
    # The size beyond which the file is not to be read yet.
    limit: int | None = None

    def __post_init__(self) -> None:
        self._stamp = self.file.stamp
        self._settled = False
        self._stored_place = self.file.place

    def run(self) -> Generator[Piece, None, None]:
        """The file's `job` is cleared before the last piece, so that no further step is needed."""
        file, size = self.file, self._next_size(None)
        file.problem = None
        while True:
            file.restat()
            self._stamp, self._settled = file.stamp, time.monotonic() >= file.settles_at
            file.read_at, file.leftover = time.monotonic(), b""
            is_new = file.place is None
            match = yield from self._locate()
            if is_new and file.place and (mended := self._join_to_known_file()):
                yield mended
                continue
            if match is None or match.shorter:
                yield from self._finish(None, (), b"")
                return
            data = file.content().read(match.position, self._allowed(match.position, size))
            self._check_unchanged(match, data)
            at_end = len(data) < size
            parsed, advances = self._consume(match, data, self._ending() if at_end else Ending.OPEN)
            leftover = data[self._position() - match.position :]
            if at_end:
                yield from self._reach_end(parsed, advances, leftover)
                return
            size = self._next_size(parsed) if advances else 2 * size
            if advances:
                yield self._piece(parsed, advances)

    def _allowed(self, position: int, size: int) -> int:
        if self.limit is None or self.limit >= self._stamp.size or self.file.content().compressed:
            return size
        self._settled = False
        return min(size, max(0, self.limit - self.file.content().on_disk(position)))

    def _next_size(self, last: Parsed | None) -> int:
        """Large batches are quicker, but a daemon must spare memory, and many hosts cost most."""
        if not self.more_may_come:
            return CHUNK_SIZE
        familiar = last and all(last.alerts[end].n_unique() <= _FEW_HOSTS for end in ("src_ip", "dst_ip"))
        return max(CHUNK_SIZE * (5 if familiar else 2) // 8, fingerprint.HEAD_SIZE)

    def _position(self) -> int:
        return self.file.place.position if self.file.place else 0

    def _locate(self) -> Generator[Piece, None, Match | None]:
        """Find where the file's new bytes begin. None if it is plain that there are none."""
        file = self.file
        if file.place and not file.place.checked and unfinished.was_in_doubt(file.place.generation.state):
            file.lose_place()
        if file.place and not file.place.position and not file.content().compressed:
            # With no edges to check, nothing shows that even the padding is as it was.
            file.lose_place()
        content = file.content()
        match: Match | matching.Doubt | None
        if (place := file.place) is None:
            if not (start := content.read(0, fingerprint.HEAD_SIZE)):
                return None
            head = fingerprint.head(self.found.watch.sensor, start)
            search = matching.identify(content, self.ledger, head, self._precedes, self._is_alert)
            match, file.known = yield from self._pausing(search)
        else:
            edges = content.edges(place.position)
            if edges.digest() != place.edges:
                raise Changed
            if content.compressed and place.finished:
                file.place = place._replace(checked=True)
                return None
            match = Match(place.generation, place.position, edges)
            if not place.checked and (content.compressed or place.position <= RECHECK_SIZE):
                match = Match(place.generation, 0, content.edges(0))
        # Another file may add to the generation during any pause.
        while isinstance(match, Match) and not match.shorter and match.position < match.generation.length:
            match = yield from self._pausing(matching.compare(content, self.ledger, match, self._is_alert))
        if not isinstance(match, Match):
            raise Changed
        if match.generation.begun:
            file.place = Place(match.generation, match.position, content.origin, match.edges.digest())
        return match

    def _pausing(self, search: Generator[int, None, T]) -> Generator[Piece, None, T]:
        while True:
            try:
                position = next(search)
            except StopIteration as stop:
                result: T = stop.value
                return result
            covered = self._cover(self.file.content().on_disk(position))
            yield Piece(
                self.found.watch.sensor, self.record.id(), printable(self.file.path), nothing(), covered
            )

    def _is_alert(self, line: bytes, like: Generation) -> bool:
        file = self.file
        is_final = not self.more_may_come or file.content().compressed or self.rotation.is_closed(file)
        return is_final and unfinished.is_alert(self.parser, line, like.state, file.modified)

    def _is_live(self) -> bool:
        return self.file.listed and self.file.path == self.found.name

    def _precedes(self, generation: Generation) -> bool:
        """Whether this file was started afresh after that generation, however alike their lines are."""
        if not (self.more_may_come and self._is_live()):
            return False
        for other in self.rotation.files:
            if (
                other.listed
                and other.place
                and other.place.generation.row.id == self.record.live_generation_id
            ):
                last = other.place.generation
                if other.inode == self.record.live_inode or self._stamp.size < last.length:
                    return generation.row.head == last.row.head and generation.row.ordinal <= last.row.ordinal
        return False

    def _check_unchanged(self, match: Match, data: bytes) -> None:
        """Made after the read, so that bytes from beyond a truncation are never taken for the next ones."""
        if self.file.content().edges(match.position) != match.edges:
            raise Changed
        head = match.generation.row.head
        if data and match.position == 0 and fingerprint.head(self.found.watch.sensor, data) != head:
            raise Changed

    def _ending(self) -> Ending:
        # An older file's last record must not wait, or it would be stored after the next file's first.
        final = not self.more_may_come or self.file is not self.rotation.files[-1]
        return Ending.QUIET if self._settled or final else Ending.OPEN

    def _consume(
        self, match: Match, data: bytes, ending: Ending
    ) -> tuple[Parsed | None, tuple[Advance, ...]]:
        if not data:
            return None, ()
        generation, content = match.generation, self.file.content()
        if not generation.begun:
            self._let_predecessors_go_first(generation.row.head)
            if cut := self._interrupted_file(data):
                return self._join(*cut, match, data, ending)
        chunk = self._chunk(data, match.position, ending)
        parse = cache(partial(unfinished.parse, self.parser, content, chunk, generation.state))
        is_unproven = (
            not generation.begun and self.found.choice < Choice.NAMED and not self.record.has_history
        )
        # A short file's own alerts show what it is, which spares thousands of them a second parse.
        if is_unproven and (len(data) > sniffing.SAMPLE_SIZE or not parse().alerts.height):
            sniffing.check_is_log(self.parser, content, self._stamp.size, self.file.modified)
        parsed = parse()
        if match.position < self.file.known:
            parsed = unfinished.beyond(self.file.known, self.parser, chunk, generation.state, parsed)
        if not parsed.consumed:
            return None, ()
        return parsed, (self._advance(match, data[: parsed.consumed], parsed),)

    def _let_predecessors_go_first(self, head: int) -> None:
        """Bytes newer than the listing may follow a rotation or a late write that has not been seen yet."""
        if not self.more_may_come or self.found.is_pipe:
            return
        count = self.file.put_off[1] if self.file.put_off[0] == head else 0
        is_newer = count == 0 and self.file.settles_at > self.found.listed_at
        if is_newer or (count < _MOST_RELISTINGS and self.found.is_out_of_date()):
            self.file.put_off = head, count + 1
            raise Changed

    def _chunk(self, data: bytes, position: int, ending: Ending) -> Chunk:
        ahead = partial(self.file.content().samples, position + len(data))
        return Chunk(data, position, ending, self.file.modified, ahead)

    def _advance(self, match: Match, data: bytes, parsed: Parsed) -> Advance:
        advance = self.ledger.extend(match.generation, data, parsed.state)
        content = self.file.content()
        edges = content.extend(match.edges, data)
        self.file.place = Place(match.generation, match.generation.length, content.origin, edges.digest())
        return advance

    def _interrupted_file(self, data: bytes) -> tuple[LogFile, bytes] | None:
        """The earlier file and the record's start, if a rotation cut a record and `data` goes on with it."""
        for earlier in self.rotation.predecessors(self.file):
            place = earlier.place
            if place and self.file.place and place.generation is self.file.place.generation:
                continue  # Its own copy.
            if place is None and earlier.leftover == data:
                continue  # The same, of a file that holds only part of one record.
            if earlier.leftover and (place is None or _may_be_joined(place)):
                position, state = (place.position, place.generation.state) if place else (0, {})
                for begun in self._possible_starts(earlier):
                    chunk = Chunk(begun, position, Ending.QUIET, self.file.modified)
                    if sniffing.continues(self.parser, chunk, state, data[: sniffing.SAMPLE_SIZE]):
                        return earlier, begun
        return None

    def _possible_starts(self, earlier: LogFile) -> list[bytes]:
        """A binary record may go on with zero bytes, which this file's reader took for padding."""
        skipped = self.file.content().origin if earlier.leftover.startswith(b"\0") else 0
        # A writer that does not append leaves as much true padding as the earlier file was long.
        counts = [count for count in (skipped - earlier.stamp.size, skipped) if 0 < count <= _MOST_ZEROS]
        return [earlier.leftover + bytes(count) for count in (*counts, 0)]

    def _join(
        self, earlier: LogFile, begun: bytes, match: Match, data: bytes, ending: Ending
    ) -> tuple[Parsed | None, tuple[Advance, ...]]:
        leftover = earlier.leftover
        if earlier.place:
            generation = earlier.place.generation
        else:
            head = fingerprint.head(self.found.watch.sensor, leftover)
            generation = self.ledger.blank(head, len(self.ledger.beginning_with(head)))
        chunk = replace(self._chunk(data, 0, ending), data=begun + data, offset=generation.length)
        parsed = self.parser.parse(chunk, generation.state)
        if parsed.consumed <= len(begun):
            return None, ()
        first = self.ledger.pass_over(generation, leftover, joined=True)
        earlier.leftover, earlier.done_at = b"", None
        second = self._advance(match, data[: parsed.consumed - len(begun)], parsed)
        shift = generation.length + len(begun)
        rejects = tuple(replace(each, offset=max(0, each.offset - shift)) for each in parsed.rejects)
        return replace(parsed, rejects=rejects), (first, second)

    def _join_to_known_file(self) -> Piece | None:
        """A copy that was read on its own had no use for the half line that it starts with."""
        if not any(other.leftover for other in self.rotation.predecessors(self.file)):
            return None
        start = open_content(self.file.open()).read(0, sniffing.SAMPLE_SIZE)
        earlier, _ = self._interrupted_file(start) or (None, b"")
        if earlier is None or earlier.place is None or earlier.place.generation.row.remnant_joined:
            return None
        generation, leftover = earlier.place.generation, earlier.leftover
        record = leftover + start[: start.find(b"\n") + 1]
        parsed = self.parser.parse(
            Chunk(record, generation.length, Ending.QUIET, self.file.modified), generation.state
        )
        if parsed.alerts.height != 1:
            return None
        earlier.leftover, earlier.done_at = b"", None
        return self._piece(parsed, (self.ledger.pass_over(generation, leftover, joined=True),))

    def _reach_end(
        self, parsed: Parsed | None, advances: tuple[Advance, ...], leftover: bytes
    ) -> Generator[Piece, None, None]:
        file = self.file
        closed = file.content().compressed or self.rotation.is_closed(file) or self._is_ended_pipe()
        if not leftover or (self.more_may_come and not closed):
            yield from self._finish(parsed, advances, leftover)
            return
        if advances:
            yield self._piece(parsed, advances)
        match = yield from self._locate()
        if (
            match is None
            or match.shorter
            or file.content().read(match.position, len(leftover) + 1) != leftover
        ):
            file.job = None
            return
        parsed, advances = None, ()
        if not (match.generation.has_dealt_with(leftover) or self._goes_on_in_next_file(match, leftover)):
            parsed, advances = self._consume(match, leftover, Ending.LAST)
            if advances:
                leftover = leftover[self._position() - match.position :]
            elif closed:
                parsed, advances = self._give_up(match, leftover)
            else:
                self._note(
                    f"the last {len(leftover)} bytes are not a whole record yet, and were left", fatal=False
                )
        yield from self._finish(parsed, advances, leftover)

    def _is_ended_pipe(self) -> bool:
        return self.found.is_pipe and not self.more_may_come

    def _goes_on_in_next_file(self, match: Match, leftover: bytes) -> bool:
        chunk = Chunk(leftover, match.position, Ending.QUIET, self.file.modified)
        starts = filter(None, map(_unread_start, self.rotation.successors(self.file)))
        return any(sniffing.continues(self.parser, chunk, match.generation.state, start) for start in starts)

    def _give_up(self, match: Match, leftover: bytes) -> tuple[Parsed | None, tuple[Advance, ...]]:
        """Keep an incomplete last record as unreadable, without reading past it."""
        generation, content = match.generation, self.file.content()
        parsed = unfinished.parse(
            self.parser, content, self._chunk(leftover, match.position, Ending.CLOSED), generation.state
        )
        if parsed.alerts.height or parsed.attachments.height:
            return parsed, (self._advance(match, leftover, parsed),)
        advance = self.ledger.pass_over(generation, leftover, joined=False)
        self.file.place = Place(generation, match.position, content.origin, match.edges.digest())
        return parsed, (advance,)

    def _finish(
        self, parsed: Parsed | None, advances: tuple[Advance, ...], leftover: bytes
    ) -> Generator[Piece, None, None]:
        file, content = self.file, self.file.content()
        place = file.place
        file.leftover = leftover
        file.done_at = self._stamp.digest() if self._settled else None
        if content.damage:
            self._note(f"{content.damage}; what came before that was read", fatal=True)
        elif place and (not leftover or self._is_done_with(place.generation, leftover)):
            file.place = place._replace(finished=True)
        elif content.origin and place is None and not leftover and not self.more_may_come:
            raise WrongFileError("this file holds nothing but zero bytes")
        file.job = None
        if advances or self._is_worth_saving():
            yield self._piece(parsed, advances, covered=self._stamp.size)
        else:
            file.covered = self._stamp.size

    def _is_done_with(self, generation: Generation, leftover: bytes) -> bool:
        """A record kept as unreadable is still remembered while the next file may bring the rest of it."""
        hopeless = not self.more_may_come or self.rotation.is_closed(self.file)
        return generation.has_dealt_with(leftover) and (generation.row.remnant_joined or hopeless)

    def _is_worth_saving(self) -> bool:
        """Whether storing the file's place would spare the next start from reading it."""
        before, now = self._stored_place, self.file.place
        if now is None:
            return False
        if before and before.finished and before[:4] == now[:4] and self.file.content().compressed:
            # Each rotation renames every gzip file, and their edges alone show that they are done.
            return False
        if before is None or before[:4] != now[:4] or self.file.covered < self._stamp.size:
            return True
        return now.finished and self._settled and self.file is not self.rotation.files[-1]

    def _note(self, message: str, *, fatal: bool) -> None:
        self.file.problem = Problem(printable(self.file.path), message, fatal)

    def _cover(self, covered: int) -> int:
        before, self.file.covered = self.file.covered, max(covered, self.file.covered)
        return self.file.covered - before

    def _piece(
        self, parsed: Parsed | None, advances: tuple[Advance, ...], covered: int | None = None
    ) -> Piece:
        file, place, record = self.file, self.file.place, self.record
        assert place
        offset = self._stamp.size if place.finished else file.content().on_disk(place.position)
        size = self._cover(offset if covered is None else covered)
        source_id, generation_id, path = record.id(), place.generation.row.id, printable(file.path)
        record.read_at = times.now()
        if self._is_live():
            record.live_inode, record.live_generation_id = file.inode, generation_id
            record.live_left = False
        stamp = file.done_at if place.finished else None
        row = FileRow(
            source_id,
            file.inode,
            generation_id,
            place.position,
            place.origin,
            place.edges,
            place.finished,
            stamp,
        )
        if advances or record.shown is None or file is self.rotation.files[-1]:
            record.shown = path, offset, max(offset, self._stamp.size)
        vanished, self.rotation.vanished = tuple(self.rotation.vanished), set()
        checkpoint = Checkpoint(
            advances,
            () if self.found.is_pipe else (row,),
            vanished,
            Progress(source_id, *record.shown, record.live_inode, record.live_generation_id, self._is_live()),
        )
        self._stored_place = place
        return Piece(self.found.watch.sensor, source_id, path, parsed or nothing(), size, checkpoint)


def _unread_start(file: LogFile) -> bytes:
    if file.job:
        return b""
    try:
        return b"" if file.is_as_left() else open_content(file.open()).read(0, sniffing.SAMPLE_SIZE)
    except (OSError, Changed):
        return b""
    finally:
        file.rest()


def _may_be_joined(place: Place) -> bool:
    generation = place.generation
    # A file that holds only part of a record is too short to be sure that it is the one joined before.
    return place.position == generation.length and not (generation.row.remnant_joined and generation.length)


@cache
def nothing() -> Parsed:
    return Parsed(ALERT_SCHEMA.to_frame(), ATTACHMENT_SCHEMA.to_frame(), (), 0, 0, {})
