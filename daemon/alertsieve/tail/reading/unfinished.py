"""A last record that was stored without its newline, and what is done when more of it arrives."""

import re
from dataclasses import replace

import polars as pl

from alertsieve.formats.base import Chunk, Ending, Parsed, ParserState
from alertsieve.formats.parser import Parser
from alertsieve.tail.files.content import Content

# In a generation's parser state: where that record starts and stops, and the time that its alert was given.
STATE_KEY = "unfinished"
_IN_DOUBT = "in doubt"

# Sensors give both ends a port, or neither.
_WITHOUT_LAST_PORT = re.compile(rb"\} [0-9.]+:[0-9]+ ->(?: [0-9.]*:?)?\Z")


def parse(parser: Parser, content: Content, chunk: Chunk, state: ParserState) -> Parsed:
    """Parse a chunk, which may end in such a record or bring the rest of one."""
    state = dict(state)
    first, stop, time = state.pop(STATE_KEY, (0, None, 0))
    alone = _parse(parser, chunk, state)
    if chunk.offset != stop:
        return alone
    length = stop - first
    start = replace(chunk, data=content.read(first, length), offset=first)
    joined = _parse(parser, replace(start, data=start.data + chunk.data), state)
    if joined.consumed <= length and not alone.alerts.height:
        return replace(joined, alerts=alone.alerts, attachments=alone.attachments, consumed=0)
    if joined.alerts.height != alone.alerts.height + 1 or len(joined.rejects) > len(alone.rejects):
        return alone
    joined = replace(joined, consumed=joined.consumed - length)
    before = parser.parse(replace(start, ending=Ending.CLOSED), state).alerts
    if before.equals(joined.alerts.head(1)):
        return joined.without(pl.int_range(joined.alerts.height, eager=True) == 0)
    # A record without a time is dated by the file, whose own time has moved on since.
    return replace(joined, corrects=before.with_columns(time=pl.lit(time, pl.Int64)))


def _parse(parser: Parser, chunk: Chunk, state: ParserState) -> Parsed:
    if chunk.ending is Ending.LAST and _WITHOUT_LAST_PORT.search(chunk.data[-80:]):
        chunk = replace(chunk, ending=Ending.QUIET)
    parsed = parser.parse(chunk, state)
    # A chunk with one of these endings holds only what was left over, which is at most one record.
    is_last = chunk.ending in (Ending.LAST, Ending.CLOSED) and parsed.consumed == len(chunk.data)
    if is_last and parsed.alerts.height == 1 and parsed.state.get("format") != "unified2":
        stored = [chunk.offset, chunk.offset + len(chunk.data), parsed.alerts["time"][0]]
        return replace(parsed, state={**parsed.state, STATE_KEY: stored})
    return parsed


def beyond(known: int, parser: Parser, chunk: Chunk, state: ParserState, parsed: Parsed) -> Parsed:
    """What was parsed, less the records before a position, which another generation has stored."""
    data = chunk.data[: known - chunk.offset]
    count = parser.parse(replace(chunk, data=data, ending=Ending.QUIET), state).alerts.height
    parsed = parsed.without(pl.int_range(parsed.alerts.height, eager=True) < count)
    rejects = tuple(each for each in parsed.rejects if each.offset >= known)
    return replace(parsed, rejects=rejects, state={**parsed.state, _IN_DOUBT: True})


def was_in_doubt(state: ParserState) -> bool:
    """Whether a file may yet grow into a plain copy of another, and must then be identified afresh."""
    return _IN_DOUBT in state and STATE_KEY in state


def is_alert(parser: Parser, line: bytes, state: ParserState, modified: float) -> bool:
    """Whether a last line without a newline would be stored."""
    state = {key: value for key, value in state.items() if key != "dropping"}
    return _parse(parser, Chunk(line, 1, Ending.LAST, modified), state).alerts.height == 1
