"""Dated files are one source, and many files cost little."""

import os
from datetime import UTC, datetime, timedelta

import pytest

from alertsieve.tail import crowd, twins
from alertsieve.tail.batch import Watch
from alertsieve.tail.files import rotation
from alertsieve.tail.live_reader import LiveReader
from alertsieve_db.database import Database
from alertsieve_db.queries.ingest import positions
from tests.tail.harness import OPTIONS, append, compress, line, lines, settle

# Across the end of a year, where sorting by the letters goes wrong.
DAYS = [datetime(2026, 12, 30, 13, tzinfo=UTC) + timedelta(days) for days in range(5)]


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    append(path, data)
    return path


def source_names(database):
    with database.read() as connection:
        return [row.name for row in positions.list_sources(connection)]


def descriptors():
    return len(os.listdir("/dev/fd"))  # noqa: PTH208


@pytest.mark.parametrize(
    "layout",
    [
        *("eve-%Y-%m-%d-%H:%M.json", "eve.%Y%m%d.json", "eve_%Y_%m_%d_%H_%M_%S.json", "eve-%s.json"),
        *("%F-eve.json", "eve-%d-%m-%Y.json", "eve-%m%d%Y.json", "eve-%d%b%Y.json", "eve-%a-%B-%d-%Y.json"),
        *("eve-%y%m%d.json", "eve-%Y-%j.json", "eve-%FT%H:%M:%SZ.json", "eve.json.%Y_%m%d_%H%M"),
        *(
            "%Y/%m/%d/eve.json",
            "%F/%H/eve.json",
            "%Y/%b/%d/eve-%F.json",
            "eve-%b-%d.json",
            "eve-%-d.%-m.%Y.json",
        ),
    ],
)
@pytest.mark.parametrize("pattern", ["", "**/*.json"])
def test_dated_files_are_one_source_read_oldest_first(follow, database, folder, layout, pattern):
    for number, day in enumerate(DAYS[:-1], 1):
        path = write(folder / day.strftime(layout), line(number))
        os.utime(path, (0, 1.7e9 + number))
    compress(folder / DAYS[1].strftime(layout))
    tail = follow(folder / pattern)
    assert tail.read() == [1, 2, 3, 4]
    write(folder / DAYS[-1].strftime(layout), line(5))
    assert tail.read() == [1, 2, 3, 4, 5]
    assert source_names(database) == [f"{folder}/eve.json"]


@pytest.mark.parametrize("layout", ["%d-%m-%Y", "%m-%d-%Y"])
def test_day_and_month_are_told_apart_by_the_other_files(ingest, folder, layout):
    for number, (month, day) in enumerate([(3, 11), (3, 12), (4, 1), (4, 2)], 1):
        append(folder / f"alert-{datetime(2027, month, day, tzinfo=UTC):{layout}}.log", line(number))
    assert ingest(folder).stored() == [1, 2, 3, 4]


@pytest.mark.parametrize("older", ["eve.2.json", "eve.2.json.gz"])
def test_numbers_before_the_extension_are_rotations_of_the_live_file(follow, database, folder, older):
    live = write(folder / "eve.json", line(1))
    tail = follow(live)
    tail.read()
    tail.restart()
    append(live, line(2))
    live.rename(folder / "eve.2.json")
    if older.endswith(".gz"):
        compress(folder / "eve.2.json")
    append(folder / "eve.1.json", line(3))
    append(live, line(4))
    assert tail.read() == [1, 2, 3, 4]
    assert source_names(database) == [str(live)]


def test_a_dated_file_that_is_named_is_read_without_the_others(follow, folder):
    append(folder / "eve-2027-01-01.json", line(1))
    append(folder / "eve-2027-01-02.json.1", line(2))
    assert follow(write(folder / "eve-2027-01-02.json", line(3))).read() == [2, 3]


