"""What goes into a parser and what comes out."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from typing import Any, overload

import polars as pl
from numpy.typing import ArrayLike

from alertsieve.alerts import NO_ALERTS, NO_ATTACHMENTS
from alertsieve.errors import UserError
from alertsieve.formats.snort.maps import Maps

FORMAT_NAMES = ("fast", "full", "syslog", "csv", "json", "eve", "cef", "unified2")

# A parser never leaves more than this many bytes unconsumed.
MAX_RECORD = 1 << 20
# How much is kept of a record that was rejected for its size.
EXCERPT = 4096

# JSON-ready, small, and stored with the read position: the detected format, the year so far...
ParserState = Mapping[str, Any]

SPAN_SCHEMA = pl.Schema({"start": pl.UInt32(), "end": pl.UInt32(), "cause": pl.String()})


class WrongFileError(UserError):
    """The file is not an alert log at all."""


@dataclass(frozen=True)
class ReadOptions:
    """What an operator can say about a source. Anything left out is detected or defaulted."""

    format: str | None = None
    timezone: str | None = None
    year: int | None = None
    columns: tuple[str, ...] | None = None
    maps: Path | None = None


class Ending(Enum):
    """What is known of the bytes after a chunk, which decides the fate of its last record."""

    # More may follow at once: hold back a record that later bytes could add to.
    OPEN = "open"
    # Nothing has followed for a moment: give up whole records, but keep waiting on a half-written one.
    QUIET = "quiet"
    # A one-off read ends here: also take a last line without a newline, if it is a readable alert.
    LAST = "last"
    # The file will never grow: consume everything, and reject what is incomplete.
    CLOSED = "closed"


@dataclass(frozen=True)
class Chunk:
    """Bytes of one file, starting where the last parse stopped consuming."""

    data: bytes
    offset: int
    ending: Ending
    # The file's modification time, in seconds since the epoch.
    modified: float
    # Samples of the rest of the file, in order, the last one reaching its end. Each may start mid-line.
    # Called only to date a log that has no years.
    ahead: Callable[[], Iterable[bytes]] = tuple

    def samples_from(self, start: int) -> Iterator[bytes]:
        """Yield what `ahead` would if the chunk ended at `start`."""
        samples = iter(self.ahead())
        yield self.data[start:] + next(samples, b"")
        yield from samples


@dataclass(frozen=True)
class ParseContext:
    """What a text format is given besides its lines."""

    columns: tuple[str, ...] | None
    maps: Maps
    # The file's modification time, for records that bear no time of their own.
    modified: float
    # The state to be stored after this chunk. A format may add to it.
    state: dict[str, Any]
    # Gives the mark on the records that this deployment forwards, if it has one.
    own_mark: Callable[[], str | None]


@dataclass(frozen=True)
class Reject:
    """A record that could not be read."""

    offset: int
    data: bytes
    cause: str


@dataclass(frozen=True)
class Parsed:
    """The records in the first `consumed` bytes of a chunk."""

    alerts: pl.DataFrame
    attachments: pl.DataFrame
    rejects: Sequence[Reject]
    # Records that are known not to be alerts.
    skipped: int
    consumed: int
    state: ParserState
    # Where in the file each alert of a text log starts, as the parser found them.
    offsets: ArrayLike = ()
    # An alert that was read from the start of a record, where the first of `alerts` is the whole of it.
    corrects: pl.DataFrame | None = None

    @classmethod
    def nothing(cls, state: ParserState | None = None) -> "Parsed":
        return cls(NO_ALERTS.clone(), NO_ATTACHMENTS.clone(), (), 0, 0, dict(state or {}))

    @property
    def record_count(self) -> int:
        return self.alerts.height + self.attachments.height

    def without(self, dropped: pl.Series) -> "Parsed":
        """The same, less the alerts for which a mask is true and their attachments."""
        kept, row = ~dropped, pl.col("row")
        new_rows = kept.cast(pl.Int64).cum_sum() - 1
        attachments = self.attachments.filter(row.is_null() | row.is_in(kept.arg_true().to_list()))
        attachments = attachments.with_columns(row=new_rows.gather(attachments["row"]))
        return replace(self, alerts=self.alerts.filter(kept), attachments=attachments, offsets=())


class Rejects(Sequence[Reject]):
    """The rejects in `data`, which is at `offset` in its file. `spans` has the place and cause of each."""

    def __init__(self, data: bytes, offset: int, spans: pl.DataFrame) -> None:
        self._data, self._offset, self.spans = data, offset, spans

    def __len__(self) -> int:
        return self.spans.height

    @overload
    def __getitem__(self, index: int) -> Reject: ...
    @overload
    def __getitem__(self, index: slice) -> "Rejects": ...
    def __getitem__(self, index: int | slice) -> "Reject | Rejects":
        if isinstance(index, slice):
            return Rejects(self._data, self._offset, self.spans[index])
        return self._reject(*self.spans.row(range(len(self))[index]))

    def __iter__(self) -> Iterator[Reject]:
        return (self._reject(*span) for span in self.spans.iter_rows())

    def _reject(self, start: int, end: int, cause: str) -> Reject:
        return Reject(self._offset + start, self._data[start:end], cause)

    def frame(self) -> pl.DataFrame:
        data = pl.lit(self._data).bin.slice("start", pl.col("end") - pl.col("start"))
        return self.spans.select(
            byte_offset=pl.col("start").cast(pl.Int64) + self._offset, cause="cause", data=data
        )


def as_frame(rejects: Sequence[Reject]) -> pl.DataFrame:
    """Return the columns `byte_offset`, `cause` and `data`."""
    if isinstance(rejects, Rejects):
        return rejects.frame()
    rows = [(reject.offset, reject.cause, reject.data) for reject in rejects]
    return pl.DataFrame(rows, ["byte_offset", "cause", "data"], orient="row")
