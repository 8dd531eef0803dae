"""Times and durations as people type and read them. Inside, a time is microseconds since the epoch."""

import re
import time
from datetime import UTC, datetime, timedelta
from typing import Annotated

SECOND = 1_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86400 * SECOND
# Marks a field of a result that JSON gives in ISO 8601.
Time = Annotated[int, "microseconds since the epoch"]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNITS = {
    **dict.fromkeys(("s", "sec", "second"), SECOND),
    **dict.fromkeys(("m", "min", "minute"), MINUTE),
    **dict.fromkeys(("h", "hr", "hour"), HOUR),
    **dict.fromkeys(("d", "day"), DAY),
    **dict.fromkeys(("w", "week"), 7 * DAY),
    **dict.fromkeys(("y", "year"), 365 * DAY),
}
_DURATION = re.compile(
    rf"\s*(\d{{1,9}}(?:\.\d+)?)\s*({'|'.join(_UNITS)})(?:(?<=[a-z]{{2}})s)?\s*", re.IGNORECASE
)
_LONGEST = 200 * 365 * DAY


def now() -> int:
    return time.time_ns() // 1000


def duration(text: str) -> int:
    found = _DURATION.fullmatch(text)
    length = round(float(found[1]) * _UNITS[found[2].lower()]) if found else 0
    if not 0 < length <= _LONGEST:
        raise ValueError(f"{text!r} is not a duration such as 90s, 15m, 2h or 30d")
    return length


def moment(text: str, *, ahead: bool = False) -> int:
    """An ISO date or time, UTC unless it says otherwise; or a duration before now (or after, if `ahead`)."""
    if _DURATION.fullmatch(text):
        return now() + duration(text) * (1 if ahead else -1)
    try:
        return from_datetime(datetime.fromisoformat(text.strip().upper()))
    except ValueError:
        raise ValueError(
            f"{text!r} is neither a duration such as 2h nor a time such as 2027-01-31T14:00"
        ) from None


def from_datetime(value: datetime) -> int:
    return ((value if value.tzinfo else value.replace(tzinfo=UTC)) - _EPOCH) // timedelta(microseconds=1)


def iso(value: int) -> str:
    return (_EPOCH + timedelta(microseconds=value)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def readable(value: int | None) -> str:
    return "-" if value is None else iso(value)[:19].replace("T", " ")


def span(length: int) -> str:
    """A duration in its largest fitting unit."""
    for unit, name in ((DAY, "d"), (HOUR, "h"), (MINUTE, "m")):
        if abs(length) >= unit:
            return f"{length / unit:.3g}{name}" if abs(length) < 100 * unit else f"{length // unit}{name}"
    return f"{length / SECOND:.0f}s"