@pytest.mark.parametrize(
    "layout",
    ["eve.{}.json", "{}_alert_json.txt", "alert-10.0.0.{}", "eve-2027-01-02.{}.json", "fw-1001{:02}.log"],
)
@pytest.mark.parametrize("beside_a_plain_one", [False, True])
def test_files_that_are_live_together_are_each_read_at_once(
    follow, folder, monkeypatch, layout, beside_a_plain_one
):
    # Polling alone must do it.
    monkeypatch.setattr(twins, "HOLD_SECONDS", -1)
    monkeypatch.setattr("alertsieve.tail.events.FileEvents.take_paths", lambda _: set())
    monkeypatch.setattr(rotation, "_POLLED_FILES", 4)
    paths = [write(folder / layout.format(number), line(number)) for number in range(1, 13)]
    if beside_a_plain_one:
        (folder / "eve.json").touch()
    settle()
    tail = follow(folder)
    tail.read()
    tail.restart()
    tail.read()
    for number, path in enumerate(paths, 101):
        append(path, line(number)[:70])
    tail.read()
    for number, path in enumerate(paths, 101):
        append(path, line(number)[70:])
    assert sorted(tail.read()) == [*range(1, 13), *range(101, 113)]
    assert not tail.rejects


def test_a_numbered_log_that_has_its_own_sensor_is_not_taken_for_a_rotation(database, folder):

    paths = {"a": write(folder / "eve.json", line(1)), "b": write(folder / "eve.2.json", line(2))}
    reader = LiveReader([Watch(str(path), sensor, OPTIONS) for sensor, path in paths.items()], database)
    read = [(batch.sensor, sid) for batch in reader.batches() for sid in batch.parsed.alerts["sid"]]
    reader.close()
    assert read == [("a", 1), ("b", 2)]


@pytest.mark.parametrize("layout", ["eve-{}.json", "host{}x.log", "host{}x/alert"])
def test_hundreds_of_files_take_few_descriptors_and_locks(follow, database, folder, layout):
    first = 1700000000 if layout.startswith("eve") else 0
    paths = [write(folder / layout.format(first + number), line(number)) for number in range(1, 401)]
    before, tail, most = descriptors(), follow(folder), 0
    for batch in tail.reader.batches():
        tail.commit(batch)
        most = max(most, descriptors())
    assert sorted(tail.stored()) == list(range(1, 401))
    # Each watched folder takes three.
    assert most - before < (180 if "/" in layout else 80)
    assert len(os.listdir(f"{database.name}-locks")) <= 2  # noqa: PTH208
    append(paths[-1], line(401))
    assert any(len(tail.read()) == 401 for _ in range(3))


def test_a_second_follower_stands_by_for_a_whole_crowd(follow, database, folder, monkeypatch):
    monkeypatch.setattr(crowd, "FEW_SOURCES", 2)
    paths = [write(folder / f"{name}.log", line(number)) for number, name in enumerate("abcd", 1)]
    first = follow(folder)
    first.read()
    paths[0].unlink()
    with Database.open(database.name) as rival:
        second = follow(folder, database=rival)
        monkeypatch.setattr(rotation, "LATE_WRITE_SECONDS", 0)
        monkeypatch.setattr(rotation, "ORPHAN_SECONDS", 0)
        settle()
        first.read()
        first.read()
        append(paths[1], line(5))
        assert len(second.read()) == 4
        first.close()
        assert sorted(second.read()) == [1, 2, 3, 4, 5]
        second.close()


def test_a_live_log_is_not_kept_waiting_by_a_crowds_backlog(follow, folder, monkeypatch):
    monkeypatch.setattr("alertsieve.tail.live_reader._TURN_SECONDS", 0)
    for number in range(1, 201):
        os.utime(write(folder / f"old{number}x", line(number)), (0, 1.7e9 + number))
    tail = follow(folder)
    batches = tail.reader.batches()
    tail.commit(next(batches))
    append(folder / "zeta", lines([999]))
    for batch in batches:
        tail.commit(batch)
    stored = tail.stored()
    assert stored.index(999) < 100
    assert [sid for sid in stored if sid != 999] == list(range(1, 201))
