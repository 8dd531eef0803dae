"""Years and zones. Each case is read whole, and again with a restart after every line."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from alertsieve.formats.base import Chunk, Ending, ReadOptions
from alertsieve.formats.parser import Parser
from tests.support.parsing import fast_line, iso, read


def times(stamps, modified="2030-06-01", **options):
    lines = [fast_line(f"{stamp}:00.000000") for stamp in stamps]
    log = b"".join(lines)
    moment = datetime.fromisoformat(modified).replace(tzinfo=UTC).timestamp()
    whole = read(log, modified=moment, **options)
    assert read(log, range(0, len(log), len(lines[0])), moment, **options).rows() == whole.rows()
    return [row["time"][:16] for row in whole.rows()]


@pytest.mark.parametrize(
    ("dates", "years"),
    [
        (["12/31", "01/01", "01/02"], [2001, 2002, 2002]),
        (["12/31", "01/01", "12/31", "01/01"], [2001, 2002, 2001, 2002]),
        (["01/01", "12/31", "01/01"], [2001, 2000, 2001]),
        (["03/10", "03/09", "02/01"], [2001, 2001, 2001]),
        (["01/10", "09/10", "02/10", "11/10", "03/10"], [2001, 2001, 2002, 2002, 2003]),
        (["01/10", "10/10", "01/10", "01/11"], [2001, 2001, 2001, 2001]),
        (["10/10", "01/10", "10/10"], [2001, 2002, 2001]),
    ],
)
def test_the_year_follows_the_log(dates, years):
    assert [int(time[:4]) for time in times([f"{date}-12:00" for date in dates], year=2001)] == years


@pytest.mark.parametrize(
    ("dates", "modified", "first_year"),
    [
        (["03/01"], "2030-06-01", 2030),
        (["08/01"], "2030-06-01", 2029),
        (["05/30", "06/05"], "2030-06-01", 2029),
        (["12/30", "01/02"], "2030-01-02", 2029),
        (["02/01", "07/01", "12/01", "03/01"], "2030-06-01", 2029),
        (["01/01"], "2029-12-31T20:00", 2030),
        (["02/28", "02/29"], "2030-06-01", 2028),
    ],
)
def test_the_first_year_is_the_latest_that_fits_the_file(dates, modified, first_year):
    assert int(times([f"{date}-01:00" for date in dates], modified)[0][:4]) == first_year


def test_syslog_dates_cross_new_year_too():
    log = b"".join(
        b"%s 12:00:00 gate snort: [1:1:1] TEST {TCP} 192.0.2.7:1 -> 192.0.2.8:2\n" % day
        for day in (b"Oct 31", b"Jan  1", b"Mar  1", b"Jul  1", b"Dec  1")
    )
    rows = read(log, [80], datetime(2030, 11, 15, tzinfo=UTC).timestamp()).rows()
    assert [row["time"][:7] for row in rows] == ["2028-10", "2029-01", "2029-03", "2029-07", "2029-12"]


def test_a_leap_day_in_another_year_is_rejected():
    [reject] = read(fast_line("02/29-12:00:00.000000"), year=2001).rejects
    assert "does not exist in that year" in reject.cause


def test_the_hour_that_happens_twice_is_told_by_order():
    wall = ["00:50", "01:10", "01:59", "01:58", "01:01", "01:40", "02:05"]
    found = times([f"11/07/2021-{time}" for time in wall], timezone="America/New_York")
    assert [time[11:] for time in found] == ["04:50", "05:10", "05:59", "05:58", "06:01", "06:40", "07:05"]


def test_the_hour_that_is_skipped_keeps_the_old_offset():
    found = times(["03/14/2021-02:30", "03/14/2021-03:40"], timezone="America/New_York")
    assert [time[11:] for time in found] == ["07:30", "07:40"]


@pytest.mark.parametrize(
    ("zone", "utc"),
    [("+05:30", "06:30"), ("UTC+2", "10:00"), ("-0500", "17:00"), ("CET", "10:00"), ("utc", "12:00")],
)
def test_zone_names(zone, utc):
    assert times(["07/01/2021-12:00"], timezone=zone) == [f"2021-07-01T{utc}"]


def stamp(moment, days=0):
    return f"{moment + timedelta(days):%m/%d-%H:%M}"


def years_while_growing(writes, state=None, following=True, **options):
    """Each write is the file's modification time and the stamps that were added then."""
    parser, years = Parser(ReadOptions(timezone="UTC", **options), following=following), []
    for modified, stamps in writes:
        data = b"".join(fast_line(f"{each}:00.000000") for each in stamps)
        parsed = parser.parse(Chunk(data, 0, Ending.QUIET, modified.timestamp()), state or {})
        state = json.loads(json.dumps(parsed.state))
        assert (parsed.alerts["time"] / 1e6 < (modified + timedelta(9)).timestamp()).all()
        years += [int(iso(time)[:4]) for time in parsed.alerts["time"]]
    return years


