"""Whether a file is a copy of something already read.

The searches are generators that pause after each stretch, so a long one can be interrupted.
"""

import re
from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple

from alertsieve.tail.files.content import Content
from alertsieve.tail.positions import fingerprint
from alertsieve.tail.positions.fingerprint import Edges
from alertsieve.tail.positions.ledger import Generation, Ledger
from alertsieve_db.queries.ingest.positions import EXPIRED, Segment

PAUSE_EVERY = 8 << 20

_LAST_PORT = re.compile(rb":([1-9][0-9]{0,3})\Z")
_HIGHEST_PORT = 65535

# Whether a last line without a newline would be stored, in a file like a generation.
IsAlert = Callable[[bytes, Generation], bool]


class Match(NamedTuple):
    generation: Generation
    # The file equals the generation up to here.
    position: int
    edges: Edges
    # The file ends before the generation does, and its records after the position match too.
    shorter: bool = False


class Doubt(NamedTuple):
    """The file is a copy up to a position, and the rest of it can be shown neither to match nor to differ."""

    position: int


class Identity(NamedTuple):
    match: Match
    # The records before this position are stored already, though under another generation.
    known: int = 0


def compare(
    content: Content, ledger: Ledger, known: Match, is_alert: IsAlert
) -> Generator[int, None, Match | Doubt | None]:
    """Carry a match on to the end of the file or of the generation. None if they differ."""
    generation, position, edges, _ = known
    paused_at = position
    for segment in ledger.segments(generation, position):
        data = content.read(segment.start, segment.stop - segment.start)
        if segment.start + len(data) < segment.stop:
            return _ending_inside(segment, data, Match(generation, position, edges, shorter=True), is_alert)
        if fingerprint.digest(data) != segment.digest:
            return None
        edges = content.extend(edges, data[position - segment.start :])
        position = segment.stop
        if position - paused_at >= PAUSE_EVERY:
            paused_at = position
            yield position
    return Match(generation, position, edges)


def _ending_inside(segment: Segment, data: bytes, match: Match, is_alert: IsAlert) -> Match | Doubt | None:
    marks = fingerprint.marks(data)
    if segment.marks == EXPIRED:
        return Doubt(segment.start) if data else match
    if not (stored := fingerprint.unpacked(segment.marks)).startswith(marks):
        return None
    last = b"" if data.startswith(b"\0") else data[data.rfind(b"\n") + 1 :]
    if not last or not is_alert(last, match.generation):
        return match
    expected = stored[len(marks) : len(marks) + fingerprint.MARK_SIZE]
    if any(fingerprint.mark(line) == expected for line in _completions(last)):
        return match
    return Doubt(segment.start + len(data) - len(last))


def _completions(line: bytes) -> Iterator[bytes]:
    """The lines that this one may be, if it has lost its line end, and perhaps some digits of a port."""
    endings = [b""]
    if port := _LAST_PORT.search(line[-6:]):
        for digits in range(1, 6 - len(port[1])):
            count = min(10**digits, _HIGHEST_PORT + 1 - int(port[1]) * 10**digits)
            endings += [b"%0*d" % (digits, number) for number in range(count)]
    yield line + b"\r"
    yield from (line + ending for ending in endings)


def identify(
    content: Content, ledger: Ledger, head: int, ruled_out: Callable[[Generation], bool], is_alert: IsAlert
) -> Generator[int, None, Identity]:
    """The generation that holds all of a file, else the longest that the file continues, else a blank one."""
    start, marks = content.edges(0), fingerprint.first_marks(content.read(0, fingerprint.EDGE_SIZE))
    tried: set[Generation] = set()
    continued, known = None, 0
    while True:
        # Another file may begin a generation during a pause, so they are fetched until none is new.
        alike, ordinal = ledger.opening_with(head, marks)
        if not (untried := [each for each in alike if each not in tried]):
            match = continued or Match(ledger.blank(head, ordinal), 0, start)
            return Identity(match, known)
        for generation in untried:
            tried.add(generation)
            if ruled_out(generation):
                continue
            found = yield from compare(content, ledger, Match(generation, 0, start), is_alert)
            if isinstance(found, Doubt):
                known = max(known, found.position)
            elif found and (found.shorter or not content.read(found.position, 1)):
                return Identity(found)
            elif found and (continued is None or found.position > continued.position):
                continued = found
