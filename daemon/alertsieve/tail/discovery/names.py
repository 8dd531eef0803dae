"""What a file's name says: which source it belongs to, how old it is, and whether it can be a log."""

import math
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

from alertsieve.tail.discovery import dates
from alertsieve.tail.discovery.dates import Moment

# What a source is called if its files' names are nothing but a date.
ONLY_A_DATE = "DATE"

_COMPRESSED = re.compile(r"(?<=[^/])\.(?:gz|bz2|xz|zst)\Z")
_ADDRESS = re.compile(
    r"""(?<!\d) (?<!\d\.) \d{1,3} (?:\.\d{1,3}){3} (?!\d)
    | (?<![\da-f:]) (?: [\da-f:]*::[\da-f:]* | (?:[\da-f]+:){5,}[\da-f]+ )""",
    re.ASCII | re.VERBOSE | re.IGNORECASE,
)
_EPOCH = re.compile(r"(?<=[^/])\.(\d{9,10})\Z", re.ASCII)
_COUNT = re.compile(r"(?<=[^/])\.(\d{1,8})\Z", re.ASCII)
_INNER_COUNT = re.compile(r"(?<=[^/])\.(\d{1,4})(?=\.[A-Za-z]\w*\Z)", re.ASCII)
_SEPARATORS = "-_.@ "
_NEVER_A_LOG = re.compile(
    r"""\A\. | waldo | -locks\Z | -(?:wal|shm|journal)\Z
    | \.(?:pid|lck|lock|map|config|conf|rules|lua|toml|ya?ml|md|fields|db|sqlite3?|pcap|pcapng|swp|tmp)\Z""",
    re.VERBOSE,
)
_DATED, _NUMBERED, LIVE = range(3)
# A name with fewer dates is the live one beside those with more.
_LATEST: Moment = (math.inf,)

Age = tuple[int, tuple[Moment, ...], int, bool]


class Name(NamedTuple):
    # The name without its dates and rotation number, which the files of one source share.
    base: str
    # The name without what was added at its end.
    stem: str
    # Sorts the files of one source, oldest first.
    age: Age
    # The ways to read its first date, if there is not just one.
    readings: tuple[Moment | None, ...] | None = None
    # Whether what was taken for a date may be a serial number.
    doubtful: bool = False


@lru_cache(maxsize=1 << 16)
def split(name: str) -> Name:
    """Take a file's name apart. It may start with the folders below the one that is watched."""
    base = _COMPRESSED.sub("", name)
    # An uncompressed twin comes first: it is complete while the other is still being written.
    compressed = base != name
    found: list[dates.Date] = []
    count = None
    if match := _EPOCH.search(base):
        found.append(dates.Date(*match.span(), ((int(match[1]),),), False))
        base = base[: match.start()]
    elif (match := _COUNT.search(_masked(base))) and not _ends_in_date(base):
        base, count = base[: match.start()], int(match[1])
    stem = base
    while date := dates.find(_masked(base)):
        if base == stem and date.stop == len(base):
            stem = _without(base, date)
        base = _without(base, date)
        found.append(date)
    if compressed and count is None and not found and (inner := numbered(base)):
        base, count = inner
    if found:
        return _dated(base, stem, sorted(found, key=lambda date: date.start), count, compressed)
    if count is None:
        return Name(base, stem, (_NUMBERED if compressed else LIVE, (), 1, compressed))
    return Name(base, stem, (_NUMBERED, (), -count, compressed))


def _dated(base: str, stem: str, found: list[dates.Date], count: int | None, compressed: bool) -> Name:
    moments = [next(filter(None, date.moments), ()) for date in found]
    age = (_DATED, (*moments, _LATEST), 1 if count is None else -count, compressed)
    readings = None if len(found[0].moments) == 1 else found[0].moments
    return Name(base, stem, age, readings, all(date.doubtful for date in found))


def _masked(name: str) -> str:
    """The name with a host's address blanked, so that its numbers pass for neither a date nor a count."""
    return _ADDRESS.sub(lambda match: "#" * len(match[0]), name)


def _ends_in_date(name: str) -> bool:
    while date := dates.find(_masked(name)):
        if date.stop == len(name):
            return True
        name = _without(name, date)
    return False


def _without(name: str, date: dates.Date) -> str:
    before, after = name[: date.start], name[date.stop :]
    if before and before[-1] in _SEPARATORS:
        before = before[:-1]
        if before and before[-1] != "/":
            return before + after
        return f"{before}{name[date.start - 1]}{ONLY_A_DATE}{after}"
    if before and before[-1] != "/":
        return before + after
    is_whole_name = not after or (after[0] == "." and after.count(".") == 1)
    return before + (ONLY_A_DATE + after if is_whole_name else after.lstrip(_SEPARATORS + "/") or ONLY_A_DATE)


def numbered(name: str) -> tuple[str, int] | None:
    """`eve.json` and 2 for `eve.2.json`, which may be a rotated file or a thread's own log."""
    match = _INNER_COUNT.search(_masked(name))
    return (name[: match.start()] + name[match.end() :], int(match[1])) if match else None


def as_rotated(name: Name, base: str, count: int) -> Name:
    """The name of a numbered file that has turned out to belong to another."""
    return name._replace(base=base, age=(_NUMBERED, (), -count, False), doubtful=True)


def oldest_first(names: Mapping[str, Name], modified: Callable[[str], float]) -> list[str]:
    """The paths of one source in order. A date with no year gives way to the file's time."""
    choice = _likeliest_reading([name.readings for name in names.values() if name.readings])

    def age(path: str) -> Age:
        name = names[path]
        if name.readings is None:
            return name.age
        kind, moments, count, compressed = name.age
        first = name.readings[choice % len(name.readings)] if name.readings else (modified(path),)
        return kind, (first or moments[0], *moments[1:]), count, compressed

    return sorted(names, key=age)


def _likeliest_reading(readings: list[tuple[Moment | None, ...]]) -> int:
    """Day first or month first: the one that gives every file a date, and puts them closest together."""

    def misfit(choice: int) -> tuple[int, float]:
        days = [moment[0] for each in readings if (moment := each[choice % len(each)])]
        return -len(days), max(days, default=0) - min(days, default=0)

    return min(range(max(map(len, readings), default=1)), key=misfit)


def uncompressed(path: str) -> str:
    return _COMPRESSED.sub("", path)


def may_be_log(name: str) -> bool:
    """Whether a name is not that of another thing that lives in a sensor's log folder."""
    return not _NEVER_A_LOG.search(name)
