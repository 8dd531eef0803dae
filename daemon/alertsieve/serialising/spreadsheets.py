"""Rows as CSV that is safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import IO

from alertsieve.text import plain

# A spreadsheet runs a cell that starts so, and in some countries it starts a new cell at a semicolon.
_FORMULA = re.compile(r"""(?:^|(?<=;))(?=[\s"]*[-=+@\uff0b\uff0d\uff1d\uff20])""")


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
