"""Time zones, as operators and logs name them."""

import re
from datetime import UTC, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import tzlocal

from alertsieve.errors import UserError
from alertsieve.formats.values.columns import cached

_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])([01]?[0-9])(?::?([0-5][0-9]))?", re.IGNORECASE)
# Those that Java and the C library print. Where one has several meanings, Java's is taken.
_HOURS_OF_ABBREVIATION = {
    "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9,
    "AKDT": -8, "HST": -10, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3,
    "MSK": 3, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
}  # fmt: skip


def source_zone(name: str | None) -> tzinfo:
    """The zone of times that name none: the operator's choice, else the host's."""
    if name is None:
        return tzlocal.get_localzone()
    # To an operator, CET is the region that also has summer time.
    zone = _region(name) or logged_zone(name)
    if zone is None:
        raise UserError(f"unknown time zone {name!r}: give a name (Europe/Paris, UTC) or an offset (+02:00)")
    return zone


@cached
def logged_zone(name: str) -> tzinfo | None:
    """The zone that a record names, or None if there is no such zone."""
    if name.upper() in ("Z", "UTC", "GMT"):
        return UTC
    if offset := _OFFSET.fullmatch(name):
        distance = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-distance if offset[1] == "-" else distance)
    if name in _HOURS_OF_ABBREVIATION:
        return timezone(timedelta(hours=_HOURS_OF_ABBREVIATION[name]))
    return _region(name) if re.fullmatch(r"[A-Z]\w{1,15}(/[A-Z][\w+-]{1,20}){1,2}", name, re.ASCII) else None


def _region(name: str) -> tzinfo | None:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None
