"""A segment's marks as they are stored. Those of short, repeated lines would outweigh the log itself."""

import zlib

from alertsieve.tail.positions.fingerprint import MARK_SIZE


def packed(marks: bytes) -> bytes:
    """Compress marks where that pays, to a length that whole marks never have."""
    smaller = zlib.compress(marks)
    if len(smaller) > len(marks) // 2:
        return marks
    return smaller if len(smaller) % MARK_SIZE else smaller + b"\0"


def unpacked(stored: bytes) -> bytes:
    return zlib.decompressobj().decompress(stored) if len(stored) % MARK_SIZE else stored
