"""Values as JSON and CSV, alike from both databases, and safe to open in a spreadsheet."""

import csv
import math
import os
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from typing import IO

from alertsieve import times
from alertsieve.text import plain

# A spreadsheet runs a cell that starts so, and in some countries it starts a new cell at a semicolon.
_FORMULA = re.compile(r"""(?:^|(?<=;))(?=[\s"]*[-=+@\uff0b\uff0d\uff1d\uff20])""")


def portable(value: object) -> object:
    """A driver's value as JSON has it."""
    match value:
        case None | int() | str() | dict():
            return value
        case float():
            return value if math.isfinite(value) else str(value)
        case Decimal():
            return (
                int(value) if value.is_finite() and value == value.to_integral() else portable(float(value))
            )
        case datetime():
            return times.iso(times.from_datetime(value))
        case bytes():
            return value.hex()
        case list():
            return [portable(item) for item in value]
    return str(value)


def rounded(share: float | None) -> float | None:
    """Scores are stored in single precision, which the two databases widen differently."""
    return None if share is None else float(f"{share:.5g}")


def open_private(path: str, flags: int) -> int:
    """An `opener` that keeps a new file from other users."""
    return os.open(path, flags, 0o640)


def write_json_array(file: IO[str], encoded: Iterable[str]) -> None:
    """An item a line, without holding them all."""
    file.write("[")
    file.writelines(f"{',' if number else ''}\n{item}" for number, item in enumerate(encoded))
    file.write("\n]\n")


def write_csv(file: IO[str], names: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_cell, names))
    writer.writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "true" if value else "false"
    if value is None or isinstance(value, int | float):
        return value
    return _FORMULA.sub("'", plain(value))
