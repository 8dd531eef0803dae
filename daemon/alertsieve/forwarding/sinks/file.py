"""Appending to a file."""

import os
import stat
from collections.abc import Sequence

from alertsieve.forwarding.sinks.base import Message, Sink
from alertsieve.serialising.values import open_private


class FileSink(Sink):
    def send(self, messages: Sequence[Message]) -> None:
        # Opened every time, so that it can be rotated without a signal.
        with open(self.output.to, "ab", opener=open_private) as file:
            found = os.fstat(file.fileno())
            is_regular = stat.S_ISREG(found.st_mode)
            if is_regular and found.st_size and self._ends_mid_line():
                file.write(b"\n")
            file.write(b"".join(line + b"\n" for _, line in messages))
            file.flush()
            if is_regular:
                os.fsync(file.fileno())

    def _ends_mid_line(self) -> bool:
        """Whether the last line is unfinished, as it is after a full disk or a crash."""
        with open(self.output.to, "rb") as file:  # noqa: PTH123
            file.seek(-1, os.SEEK_END)
            return file.read() != b"\n"
