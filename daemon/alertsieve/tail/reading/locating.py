"""Finding where a file's new bytes begin."""

from collections.abc import Generator
from functools import partial

from alertsieve.tail.files.log_file import State
from alertsieve.tail.positions import fingerprint, matching
from alertsieve.tail.positions.ledger import Generation
from alertsieve.tail.positions.matching import Match
from alertsieve.tail.reading import unfinished
from alertsieve.tail.reading.base import FileInSource, Outcome

# After a restart, a file that has changed is checked byte for byte up to this size, and by its edges above.
RECHECK_SIZE = 64 << 20

# It yields the position at each pause, and ends in a match, or in DONE or CHANGED if there is none.
Search = Generator[int, None, Match | Outcome]


def locate(at: FileInSource) -> Search:
    """Search for the end of what is known of the file, and move the file's place there."""
    file = at.file
    if (place := file.place) and (
        (not file.is_checked and unfinished.was_in_doubt(place.generation.state))
        # With no edges to check, nothing shows that even the padding is as it was.
        or (not place.position and not file.content().compressed)
    ):
        file.lose_place()
    match: Match | matching.Doubt | Outcome | None
    match = _from_place(at) if file.place else (yield from _identify(at))
    if isinstance(match, Outcome):
        return match
    # Another file may add to the generation during any pause.
    while isinstance(match, Match) and not match.shorter and match.position < match.generation.length:
        match = yield from matching.compare(file.content(), at.ledger, match, partial(_is_alert, at))
    if not isinstance(match, Match):
        return Outcome.CHANGED
    if match.generation.begun:
        file.move_to(match.generation, match.position, match.edges)
    return Outcome.DONE if match.shorter else match


def _identify(at: FileInSource) -> Search:
    content = at.file.content()
    if not (start := content.read(0, fingerprint.HEAD_SIZE)):
        return Outcome.DONE
    match, at.file.known = yield from matching.identify(
        content, at.ledger, at.head(start), partial(_precedes, at, at.file.stamp.size), partial(_is_alert, at)
    )
    return match


def _from_place(at: FileInSource) -> Match | Outcome:
    """How much of a file with a place can be taken as matching, without a comparison."""
    file, place, content = at.file, at.file.place, at.file.content()
    assert place
    edges = content.edges(place.position)
    if edges.digest() != place.edges:
        return Outcome.CHANGED
    if content.compressed and file.is_finished:
        file.state = State.FINISHED
        return Outcome.DONE
    if not file.is_checked and (content.compressed or place.position <= RECHECK_SIZE):
        return Match(place.generation, 0, content.edges(0))
    return Match(place.generation, place.position, edges)


def _is_alert(at: FileInSource, line: bytes, like: Generation) -> bool:
    is_final = not at.more_may_come or at.is_closed
    return is_final and unfinished.is_alert(at.parser, line, like.state, at.file.modified)


def _precedes(at: FileInSource, size: int, generation: Generation) -> bool:
    """Whether the file was started afresh after that generation, however alike their lines are."""
    if not (at.more_may_come and at.is_live):
        return False
    for other in at.rotation.files:
        if other.listed and other.place and other.place.generation.row.id == at.stored.live_generation_id:
            last = other.place.generation
            if other.inode == at.stored.live_inode or size < last.length:
                return generation.row.head == last.row.head and generation.row.ordinal <= last.row.ordinal
    return False
