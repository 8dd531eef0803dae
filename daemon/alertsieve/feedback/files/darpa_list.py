"""Reading a DARPA `tcpdump.list`: one connection a line, with its attack name if it has one."""

import re
from collections.abc import Iterator
from datetime import datetime, tzinfo
from functools import lru_cache
from pathlib import Path

import polars as pl

from alertsieve import times
from alertsieve.errors import UserError
from alertsieve.feedback.files.text_files import in_frames, read_lines
from alertsieve.formats.timestamps.zones import source_zone

MOST_LINES = 5_000_000

_GAP = r"[\s,;|\"]+"
_ADDRESS = r"(\d{1,3}(?:\.\d{1,3}){3})"
_ROW = re.compile(
    _GAP.join(
        (
            r"[\s\"]*\d+",
            r"(\d\d?/\d\d?/(?:\d\d){1,2}|\d{4}-\d\d-\d\d)",
            *[r"(\d+:\d\d:\d\d)"] * 2,
            r"([^\s,;|\"]+)",
            *[r"(\d+|-)"] * 2,
            *[_ADDRESS] * 2,
            r"([01])",
        )
    )
    + rf"(?:{_GAP}(.*))?",
    re.ASCII,
)
_SUFFIXES = {"/u": "UDP", "/i": "ICMP"}
_SCHEMA = pl.Schema(
    {
        "start": pl.Int64,
        "end": pl.Int64,
        "protocol": pl.String,
        "src_port": pl.Int64,
        "dst_port": pl.Int64,
        "src_ip": pl.String,
        "dst_ip": pl.String,
        "attack_type": pl.String,
    }
)


def read_list(path: Path, timezone: str | None) -> pl.DataFrame:
    """The connections. `attack_type` is null for normal traffic, and so are the ports of ICMP."""
    zone = source_zone(timezone)
    parts = list(in_frames(_connections(path, zone), _SCHEMA))
    if not parts:
        raise UserError(f"{path} lists no connections")
    return pl.concat(parts)


def _connections(path: Path, zone: tzinfo) -> Iterator[tuple[object, ...]]:
    for number, line in enumerate(read_lines(path, MOST_LINES), 1):
        # Titles, headers and empty rows.
        if not re.match(r"[\s\"]*\d", line) and not re.search(_ADDRESS, line):
            continue
        try:
            yield _connection(line, zone)
        except (ValueError, OverflowError) as error:
            raise UserError(f"{path}, line {number}: {error}; nothing was labelled") from None


def _connection(line: str, zone: tzinfo) -> tuple[object, ...]:
    found = _ROW.fullmatch(line.strip())
    if found is None:
        raise ValueError(
            "expected id, MM/DD/YYYY, time, duration, service, two ports, two addresses, 0 or 1, name"
        )
    day, clock, duration, service, src_port, dst_port, src, dst, flag, name = found.groups()
    hour, minute, second = map(int, clock.split(":"))
    start = times.from_datetime(_day(day).replace(hour=hour, minute=minute, second=second, tzinfo=zone))
    hours, minutes, seconds = map(int, duration.split(":"))
    end = start + min(hours, 10**6) * times.HOUR + minutes * times.MINUTE + seconds * times.SECOND
    protocol = _SUFFIXES.get(service[-2:].lower(), "TCP")
    portless = protocol == "ICMP" or "-" in (src_port, dst_port)
    ports = (None, None) if portless else (min(int(src_port), 1 << 31), min(int(dst_port), 1 << 31))
    # A compound name is the attack's, followed by details.
    attack = re.split(_GAP, name or "")[0].strip("-").lower() or "unnamed"
    return start, end, protocol, *ports, _address(src), _address(dst), attack if flag == "1" else None


@lru_cache(maxsize=1024)
def _day(text: str) -> datetime:
    layout = "%Y-%m-%d" if "-" in text else "%m/%d/%Y" if len(text.rpartition("/")[2]) == 4 else "%m/%d/%y"
    try:
        return datetime.strptime(text, layout)  # noqa: DTZ007
    except ValueError:
        raise ValueError(f"{text} is not a date as month/day/year") from None


@lru_cache(maxsize=65536)
def _address(text: str) -> str:
    """Return an address without its padding zeros, which do not mean octal here."""
    return ".".join(str(int(octet)) for octet in text.split("."))
