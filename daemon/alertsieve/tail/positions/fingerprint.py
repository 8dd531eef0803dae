"""The hashes by which bytes are recognised later. They are stored, so they must never change."""

import struct
import zlib
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import xxhash

from alertsieve_db.queries.ingest.positions import MARK_SIZE as MARK_SIZE
from alertsieve_db.queries.ingest.positions import OPENING_SIZE

EDGE_SIZE = 64 * 1024
HEAD_SIZE = 256

_SHORTEST_RECORD = 12
_UNIFIED2_HEAD_SIZE = 32
_UNIFIED2_FRAME = struct.Struct(">II")
_UNIFIED2_LONGEST = 1 << 20
_EVE_EVENT = b'"event_type":"'
_EVE_ALERT = b'"event_type":"alert"'


def digest(data: bytes, seed: int = 0) -> int:
    """A hash that fits a signed 64-bit column."""
    return xxhash.xxh3_64_intdigest(data, seed) - 2**63


def head(sensor: str, start: bytes) -> int:
    """A hash of the first record's beginning, which every copy shares however short it is."""
    first = start[:_UNIFIED2_HEAD_SIZE] if start.startswith(b"\0") else start[:HEAD_SIZE].partition(b"\n")[0]
    # A cut record's first bytes can equal another's last ones, and only the newline tells them apart.
    first = start[: len(first) + 1] if len(first) < _SHORTEST_RECORD else first.rstrip(b"\r")
    return digest(sensor.encode(errors="replace") + b"\0" + first)


def marks(data: bytes) -> bytes:
    """A short hash of each whole record. The marks of a prefix are a prefix of the marks."""
    records = _framed(data) if data.startswith(b"\0") else _lines(data)
    hashes = np.fromiter(map(xxhash.xxh3_64_intdigest, records), "<u8", len(records))
    return hashes.view(np.uint8).reshape(-1, 8)[:, :MARK_SIZE].tobytes()


def first_marks(start: bytes) -> bytes:
    """The marks that a file opens with."""
    return marks(start[:EDGE_SIZE])[:OPENING_SIZE]


def mark(line: bytes) -> bytes:
    return xxhash.xxh3_64_intdigest(line).to_bytes(8, "little")[:MARK_SIZE]


def packed(marks: bytes) -> bytes:
    """Compress marks where that pays, to a length that whole marks never have."""
    smaller = zlib.compress(marks)
    if len(smaller) > len(marks) // 2:
        return marks
    return smaller if len(smaller) % MARK_SIZE else smaller + b"\0"


def unpacked(stored: bytes) -> bytes:
    return zlib.decompressobj().decompress(stored) if len(stored) % MARK_SIZE else stored


def record_end(data: bytes, position: int) -> int:
    """Where the record that holds a position ends, or 0 if it is incomplete."""
    if not data.startswith(b"\0"):
        return data.find(b"\n", position) + 1
    return next((end for end in accumulate(map(len, _framed(data))) if end > position), 0)


def _lines(data: bytes) -> list[bytes]:
    lines = data.split(b"\n")
    lines.pop()
    if _EVE_EVENT in data:
        # Suricata's other events can outnumber its alerts a thousand times, and are never stored.
        return [line for line in lines if _EVE_ALERT in line or _EVE_EVENT not in line]
    return lines


def _framed(data: bytes) -> list[bytes]:
    records: list[bytes] = []
    start, unpack, size = 0, _UNIFIED2_FRAME.unpack_from, len(data)
    while start + 8 <= size:
        kind, length = unpack(data, start)
        if not 0 < kind < 256 or length > _UNIFIED2_LONGEST:
            return records + _lines(data[start:])
        stop = start + 8 + length
        if stop > size:
            break
        records.append(data[start:stop])
        start = stop
    return records


@dataclass(frozen=True)
class Edges:
    """The first and last bytes before a position: enough to notice that a file was replaced."""

    first: bytes = b""
    last: bytes = b""

    def extended(self, data: bytes) -> "Edges":
        first = self.first + data[: EDGE_SIZE - len(self.first)]
        return Edges(first, (self.last + data[-EDGE_SIZE:])[-EDGE_SIZE:])

    def digest(self) -> int:
        return digest(self.last, xxhash.xxh3_64_intdigest(self.first))
