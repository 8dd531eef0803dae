"""Parsing a chunk of very many lines in parts, since memory goes by lines and not by bytes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from alertsieve.formats.base import Chunk, Ending, Parsed, ParserState
from alertsieve.formats.rejects import SPAN_SCHEMA, Rejects

# Half of this many bytes is more than an alert_full record, so every window gets past one that is waiting.
MOST_LINES = 200_000


def in_windows(chunk: Chunk, state: ParserState, parse: Callable[[Chunk, ParserState], Parsed]) -> Parsed:
    """Return what `parse` would give for the whole chunk."""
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
