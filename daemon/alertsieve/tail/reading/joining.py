"""Joining a record that a rotation has cut in two: a remnant in one file, and the rest in the next."""

from dataclasses import replace
from typing import NamedTuple

from alertsieve.formats.base import Chunk, Ending, Parsed, ParserState, WrongFileError
from alertsieve.formats.parser import Parser
from alertsieve.tail.files.log_file import LogFile, Place, Start
from alertsieve.tail.positions import fingerprint
from alertsieve.tail.reading.base import FileInSource, Read
from alertsieve.tail.reading.sniffing import SAMPLE_SIZE

# A packet, which may be all zero bytes, is no longer than this.
_MOST_ZEROS = 1 << 16
# So many zeros of padding can be taken for the start of a unified2 record.
_LEADING_ZEROS = 3


class Cut(NamedTuple):
    """The first part of a record, and how it fits the later file."""

    earlier: LogFile
    remnant: Chunk
    state: ParserState
    # How many of the record's own zeros the later file's reader took for padding, or if negative the reverse.
    shift: int = 0

    @property
    def lead(self) -> int:
        """How far the later file's positions are behind those of `joined_to`."""
        return len(self.remnant.data) + self.shift

    def joined_to(self, data: bytes) -> bytes:
        return self.remnant.data + bytes(max(self.shift, 0)) + data[max(-self.shift, 0) :]


def find_cut(at: FileInSource, data: bytes) -> Cut | None:
    """The cut record, if any, that the file's first bytes go on with."""
    file, start = at.file, Start(at.file.content().origin, data[:SAMPLE_SIZE])
    for earlier in at.rotation.predecessors(file):
        place = earlier.place
        if not earlier.remnant or (place and not _may_be_joined(place)):
            continue
        if place and file.place and place.generation is file.place.generation:
            continue  # Its own copy.
        if place is None and earlier.remnant == data:
            continue  # The same, of a file that holds only part of one record.
        if cut := _fitted(at, earlier, earlier.remnant, start):
            return cut
    return None


def join(at: FileInSource, cut: Cut, data: bytes, ending: Ending) -> Read | None:
    """The records of the file's first bytes with the cut one before them. None while that is incomplete."""
    parsed = _parse(at, cut, data, ending)
    return _joined(at, cut, parsed) if parsed.consumed > 0 else None


def join_to_known_file(at: FileInSource) -> Read | None:
    """The cut record alone, where the file's other records were stored from a copy that stood by itself."""
    if not any(other.remnant for other in at.rotation.predecessors(at.file)):
        return None
    data = at.file.start(SAMPLE_SIZE).data
    cut = find_cut(at, data)
    if cut is None or cut.earlier.place is None or cut.earlier.place.generation.row.remnant_joined:
        return None
    end = fingerprint.record_end(cut.joined_to(data), len(cut.remnant.data))
    parsed = _parse(at, cut, data[: max(end - cut.lead, 0)], Ending.QUIET)
    return _joined(at, cut, parsed) if parsed.record_count and parsed.alerts.height <= 1 else None


def goes_on_in_next_file(at: FileInSource, remnant: bytes) -> bool:
    """Whether a file that is still unread will join this one's remnant."""
    starts = (later.unread_start(SAMPLE_SIZE) for later in at.rotation.successors(at.file))
    return any(_fitted(at, at.file, remnant, start) for start in starts if start and start.data)


def _parse(at: FileInSource, cut: Cut, data: bytes, ending: Ending) -> Parsed:
    """Parse across the cut. The result's positions are those in the later file."""
    chunk = replace(at.chunk(data, 0, ending), data=cut.joined_to(data), offset=cut.remnant.offset)
    parsed = at.parser.parse(chunk, cut.state)
    first = chunk.offset + cut.lead
    rejects = tuple(replace(each, offset=max(0, each.offset - first)) for each in parsed.rejects)
    is_whole = parsed.consumed > len(cut.remnant.data)
    return replace(parsed, rejects=rejects, consumed=parsed.consumed - cut.lead if is_whole else 0)


def _joined(at: FileInSource, cut: Cut, parsed: Parsed) -> Read:
    earlier, head = cut.earlier, at.head(cut.remnant.data)
    if earlier.place:
        generation = earlier.place.generation
    else:
        generation = at.ledger.blank(head, len(at.ledger.beginning_with(head)))
    earlier.remnant, earlier.done_at = b"", None
    return Read(parsed, (at.ledger.pass_over(generation, cut.remnant.data, joined=True),))


def _may_be_joined(place: Place) -> bool:
    return place.position == place.generation.length and not place.generation.was_surely_joined


def _fitted(at: FileInSource, earlier: LogFile, remnant: bytes, start: Start) -> Cut | None:
    """The way, if there is one, in which a later file's start completes a remnant."""
    place, shifts = earlier.place, [0]
    position, state = (place.position, place.generation.state) if place else (0, {})
    if start.origin and remnant.startswith(b"\0"):
        # A writer that does not append leaves as much true padding as the earlier file was long.
        length = place.origin + position + len(remnant) if place else earlier.stamp.size
        shifts = [start.origin - length, start.origin, 0]
    chunk = Chunk(remnant, position, Ending.QUIET, at.file.modified)
    cuts = (Cut(earlier, chunk, state, shift) for shift in shifts if -_LEADING_ZEROS <= shift <= _MOST_ZEROS)
    return next((cut for cut in cuts if _continues(at.parser, cut, start.data)), None)


def _continues(parser: Parser, cut: Cut, start: bytes) -> bool:
    """Whether the two parts give more records together than apart."""
    joined = parser.parse(replace(cut.remnant, data=cut.joined_to(start)), cut.state)
    if joined.consumed <= max(cut.lead, len(cut.remnant.data)):
        return False
    try:
        apart = parser.parse(replace(cut.remnant, data=start, offset=0), {})
    except WrongFileError:
        return joined.record_count > 0 and not joined.rejects
    separately = parser.parse(cut.remnant, cut.state).record_count + apart.record_count
    return joined.record_count > separately and len(joined.rejects) <= len(apart.rejects)
