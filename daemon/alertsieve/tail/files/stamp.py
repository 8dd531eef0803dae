"""Telling, without reading it, that a file or folder has not changed."""

import os
import time
from typing import NamedTuple, Self

from alertsieve.tail.positions.fingerprint import digest

# File times move in ticks, so a second change within this long can leave a stamp as it was.
# It is also how long a record at the end of a file waits for the rest of it.
SETTLE_SECONDS = 0.05


class Stamp(NamedTuple):
    inode: int
    size: int
    modified_ns: int
    changed_ns: int

    @classmethod
    def of(cls, status: os.stat_result) -> Self:
        # The device number is left out because it can differ after a reboot.
        return cls(status.st_ino % 2**63, status.st_size, status.st_mtime_ns, status.st_ctime_ns)

    @classmethod
    def at(cls, path: str) -> Self | None:
        try:
            return cls.of(os.stat(path))  # noqa: PTH116
        except OSError:
            return None

    def digest(self) -> int:
        return digest(b"%d %d %d %d" % self)

    def changed_at(self) -> float:
        """On the monotonic clock, and never in the future."""
        return time.monotonic() - max(0.0, time.time() - self.changed_ns / 1e9)
