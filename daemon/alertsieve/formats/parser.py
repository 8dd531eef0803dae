"""The way in: bytes and a state go in, alerts and the next state come out."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from alertsieve.errors import UserError
from alertsieve.formats import lines, wrong_files
from alertsieve.formats.base import (
    FORMAT_NAMES,
    Chunk,
    Ending,
    ParseContext,
    Parsed,
    ParserState,
    ReadOptions,
    WrongFileError,
)
from alertsieve.formats.lines import in_windows
from alertsieve.formats.snort.csv_layouts import checked_columns
from alertsieve.formats.snort.maps import Maps
from alertsieve.formats.text import read_text
from alertsieve.formats.timestamps.dating import Dating
from alertsieve.formats.timestamps.zones import source_zone
from alertsieve.formats.unified2.reader import read_unified2
from alertsieve.formats.unified2.records import find_record, starts_like_record

# Less binary data than this may be a stretch of junk at the start of a log that is still growing.
_ENOUGH_TO_JUDGE = 1024


class Parser:
    """Reads any number of files. What it knows of each is in the state that the caller keeps."""

    def __init__(
        self,
        options: ReadOptions,
        own_mark: Callable[[], str | None] = lambda: None,
        *,
        following: bool = False,
    ) -> None:
        self._own_mark, self._following = own_mark, following
        if options.format not in (None, *FORMAT_NAMES):
            raise UserError(f"unknown format {options.format!r}: choose from {', '.join(FORMAT_NAMES)}")
        if options.year is not None and not 1970 <= options.year <= 9999:
            raise UserError(f"the year must be from 1970 to 9999, not {options.year}")
        self._options = options
        self._zone = source_zone(options.timezone)
        self._columns = checked_columns(options.columns) if options.columns else None
        self._maps = Maps(options.maps)

    def parse(self, chunk: Chunk, state: ParserState) -> Parsed:
        named = self._options.format
        finished = chunk.ending in (Ending.LAST, Ending.CLOSED)
        if not chunk.data:
            return Parsed.nothing(state)
        if chunk.offset == 0:
            wrong_files.refuse_known_kinds(chunk.data)
            if not finished and len(chunk.data) < 8 and _may_be_binary(chunk.data):
                return Parsed.nothing(state)
            if starts_like_record(chunk.data):
                if named not in (None, "unified2"):
                    raise WrongFileError(f"this file is a unified2 spool, not a {named} log")
                named = "unified2"
        if (named or state.get("format")) == "unified2":
            return read_unified2(chunk, state, self._maps)

        parsed = self._parse_text(chunk, state)
        undecided = chunk.offset < _ENOUGH_TO_JUDGE and "format" not in parsed.state
        if undecided and wrong_files.looks_binary(chunk.data):
            if named is None and find_record(chunk.data, 0, len(chunk.data)) is not None:
                return read_unified2(chunk, state, self._maps)
            if finished or len(chunk.data) >= _ENOUGH_TO_JUDGE:
                raise WrongFileError("this file is binary data of an unknown kind, not an alert log")
            # It may be a spool that starts in mid-record, whose events must not be taken for lines.
            return Parsed.nothing(state)
        return parsed

    def retry(self, data: bytes, state: ParserState, modified: float) -> Parsed:
        """Read rejects' bytes again. The state that comes back is not to be stored."""
        forgotten = ("dropping", "days") if self._options.year else ("dropping",)
        state = {key: value for key, value in state.items() if key not in forgotten}
        chunk = Chunk(data, 0, Ending.CLOSED, modified)
        if (self._options.format or state.get("format")) == "unified2":
            return read_unified2(chunk, state, self._maps)
        return self._parse_text(chunk, state)

    def _parse_text(self, chunk: Chunk, state: ParserState) -> Parsed:
        is_closed = chunk.ending is Ending.CLOSED
        parsed = in_windows(chunk, state, partial(self._read_window, take_unfinished=is_closed))
        if chunk.ending is Ending.LAST and parsed.consumed < len(chunk.data):
            whole = in_windows(chunk, state, partial(self._read_window, take_unfinished=True))
            if len(whole.alerts) > len(parsed.alerts) and len(whole.rejects) == len(parsed.rejects):
                return whole
        return parsed

    def _read_window(self, chunk: Chunk, state: ParserState, take_unfinished: bool) -> Parsed:
        next_state: dict[str, Any] = dict(state)
        found = lines.split(chunk.data, next_state.pop("dropping", False), take_unfinished)
        if found.overflowing:
            next_state["dropping"] = True
        if found.text.is_empty():
            return replace(Parsed.nothing(next_state), consumed=found.consumed)

        ahead = partial(chunk.samples_from, found.consumed)
        context = ParseContext(self._columns, self._maps, chunk.modified, next_state, self._own_mark)
        dating = Dating(self._zone, self._options.year, chunk.modified, ahead, next_state, self._following)
        return read_text(chunk, found, self._options.format, context, dating)


def _may_be_binary(head: bytes) -> bool:
    return head.startswith(b"\0") or wrong_files.may_become_signature(head)
