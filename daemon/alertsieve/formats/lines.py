"""Bytes to lines of text, each with its place in the chunk, and in windows if there are very many."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from alertsieve.formats.base import MAX_RECORD, SPAN_SCHEMA, Chunk, Ending, Parsed, ParserState, Rejects
from alertsieve.formats.values.columns import split_lines

# Leaves room under MAX_RECORD for the earlier lines of an alert_full record.
MAX_LINE = MAX_RECORD * 3 // 4
# No line that is read has a NUL left in it.
TOO_LONG = "\0"

# Truncating a log under a writer that does not append leaves a hole of NULs before its next line.
_HOLE = re.compile(b"\0*")
_PADDING = " \r\0\x1a\ufeff"

# Half of this many bytes is more than an alert_full record, so every window gets past one that is waiting.
MOST_LINES = 200_000


@dataclass(frozen=True)
class Lines:
    """A chunk's lines. `text` is stripped of padding, and is TOO_LONG for a line that is too long."""

    text: pl.Series
    starts: NDArray[np.int64]
    # Each line's end, after its newline.
    ends: NDArray[np.int64]
    consumed: int
    # The chunk ends inside a line that is too long; the rest of it is to be dropped.
    overflowing: bool


def split(data: bytes, overflowing: bool, take_unfinished: bool) -> Lines:
    first = 0
    if overflowing:
        first = data.find(b"\n") + 1 or len(data)
        overflowing = b"\n" not in data
    unfinished = _after_hole(data, max(data.rfind(b"\n") + 1, first))
    too_long = len(data) - unfinished > MAX_LINE
    array = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(array[first:] == ord("\n")) + (first + 1)
    consumed = unfinished
    if too_long or (take_unfinished and unfinished < len(data)):
        ends, consumed = np.append(ends, len(data)), len(data)
    starts = np.append(first, ends)[:-1]
    for line in np.flatnonzero(array[starts] == 0).tolist():
        starts[line] = _after_hole(data, starts[line])

    text = split_lines(data[first:consumed]).slice(0, len(ends)).str.strip_chars(_PADDING)
    if b"\t" in data:
        # Tabs are padding too, unless they separate columns: then the first or last column is empty.
        bare = text.str.strip_chars(_PADDING + "\t")
        text = text.zip_with(bare.str.contains("\t", literal=True), bare)
    if b"\0" in data:
        text = text.str.replace_all("\0", "\ufffd", literal=True)
    long_lines = np.flatnonzero(ends - starts - (array[ends - 1] == ord("\n")) > MAX_LINE)
    if len(long_lines):
        text = text.scatter(long_lines, TOO_LONG)
    return Lines(text, starts, ends, consumed, overflowing or too_long)


def _after_hole(data: bytes, position: int) -> int:
    hole = _HOLE.match(data, position)
    return hole.end() if hole else position


def in_windows(chunk: Chunk, state: ParserState, parse: Callable[[Chunk, ParserState], Parsed]) -> Parsed:
    """Return what `parse` would give for the whole chunk, in parts, since memory goes by lines."""
    data, start = chunk.data, 0
    is_newline = np.frombuffer(data, np.uint8) == ord("\n")
    parts: list[tuple[int, Parsed]] = []
    while True:
        size = len(data) - start
        while np.count_nonzero(is_newline[start : start + size]) > MOST_LINES:
            size //= 2
        stop = data.find(b"\n", start + size) + 1 or len(data)
        window = replace(chunk, data=data[start:stop], offset=chunk.offset + start)
        if stop < len(data):
            window = replace(window, ending=Ending.OPEN, ahead=partial(chunk.samples_from, stop))
        parsed = parse(window, state)
        parts.append((start, parsed))
        if stop == len(data):
            return _merged(chunk, parts) if start else parsed
        start, state = start + parsed.consumed, parsed.state


def _merged(chunk: Chunk, parts: list[tuple[int, Parsed]]) -> Parsed:
    attachments, spans, rows = [], [SPAN_SCHEMA.to_frame()], 0
    for start, parsed in parts:
        attachments.append(parsed.attachments.with_columns(pl.col("row") + rows))
        rows += parsed.alerts.height
        if isinstance(parsed.rejects, Rejects):
            spans.append(parsed.rejects.spans.with_columns(pl.col("start", "end") + start))
    last_start, last = parts[-1]
    return Parsed(
        pl.concat([parsed.alerts for _, parsed in parts], rechunk=True),
        pl.concat(attachments),
        Rejects(chunk.data, chunk.offset, pl.concat(spans)),
        sum(parsed.skipped for _, parsed in parts),
        last_start + last.consumed,
        last.state,
        np.concatenate([np.asarray(parsed.offsets, np.int64) for _, parsed in parts]),
    )
