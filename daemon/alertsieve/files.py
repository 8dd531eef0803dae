"""Opening the files that people give us, with errors that they can act on."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from alertsieve.errors import UserError


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    """Open a file, which is gzipped if its name says so. `-` is standard input."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with sys.stdin.buffer if str(path) == "-" else opener(path, "rb") as file:
            yield cast(BinaryIO, file)
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


@contextmanager
def open_text(path: Path, newline: str | None = None) -> Iterator[TextIO]:
    """Open a file likewise, as UTF-8 text. `newline` is as for `open`."""
    try:
        with open_bytes(path) as file, io.TextIOWrapper(file, "utf-8-sig", newline=newline) as text:
            yield text
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text: save it as UTF-8") from None
