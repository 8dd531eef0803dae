"""Written times to a date, a time of day and a zone. `Dating` makes instants of them."""

import re
from datetime import date

import polars as pl

from alertsieve.formats.timestamps.zones import logged_zone
from alertsieve.formats.values.columns import beside, cached, per_distinct

SNORT_STAMP = r"[0-9]{2}/[0-9]{2}(?:/[0-9]{2,4})?-[0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?"

_TIME_OF_DAY = r"[0-9]{1,2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?"
_MONTH_NAMES = (
    "jan janv", "feb fév févr", "mar mars", "apr avr", "may mai", "jun juin", "jul juil", "aug aoû août",
    "sep", "oct", "nov", "dec déc",
)  # fmt: skip
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_NAME = r"(?P<month>[^\W\d]{3,9})\.?"
# Each matches the text just before the time of day.
_DATES = tuple(
    re.compile(pattern)
    for pattern in (
        r"(?<![0-9/])(?P<month>[0-9]{2})/(?P<day>[0-9]{2})(?:/(?P<year>[0-9]{4}|[0-9]{2}))?-$",
        r"(?P<year>[0-9]{4})[-/](?P<month>[0-9]{2})[-/](?P<day>[0-9]{2})[T -]$",
        _NAME + r" +(?P<day>[0-9]{1,2}),?(?: (?P<year>[0-9]{4}),?)? +$",
        r"(?P<day>[0-9]{1,2})[ /-]" + _NAME + r"[ /-](?P<year>[0-9]{4}) $",
    )
)
_ZONE = re.compile(r" ?((?:UTC|GMT)?[+-][0-9:]{1,5}|[A-Z]{1,4}|[A-Z]\w+/[\w/+-]+)(?= |:|$)")
_LATE_YEAR = re.compile(r" ((?:19|20)[0-9]{2})(?= |$)")
_HOST = re.compile(r" +(\w(?:[\w.:-]*\w)?)(?: |$)", re.ASCII)
_SURROUNDINGS = pl.Schema(
    {"date": pl.Int64(), "date_year_first": pl.Int64(), "zone": pl.String(), "host": pl.String()}
)
_TAKE_APART = (
    pl.when(pl.col("time_of_day").is_not_null()).then(pl.col("stamp").str.replace(_TIME_OF_DAY, "\n")),
    pl.col("time_of_day").to_physical() // 1000,
)
_READ_TIME_OF_DAY = (
    pl.col("stamp").str.extract(_TIME_OF_DAY, 0).str.to_time("%H:%M:%S%.f", strict=False, cache=False)
)


def read_stamps(stamps: pl.Series, year_first: pl.Series | bool = False) -> pl.DataFrame:
    """Columns `date` (yyyymmdd, year 0 if unwritten), `time_of_day` (microseconds), `zone` and `host`.

    The text may be a whole syslog prefix, which is where `host` comes from. `year_first` marks
    Snort 3's YY/MM/DD. A time that cannot be read has a null date.
    """
    timed = stamps.to_frame("stamp").with_columns(time_of_day=_READ_TIME_OF_DAY)
    surroundings, time_of_day = timed.select(_TAKE_APART)
    dates, dates_year_first, zones, hosts = per_distinct(surroundings, _read_surroundings, _SURROUNDINGS)
    if isinstance(year_first, pl.Series):
        dates = dates_year_first.zip_with(year_first, dates)
    elif year_first:
        dates = dates_year_first
    return beside(time_of_day, zones, hosts, date=dates)


@cached
def _read_surroundings(text: str) -> tuple[int | None, int | None, str | None, str | None]:
    before, _, after = text.partition("\n")
    found = next(filter(None, (pattern.search(before[-40:]) for pattern in _DATES)), None)
    if found is None:
        return None, None, None, None
    year, month, day = found["year"], found["month"], found["day"]
    zone = None
    if (named := _ZONE.match(after)) and logged_zone(named[1]):
        zone, after = named[1], after[named.end() :]
    if year is None and (late := _LATE_YEAR.match(after)):
        year, after = late[1], after[late.end() :]
    host = _HOST.match(after[:300])
    usual = _date(year, month, day)
    year_first = _date(month, day, year) if year and len(year) == 2 else usual
    return usual, year_first, zone, host[1] if host else None


def _date(year_text: str | None, month_text: str, day_text: str) -> int | None:
    name = month_text.lower()
    month = int(name) if name.isdecimal() else _MONTHS.get(name[:4], _MONTHS.get(name[:3], 0))
    year, day = int(year_text or 0), int(day_text)
    if year_text and len(year_text) == 2:
        year += 1900 if year >= 70 else 2000
    try:
        date(year if year_text else 2000, month, day)
    except ValueError:
        return None
    return year * 10_000 + month * 100 + day