DAYS = [datetime(2030, month, day, 12, tzinfo=UTC) for month, day in ((1, 2), (6, 15), (12, 30))]
WRONG_BY = [[200] * 2, [-200] * 3, [120] * 2, [-100] * 2, [20] * 2, [100, 200], [40, 300, -70, 170, 41]]


@pytest.mark.parametrize("now", DAYS, ids=stamp)
@pytest.mark.parametrize("errors", WRONG_BY, ids=str)
@pytest.mark.parametrize("before", [0, 2])
def test_misdated_lines_do_not_move_the_right_ones(now, errors, before):
    right, wrong = [stamp(now)] * 2, [stamp(now, days) for days in errors]
    writes = [(now + timedelta(seconds=at), part) for at, part in enumerate((right[:before], wrong, right))]
    assert years_while_growing(writes)[-2:] == [2030] * 2
    whole = times([*right[:before], *wrong, *right], f"{now:%Y-%m-%dT%H:%M}")
    assert {time[:4] for time in (*whole[:before], *whole[-2:])} == {"2030"}
    if before:
        assert times([*right, *wrong, *right], year=2001)[-1][:4] == "2001"


def test_a_clock_that_is_wrong_for_weeks_moves_nothing():
    start = datetime(2001, 3, 1, tzinfo=UTC)
    stamps = [stamp(start, day + (250 if 5 <= day < 45 else 0)) for day in range(50)]
    assert times(stamps, year=2001)[-1] == "2001-04-19T00:00"


def test_a_misdated_leap_day_does_not_choose_the_year():
    log = b"".join(fast_line(f"{day}-01:00:00.000000") for day in ("09/01", "02/29", "02/29", "09/02"))
    rows = read(log, modified=datetime(2030, 11, 1, tzinfo=UTC).timestamp()).rows()
    assert rows[-1]["time"][:10] == "2030-09-02"


def test_a_sparse_log_comes_round_to_the_same_dates():
    found = times([f"{month:02}/10-12:00" for month in (1, 4, 7, 10)] * 3, year=2001)
    assert [int(time[:4]) for time in found] == [2001] * 4 + [2002] * 4 + [2003] * 4


@pytest.mark.parametrize("days", [[1, 1], [201, 1], [367, 367]], ids=["sound", "strayed", "a year ahead"])
def test_a_state_with_only_two_days_goes_on(days):
    now = DAYS[0]
    state = {"format": "fast", "days": [2030 * 366 + day for day in days]}
    assert years_while_growing([(now, [stamp(now)])], state) == [2030]


def test_a_daemons_year_does_not_hold_back_a_file_of_the_next_year():
    now = DAYS[0]
    assert years_while_growing([(now, [stamp(now, -3), stamp(now)])], year=2029) == [2029, 2030]
    assert years_while_growing([(now, [stamp(now)])], year=2029) == [2030]
    assert years_while_growing([(now, [stamp(now, -90)])], year=2001) == [2001]
    assert years_while_growing([(now, [stamp(now)])], following=False, year=2029) == [2029]


def test_a_given_year_outranks_the_files_time():
    assert times(["03/01-12:00"], "1999-01-01", year=2001) == ["2001-03-01T12:00"]
