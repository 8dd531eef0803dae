"""The year of dates that were written without one. Days are counted as if every year had 366."""

import calendar
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

import polars as pl

from alertsieve.formats.timestamps.stamps import read_stamps

_YEAR = 366
_DAYS_BEFORE_MONTH = (0, 0, 31, 60, 91, 121, 152, 182, 213, 244, 274, 305, 335)
_LEAP_DAY = 229
# A longer step back within a year is a new year.
_HALF_YEAR = 183
# A longer step, either way, is a jump: a long silence, or a wrong clock.
_LONGEST_STEP = 31
# A jump that lands this near a day that the log left is a return to it.
_NEAR = 14
# A log that has gone on for this long since a jump is not coming back.
_LONGEST_ABSENCE = 90
_MOST_DEPARTURES = 8
# With this many jumps forward in a row the log may be merely sparse, and have come round a whole year. The
# last is then a return only if it lands on the very day, and after more of them it never is.
_SPARSE = 3
# The file's time is compared with the date in the zone furthest ahead, so a wrong zone costs no year.
_FURTHEST_AHEAD = 14 * 3600
# In any zone, the date of a line is at most this many days before that one, if it was the file's last.
_SAME_DAY = 2
# The sensor's clock may be this many days ahead of the file's.
_LEAD = 7
_YEARLESS_STAMP = r"(?:(?:^|[^0-9/])[0-9]{2}/[0-9]{2}-|[A-Z][a-z]{2} +[0-9]{1,2} )[0-9]{2}:[0-9]{2}:[0-9]{2}"


class FirstYear(NamedTuple):
    year: int
    # The log's last date is the day on which the file was modified.
    is_sure: bool


@dataclass
class YearTracker:
    """Follows a log's dates, and remembers where it left off at each jump in case it returns."""

    last: int
    # For each jump not yet undone, oldest first: the day that was left, and the days passed since.
    departures: list[tuple[int, int]] = field(default_factory=list)
    jumps_forward: int = 0

    @classmethod
    def starting(cls, year: int, month_day: int) -> "YearTracker":
        return cls(year * _YEAR + _day_of_year(month_day))

    @classmethod
    def restored(cls, state: dict[str, Any]) -> "YearTracker":
        last, before_last = state["days"]
        # A state without departures has the date before the last in their place.
        implied = [(before_last, 0)] if abs(last - before_last) > _LONGEST_STEP else []
        departures = [(day, passed) for day, passed in state.get("departures", implied)]
        return cls(last, departures, state.get("jumps", 0))

    def saved(self) -> dict[str, Any]:
        return {"days": [self.last, self.last], "departures": self.departures, "jumps": self.jumps_forward}

    def step(self, month_day: int, today: int | None = None) -> int:
        """Return the year of the next date, mmdd. `today` is given for a file that is being written."""
        day = self.last // _YEAR * _YEAR + _day_of_year(month_day)
        if abs(_nearest(day, self.last) - self.last) <= _LONGEST_STEP:
            day = _nearest(day, self.last)
        elif self.last - day > _HALF_YEAR:
            day += _YEAR
        distance = day - self.last
        if abs(distance) <= _LONGEST_STEP:
            aged = ((left, passed + distance) for left, passed in self.departures)
            self.departures = [(left, passed) for left, passed in aged if passed <= _LONGEST_ABSENCE]
        else:
            day = self._jump(day)
        is_orderly = -1 <= distance <= _LONGEST_STEP
        if today is not None and not is_orderly and _is_on(_nearest(day, today), today):
            day = _nearest(day, today)
        self.last = day
        return day // _YEAR

    def _jump(self, day: int) -> int:
        is_forward = 0 < day - self.last < _HALF_YEAR
        self.jumps_forward = self.jumps_forward + 1 if is_forward else 0
        if self.jumps_forward > _SPARSE:
            self.departures = self.departures[-1:]
        near = 1 if self.jumps_forward == _SPARSE else _NEAR
        for place, (left, passed) in enumerate(self.departures):
            for expected in (left, left + passed):
                if abs(_nearest(day, expected) - expected) <= near:
                    self.departures, self.jumps_forward = self.departures[:place], 0
                    return _nearest(day, expected)
        self.departures = [*self.departures[: _MOST_DEPARTURES - 1], (self.last, 0)]
        return day


def first_year(dates: list[int], modified: float) -> FirstYear:
    """Return the latest year for the first of these dates, mmdd, that ends the log by `modified`."""
    tracker = YearTracker.starting(0, dates[0])
    # Each leap day's year, and the jumps that led to it. It counts only if they are never undone.
    leap_days: set[tuple[int, int]] = set()
    for month_day in dates:
        jumps = len(tracker.departures)
        years_on = tracker.step(month_day)
        if len(tracker.departures) < jumps and not tracker.jumps_forward:
            leap_days = {(years, depth) for years, depth in leap_days if depth <= len(tracker.departures)}
        if month_day == _LEAP_DAY:
            leap_days.add((years_on, len(tracker.departures)))

    today = day_of(modified)
    ends = [tracker.last, *(left for left, _ in reversed(tracker.departures))]
    # If the log left the file's own date, what came after is misdated.
    ends_today = [end for end in ends if _is_on(_nearest(end, today), today)]
    latest = (today - (ends_today[0] if ends_today else max(ends))) // _YEAR
    fitting = (
        year
        for year in range(latest, latest - (1 if ends_today else 8), -1)
        if all(calendar.isleap(year + years) for years, _ in leap_days)
    )
    return FirstYear(next(fitting, latest), bool(ends_today))


def latest_year(month_day: int, today: int) -> int:
    """Return the latest year in which the date is not far ahead of `today`."""
    return (today + _LEAD - _day_of_year(month_day)) // _YEAR


def day_of(modified: float) -> int:
    moment = datetime.fromtimestamp(modified + _FURTHEST_AHEAD, UTC)
    return moment.year * _YEAR + _day_of_year(moment.month * 100 + moment.day)


def dates_in(samples: Iterable[bytes]) -> Iterator[int]:
    """Yield the yearless dates, mmdd, in samples of a log: one for each run of lines that share it."""
    for sample in samples:
        lines = pl.Series([sample.decode(errors="replace")]).str.extract_all(f"(?m){_YEARLESS_STAMP}.*")[0]
        stamps = lines.str.extract(_YEARLESS_STAMP, 0).str.strip_prefix("\n")
        yield from read_stamps(stamps)["date"].drop_nulls().rle().struct.field("value")


def _nearest(day: int, other: int) -> int:
    """Return the same date in whichever year brings it nearest to `other`."""
    return other + (day - other + _HALF_YEAR) % _YEAR - _HALF_YEAR


def _is_on(day: int, today: int) -> bool:
    return today - _SAME_DAY <= day <= today


def _day_of_year(month_day: int) -> int:
    return _DAYS_BEFORE_MONTH[month_day // 100] + month_day % 100 - 1
