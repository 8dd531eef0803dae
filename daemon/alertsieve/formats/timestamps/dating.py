"""Dates and times of day to instants: fills in the year, and applies the zone."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from typing import Any

import numpy as np
import polars as pl

from alertsieve.formats.timestamps.years import YearTracker, dates_in, day_of, first_year, latest_year
from alertsieve.formats.timestamps.zones import logged_zone
from alertsieve.formats.values.columns import Numbers, any_value, respell
from alertsieve.times import DAY, MINUTE

# A day short of the year 10000, so that the time can be shown in any zone.
LATEST_TIME = (date.max - date(1970, 1, 1)).days * DAY

_EPOCH = datetime(1970, 1, 1)  # noqa: DTZ001 (wall-clock arithmetic)
_NO_SUCH_DAY = -10
# Zones change their offset only on the quarter hour.
_QUARTER_HOUR = 15 * MINUTE
# In the hour that happens twice, a longer step back than this is the change of clocks.
_LONGEST_DISORDER = 10 * MINUTE


@dataclass(frozen=True)
class Dating:
    """Dates the records of one chunk, and keeps in `state` what the next chunk needs."""

    zone: tzinfo
    year: int | None
    modified: float
    ahead: Callable[[], Iterable[bytes]]
    state: dict[str, Any]
    # Whether a daemon is reading, whose `year` was meant for the files that were there when it was set.
    following: bool = False

    def instants(self, stamps: pl.DataFrame) -> Numbers:
        """Microseconds since the epoch for the rows of `read_stamps`; negative if there is no such day."""
        wall = self._days(stamps["date"].to_numpy()) * DAY + stamps["time_of_day"].to_numpy()
        if not any_value(stamps["zone"]):
            return self._to_utc(wall, self.zone, "latest")
        names = respell(stamps["zone"], lambda name: name if logged_zone(name) else None)
        instants = np.empty(len(wall), np.int64)
        for name in names.unique().to_list():
            rows = names.eq_missing(name).to_numpy()
            zone = (name and logged_zone(name)) or self.zone
            instants[rows] = self._to_utc(wall[rows], zone, f"latest in {name}" if name else "latest")
        return instants

    def _days(self, dates: Numbers) -> Numbers:
        starts = np.flatnonzero(np.diff(dates, prepend=-1))
        counts = np.diff(starts, append=len(dates))
        runs = dates[starts].tolist()
        years = iter(self._years([written for written in runs if written < 10_000]))
        days = [_day_number(written // 10_000 or next(years), written % 10_000) for written in runs]
        return np.repeat(np.array(days, np.int64), counts)

    def _years(self, dates: list[int]) -> list[int]:
        if not dates:
            return []
        today = day_of(self.modified)
        tracker = YearTracker.restored(self.state) if "days" in self.state else self._start(dates, today)
        is_growing = self.state.get("began") != int(self.modified)
        is_live = is_growing and (self.following or not self.year)
        years = [tracker.step(month_day, today if is_live else None) for month_day in dates]
        self.state.update(tracker.saved())
        if self.state.get("ahead"):
            return years
        return [min(year, latest_year(day, today)) for year, day in zip(years, dates, strict=True)]

    def _start(self, dates: list[int], today: int) -> YearTracker:
        year = self.year
        if year is None or self.following:
            inferred = first_year([*dates, *dates_in(self.ahead())], self.modified)
            if year is None or (inferred.is_sure and inferred.year > year):
                year = inferred.year
        self.state["began"] = int(self.modified)
        if year == self.year and year > latest_year(dates[0], today):
            # The operator knows better than the file's time.
            self.state["ahead"] = True
        return YearTracker.starting(year, dates[0])

    def _to_utc(self, wall: Numbers, zone: tzinfo, state_key: str) -> Numbers:
        if (fixed := zone.utcoffset(None)) is not None:
            return wall - fixed // timedelta(microseconds=1)
        quarters, quarter_of_row = np.unique(wall // _QUARTER_HOUR, return_inverse=True)
        offsets = np.array([_offsets(quarter, zone) for quarter in quarters.tolist()], np.int64)
        instants: Numbers = wall - offsets[quarter_of_row, 0]
        second_reading = wall - offsets[quarter_of_row, 1]
        for row in np.flatnonzero(second_reading > instants).tolist():
            previous = instants[row - 1] if row else self.state.get(state_key, 0)
            if instants[row] < previous - _LONGEST_DISORDER <= second_reading[row]:
                instants[row] = second_reading[row]
        self.state[state_key] = int(instants[-1])
        return instants


def _day_number(year: int, month_day: int) -> int:
    try:
        return max((date(year, month_day // 100, month_day % 100) - _EPOCH.date()).days, _NO_SUCH_DAY)
    except ValueError:
        return _NO_SUCH_DAY


def _offsets(quarter: int, zone: tzinfo) -> list[int]:
    """The zone's offset on the first and on the second passing of a wall-clock time."""
    wall = _EPOCH + timedelta(microseconds=min(quarter * _QUARTER_HOUR, LATEST_TIME))
    offsets = (zone.utcoffset(wall), zone.utcoffset(wall.replace(fold=1)))
    return [(offset or timedelta()) // timedelta(microseconds=1) for offset in offsets]
