"""Questions about a file's first bytes that only the parser can answer."""

from alertsieve.formats.base import Chunk, Ending, Parsed, ParserState, WrongFileError
from alertsieve.formats.parser import Parser
from alertsieve.tail.files.content import Content

SAMPLE_SIZE = 64 * 1024


def continues(parser: Parser, leftover: Chunk, state: ParserState, start: bytes) -> bool:
    """Whether a new file starts with the rest of the record that an old one ends in."""
    joined = parser.parse(
        Chunk(leftover.data + start, leftover.offset, Ending.QUIET, leftover.modified), state
    )
    if joined.consumed <= len(leftover.data):
        return False
    try:
        apart = parser.parse(Chunk(start, 0, Ending.QUIET, leftover.modified), {})
    except WrongFileError:
        return _records(joined) > 0 and not joined.rejects
    before = parser.parse(leftover, state)
    return _records(joined) > _records(before) + _records(apart) and len(joined.rejects) <= len(apart.rejects)


def check_is_log(parser: Parser, content: Content, size: int, modified: float) -> None:
    """Refuse a file that is mostly unreadable at both ends, with no alert at either."""
    first = parser.parse(Chunk(content.read(0, SAMPLE_SIZE), 0, Ending.QUIET, modified), {})
    if _records(first) or len(first.rejects) <= first.skipped:
        return
    if size > SAMPLE_SIZE and not content.compressed:
        offset = size - content.origin - SAMPLE_SIZE
        last = Chunk(content.read(max(0, offset), SAMPLE_SIZE), max(1, offset), Ending.QUIET, modified)
        if _records(parser.parse(last, {})):
            return
    raise WrongFileError(
        "this does not look like an alert log, so it is left unread; name it to read it anyway"
    )


def _records(parsed: Parsed) -> int:
    return parsed.alerts.height + parsed.attachments.height
