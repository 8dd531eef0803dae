"""Finding the dates that strftime has put into a path."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

_MONTH_NAMES = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(_MONTH_NAMES.split("|"), 1)}
# A short number after a dot is a thread's, unless the date has dots too. So is one that starts a name.
_BEFORE_TIME = r"[-_T: @h]|/(?!\d+_[a-z])|\.(?=\d{4})|(?<=\.\d\d)\."
_AFTER_TIME = r"(?:[-_ ]?(?:[ap]m|utc)|z)(?![a-z])|\+\d\d:?\d\d"
_PARTS = {
    "Y": r"(?P<year>(?:19|20)\d\d)",
    "y": r"(?P<short_year>\d\d)",
    "m": r"(?P<month>\d\d)",
    "d": r"(?P<day>\d\d)",
    "n": r"(?P<month>\d\d?)",
    "e": r"(?P<day>\d\d?)",
    "b": rf"(?<![a-z])(?P<month_name>{_MONTH_NAMES})(?![a-z])",
    "a": r"(?:(?<![a-z])(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?[-_., ]{0,2})?",
    "j": r"(?P<day_of_year>\d{3})",
    "W": r"w?(?P<week>\d\d)",
    "s": r"(?P<epoch>[12]\d{9})(?:\d{3})?",
    "R": r"\d\d:\d\d(?::\d\d)?",
    "-": r"(?P<mark>[-_./ ])",
    "=": r"(?P=mark)",
    "?": r"[-_./ ]{0,2}?",
    "T": rf"(?P<time>(?:\d\d+)?(?:(?:{_BEFORE_TIME})\d\d+)*(?:[-_]\d\Z)?)(?:{_AFTER_TIME})?",
}


class Form(NamedTuple):
    # The ways to read it, such as day first and month first.
    readings: tuple[re.Pattern[str], ...]
    # Whether a serial number could look the same.
    doubtful: bool


def _form(*layouts: str, doubtful: bool = False) -> Form:
    start = r"(?<![\da-z])" if doubtful else r"(?<!\d)"
    patterns = (rf"{start}{''.join(_PARTS[part] for part in layout)}(?!\d)" for layout in layouts)
    return Form(tuple(re.compile(each, re.ASCII | re.IGNORECASE) for each in patterns), doubtful)


# The first that fits counts, so the more exact come first.
_FORMS = (
    _form("aY?m?dT"),
    _form("aY-n=eT"),
    _form("s"),
    _form("ad?m?YT", "am?d?YT"),
    _form("ae-n=YT", "an-e=YT"),
    _form("ae?b?YT"),
    _form("ab?e?YT"),
    _form("aY?b?eT"),
    _form("ae?b?yT"),
    _form("b?Y"),
    _form("Y?b"),
    _form("Y?jT", doubtful=True),
    _form("Y?m", "Y?W", doubtful=True),
    _form("m-Y", doubtful=True),
    _form("y-m=dT", "d-m=yT", "m-d=yT", doubtful=True),
    _form("ymdT", "dmyT", "mdyT", doubtful=True),
    _form("ab?eT", doubtful=True),
    _form("ae?bT", doubtful=True),
    _form("R", doubtful=True),
)
_MAY_HOLD_A_DATE = re.compile(rf"\d{{4}}|\d\d[-_./ :]\d\d|{_MONTH_NAMES}", re.IGNORECASE)

# Seconds since the epoch, then the numbers that follow the day.
Moment = tuple[float, ...]


class Date(NamedTuple):
    start: int
    stop: int
    # One for each reading of its form, None where that gives no date. Empty if it has no year.
    moments: tuple[Moment | None, ...]
    doubtful: bool


def find(text: str) -> Date | None:
    """The date in the most exact form that a text holds."""
    if not _MAY_HOLD_A_DATE.search(text):
        return None
    for form in _FORMS:
        for reading in form.readings:
            for match in reading.finditer(text):
                if _moment(match) is not None:
                    moments = tuple(_moment(each.fullmatch(text, *match.span())) for each in form.readings)
                    return Date(*match.span(), () if moments == ((),) else moments, form.doubtful)
    return None


def _moment(match: re.Match[str] | None) -> Moment | None:
    """The date that was matched: None if there is no such day, and empty if the year is not given."""
    if match is None:
        return None
    parts = match.groupdict()
    if "epoch" in parts:
        return (int(parts["epoch"]),)
    year = int(parts.get("year") or f"20{parts.get('short_year', '00')}")
    month = _MONTH_NUMBERS.get(parts.get("month_name", "?")[:3].lower()) or int(parts.get("month", 1))
    days = int(parts.get("day_of_year", 1)) - 1 + 7 * int(parts.get("week", 0))
    if not 0 <= days <= (371 if "week" in parts else 365):
        return None
    try:
        day = datetime(year, month, int(parts.get("day", 1)), tzinfo=UTC) + timedelta(days)
    except ValueError:
        return None
    if "year" not in parts and "short_year" not in parts:
        return ()
    return (day.timestamp(), *map(int, re.findall(r"\d+", parts.get("time", ""))))
