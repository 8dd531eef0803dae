"""A file's plain bytes, whether it is gzipped or padded."""

import gzip
import io
import os
import zlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from alertsieve.tail.positions.fingerprint import EDGE_SIZE, Edges

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

GZIP_MAGIC = b"\x1f\x8b"

_BLOCK_SIZE = 1 << 20
_SAMPLE_SIZE = 16 * 1024
_SAMPLES = 256
# No record starts with this many zero bytes; a unified2 record starts with three.
_PADDING = bytes(8)


class Content:
    """An uncompressed file. Offsets count from `origin`."""

    compressed = False

    def __init__(self, descriptor: int, origin: int | None = None) -> None:
        self.descriptor = descriptor
        # Why reading stopped before the end, if it did.
        self.damage: str | None = None
        self.origin = self._find_origin() if origin is None else origin

    def _read_raw(self, offset: int, size: int) -> bytes:
        return os.pread(self.descriptor, max(0, min(size, self._disk_size() - offset)), offset)

    def _disk_size(self) -> int:
        return os.fstat(self.descriptor).st_size

    def _find_origin(self) -> int:
        """Skip the zeros that a writer that does not append leaves in place of what was truncated."""
        if self._read_raw(0, len(_PADDING)) != _PADDING:
            return 0
        offset, zeros = 0, bytes(_BLOCK_SIZE)
        while (block := self._read_raw(offset, _BLOCK_SIZE)) == zeros:
            offset += _BLOCK_SIZE
        offset += len(block) - len(block.lstrip(b"\0"))
        is_unified2 = self._read_raw(offset + 1, 1) == b"\0"
        return offset - 3 if is_unified2 else offset

    def read(self, offset: int, size: int) -> bytes:
        return self._read_raw(self.origin + offset, size)

    def edges(self, position: int) -> Edges:
        size = min(position, EDGE_SIZE)
        return Edges(self.read(0, size), self.read(position - size, size))

    def extend(self, edges: Edges, data: bytes) -> Edges:
        """The edges after `data`, without a second read that might find other bytes."""
        return edges.extended(data)

    def on_disk(self, position: int) -> int:
        return self.origin + position

    def samples(self, offset: int) -> Iterator[bytes]:
        """Evenly spaced stretches after an offset, the last of which reaches the end."""
        last = max(offset, self._disk_size() - self.origin - 4 * _SAMPLE_SIZE)
        for start in range(offset, last, max(_SAMPLE_SIZE, (last - offset) // _SAMPLES)):
            yield self.read(start, min(_SAMPLE_SIZE, last - start))
        if final := self.read(last, 4 * _SAMPLE_SIZE):
            yield final


class Gzipped(Content):
    """A gzip file. Reading forwards, or the last stretch again, is cheap. Anything else starts over."""

    compressed = True

    def __init__(self, descriptor: int, origin: int | None = None) -> None:
        self.descriptor = descriptor
        self._rewind()
        super().__init__(descriptor, origin)

    def _rewind(self) -> None:
        self._disk = _Cursor(self.descriptor)
        self._inflater = gzip.GzipFile(fileobj=self._disk, mode="rb")
        self._start, self._kept = 0, b""
        self.damage = None

    def _read_raw(self, offset: int, size: int) -> bytes:
        if offset < self._start:
            self._rewind()
        reached = self._start + len(self._kept)
        parts = [self._kept[offset - self._start :]]
        while reached < offset + size and (block := self._inflate()):
            parts.append(block[max(0, offset - reached) :])
            reached += len(block)
        self._start, self._kept = min(offset, reached), b"".join(parts)
        return self._kept[:size]

    def _inflate(self) -> bytes:
        try:
            return b"" if self.damage else self._inflater.read1(_BLOCK_SIZE)
        except EOFError:
            self.damage = "the gzip data is cut short"
        except (gzip.BadGzipFile, zlib.error) as error:
            self.damage = f"the gzip data is corrupt ({error})"
        return b""

    def edges(self, position: int) -> Edges:
        # Of the compressed bytes, whose end holds a checksum of everything.
        last = max(0, self._disk_size() - EDGE_SIZE)
        return Edges(os.pread(self.descriptor, EDGE_SIZE, 0), os.pread(self.descriptor, EDGE_SIZE, last))

    def extend(self, edges: Edges, data: bytes) -> Edges:
        return edges

    def on_disk(self, position: int) -> int:
        return self._disk.position

    def samples(self, offset: int) -> Iterator[bytes]:
        other = Gzipped(self.descriptor, self.origin)
        while len(block := other.read(offset, 2 * _BLOCK_SIZE)) == 2 * _BLOCK_SIZE:
            yield block[:_SAMPLE_SIZE]
            offset += _BLOCK_SIZE
        if block:
            yield block


class _Cursor(io.RawIOBase):
    """A read position of its own in a shared descriptor."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self.position = 0

    def readinto(self, buffer: "WriteableBuffer") -> int:
        count = os.preadv(self._descriptor, [buffer], self.position)
        self.position += count
        return count


def open_content(descriptor: int, origin: int | None = None) -> Content:
    kind = Gzipped if os.pread(descriptor, len(GZIP_MAGIC), 0) == GZIP_MAGIC else Content
    return kind(descriptor, origin)
