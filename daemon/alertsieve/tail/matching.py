"""Whether a file is a copy of something already read.

The searches are generators that pause after each stretch, so a long one can be interrupted.
"""

from collections.abc import Callable, Generator
from typing import NamedTuple

from alertsieve.tail import fingerprint, stored_marks
from alertsieve.tail.content import Content
from alertsieve.tail.fingerprint import Edges
from alertsieve.tail.ledger import Generation, Ledger

PAUSE_EVERY = 8 << 20


class Match(NamedTuple):
    generation: Generation
    # The file equals the generation up to here.
    position: int
    edges: Edges
    # The file ends before the generation does, and its records after the position match too.
    shorter: bool = False


def compare(content: Content, ledger: Ledger, known: Match) -> Generator[int, None, Match | None]:
    """Carry a match on to the end of the file or of the generation. None if they differ."""
    generation, position, edges, _ = known
    paused_at = position
    for segment in ledger.segments(generation, position):
        data = content.read(segment.start, segment.stop - segment.start)
        if segment.start + len(data) < segment.stop:
            alike = stored_marks.unpacked(segment.marks).startswith(fingerprint.marks(data))
            return Match(generation, position, edges, shorter=True) if alike else None
        if fingerprint.digest(data) != segment.digest:
            return None
        edges = content.extend(edges, data[position - segment.start :])
        position = segment.stop
        if position - paused_at >= PAUSE_EVERY:
            paused_at = position
            yield position
    return Match(generation, position, edges)


def identify(
    content: Content, ledger: Ledger, head: int, ruled_out: Callable[[Generation], bool]
) -> Generator[int, None, Match]:
    """The generation that holds all of a file, else one that the file continues, else a blank one."""
    start = content.edges(0)
    tried: set[Generation] = set()
    continued = None
    # Another file may begin a generation during a pause, so the list is fetched until it holds nothing new.
    while untried := [each for each in ledger.beginning_with(head) if each not in tried]:
        for generation in untried:
            tried.add(generation)
            if ruled_out(generation):
                continue
            match = yield from compare(content, ledger, Match(generation, 0, start))
            if match and (match.shorter or not content.read(match.position, 1)):
                return match
            continued = continued or match
    return continued or Match(ledger.blank(head, len(tried)), 0, start)
