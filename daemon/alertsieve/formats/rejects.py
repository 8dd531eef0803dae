"""A chunk's rejects, held as columns: a few megabytes of junk can be millions of them."""

from collections.abc import Iterator, Sequence
from typing import overload

import polars as pl

from alertsieve.formats.base import Reject

SPAN_SCHEMA = pl.Schema({"start": pl.UInt32(), "end": pl.UInt32(), "cause": pl.String()})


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
