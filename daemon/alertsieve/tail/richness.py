"""Guessing from a few bytes how much a log says about each alert. A wrong guess loses nothing."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from alertsieve.formats.base import ReadOptions
from alertsieve.formats.timestamps.zones import source_zone
from alertsieve.tail.files.content import open_content
from alertsieve.times import SECOND

SAMPLE_SIZE = 16 * 1024
SAMPLED_FILES = 4

# The richest first. Syslog and CEF are left out: their times are not exact enough to tell alerts apart.
_SIGNS = {
    "eve": rb'^.*"event_type" ?:',
    "unified2": rb"\A\0\0\0[^\0]\0",
    "json": rb'^\{ ?"\w+" ?:',
    "full": rb"^\[\*\*\] \[\d+:\d+:\d+\].*\[\*\*\] *\r?\n",
    "csv": rb"^(?!.*\[\*\*\])(?:.*,)? ?\d\d/\d\d[/\d]*-[\d:.]+ ?,",
    "fast": rb"^[\d/]+-[\d:.]+ .*\[\*\*\] \[\d+:\d+:\d+\]",
}
_PATTERNS = {name: re.compile(sign, re.MULTILINE) for name, sign in _SIGNS.items()}
_RANKS = {name: -place for place, name in enumerate(_SIGNS)}
_RICH_NAME = re.compile(r"json|eve|u2|unified", re.IGNORECASE)
_EVE_TIME = re.compile(rb'"timestamp" ?: ?"([\d-]{10}T[\d:.]{8,15}[-+]\d{4})"')


class Kind(NamedTuple):
    format: str
    # One of the log's times, if they carry their zone.
    moment: datetime | None = None

    @property
    def rank(self) -> int:
        return _RANKS[self.format]


def kind_among(paths: Sequence[str]) -> Kind | None:
    """The kind of the newest of a source's files that shows one."""
    for path in reversed(paths[-SAMPLED_FILES:]):
        with suppress(OSError), Path(path).open("rb") as file:
            if kind := _kind_of(open_content(file.fileno()).read(0, SAMPLE_SIZE)):
                return kind
    return None


def _kind_of(start: bytes) -> Kind | None:
    name = next((name for name, pattern in _PATTERNS.items() if pattern.search(start)), None)
    if name == "eve" and (found := _EVE_TIME.search(start)):
        with suppress(ValueError):
            return Kind(name, datetime.fromisoformat(found[1].decode()))
    return Kind(name) if name else None


def replaces(richer: Kind, options: ReadOptions, poorer: Kind) -> bool:
    """Whether a log read with these options says all that another does. A spool needs maps for that."""
    return richer.rank > poorer.rank and (richer.format != "unified2" or options.maps is not None)


def may_turn_out_rich(path: str) -> bool:
    """Whether the name of a log that is still empty suggests a rich format."""
    return bool(_RICH_NAME.search(path.rpartition("/")[2]))


def shift(poorer: ReadOptions, richer: Kind) -> int:
    """What to add to a log's times if no zone was given for them, and the other log shows the sensor's."""
    if poorer.timezone or richer.moment is None:
        return 0
    try:
        assumed, real = richer.moment.astimezone(source_zone(None)).utcoffset(), richer.moment.utcoffset()
    except (OverflowError, ValueError):
        return 0
    return 0 if assumed is None or real is None else int((assumed - real).total_seconds()) * SECOND
