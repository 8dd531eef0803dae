"""Telling an alert log from the other files that a folder or glob finds."""

from alertsieve.formats.base import Chunk, Ending, WrongFileError
from alertsieve.formats.parser import Parser
from alertsieve.tail.files.content import Content

SAMPLE_SIZE = 64 * 1024


def check_is_log(parser: Parser, content: Content, size: int, modified: float) -> None:
    """Refuse a file that is mostly unreadable at both ends, with no alert at either."""
    first = parser.parse(Chunk(content.read(0, SAMPLE_SIZE), 0, Ending.QUIET, modified), {})
    if first.record_count or len(first.rejects) <= first.skipped:
        return
    if size > SAMPLE_SIZE and not content.compressed:
        offset = size - content.origin - SAMPLE_SIZE
        last = Chunk(content.read(max(0, offset), SAMPLE_SIZE), max(1, offset), Ending.QUIET, modified)
        if parser.parse(last, {}).record_count:
            return
    raise WrongFileError(
        "this does not look like an alert log, so it is left unread; name it to read it anyway"
    )
