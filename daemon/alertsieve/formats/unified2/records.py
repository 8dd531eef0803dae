"""Where unified2 records start and end, and how to get past one whose header is corrupt."""

import re
import struct
from dataclasses import dataclass, field

from alertsieve.formats.base import EXCERPT, MAX_RECORD, Chunk, Ending, Reject

HEADER_SIZE = 8
PACKET, PAYLOAD, EXTRA_DATA = 2, 3, 110
# The body sizes that sensors write for each type of event, smallest first. Longer ones are accepted.
EVENT_SIZES = {
    7: (52,),
    72: (76,),
    104: (60, 124),
    105: (84, 148),
    111: (76, 124),
    112: (100, 148),
    114: (160, 1032),
}
# The size of the fixed part of the other bodies.
FIXED_SIZES = {PACKET: 28, PAYLOAD: 28, EXTRA_DATA: 32}

_APPLICATION_STATISTICS = 113
_LARGEST_TYPE = 255
# Half of what may be held back; the other half is for the event that waits before it.
_LARGEST_BODY = MAX_RECORD // 2 - 64
# Enough of a record to tell it from chance.
_EVIDENCE = HEADER_SIZE + 32
_HEADER = struct.Struct(">II")
_NUMBER = struct.Struct(">I")
_USUAL_EVENTS = {(kind, size) for kind, sizes in EVENT_SIZES.items() for size in sizes}
_CANDIDATE = re.compile(b"\0\0\0(?=[" + re.escape(bytes([*EVENT_SIZES, *FIXED_SIZES])) + b"]\0)")


@dataclass
class Records:
    starts: list[int] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    end: int = 0
    # The chunk ends inside a corrupt stretch, which has been reported.
    lost: bool = False


def starts_like_record(data: bytes) -> bool:
    return len(data) > 3 and int.from_bytes(data[:4]) in (*EVENT_SIZES, *FIXED_SIZES, _APPLICATION_STATISTICS)


def find_record(data: bytes, start: int, stop: int) -> int | None:
    """The first place from `start` and before `stop` where a record of a usual shape begins."""
    for candidate in _CANDIDATE.finditer(data, start, stop + 4):
        at = candidate.start()
        can_be_judged = at < stop and at + _EVIDENCE - 4 <= len(data)
        if can_be_judged and _is_usual(data, at, *_HEADER.unpack_from(data, at)):
            return at
    return None


def _is_usual(data: bytes, at: int, kind: int, size: int) -> bool:
    """Whether the stated size agrees with the type, or with the size that the body itself states."""
    if kind not in FIXED_SIZES:
        return (kind, size) in _USUAL_EVENTS
    if size > _LARGEST_BODY or size < FIXED_SIZES[kind] or at + HEADER_SIZE + FIXED_SIZES[kind] > len(data):
        return False
    if kind == EXTRA_DATA:
        return bool(size == _NUMBER.unpack_from(data, at + HEADER_SIZE + 28)[0] + 24)
    return bool(size == _NUMBER.unpack_from(data, at + HEADER_SIZE + 24)[0] + 28)


def split_records(chunk: Chunk, lost: bool) -> Records:
    data, records = chunk.data, Records(lost=lost)
    closed = chunk.ending is Ending.CLOSED
    at = 0

    def reject(stop: int, cause: str) -> None:
        records.rejects.append(Reject(chunk.offset + at, data[at : min(stop, at + EXCERPT)], cause))

    while at + HEADER_SIZE <= len(data):
        if records.lost:
            found = find_record(data, at, len(data))
            if found is None:
                at = max(at, len(data) - _EVIDENCE)
                break
            at, records.lost = found, False
        kind, size = _HEADER.unpack_from(data, at)
        end = at + HEADER_SIZE + size
        if not _is_usual(data, at, kind, size):
            least = EVENT_SIZES[kind][0] if kind in EVENT_SIZES else FIXED_SIZES.get(kind, 0)
            if not (0 < kind <= _LARGEST_TYPE and least <= size <= _LARGEST_BODY):
                reject(find_record(data, at + 1, at + EXCERPT) or len(data), _corrupt(kind, size))
                at, records.lost = at + 1, True
                continue
            # A new kind or a longer body is fine, but not a length that swallows the next record.
            if (swallowed := find_record(data, at + 1, end)) is not None:
                reject(swallowed, _corrupt(kind, size))
                at = swallowed
                continue
            if end + _EVIDENCE > len(data) and chunk.ending is Ending.OPEN:
                break
        if end > len(data):
            break
        records.starts.append(at)
        at = end
    if closed and at < len(data) and not records.lost:
        reject(len(data), "the file ends in the middle of a unified2 record")
    records.end = len(data) if closed else at
    return records


def _corrupt(kind: int, size: int) -> str:
    return f"corrupt unified2 header: type {kind}, length {size}"
