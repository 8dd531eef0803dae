"""Truncations whose copy is missing, and the archive folder that holds it."""

import os
import shutil

import pytest

from alertsieve import times
from alertsieve.tail import crowd, gaps
from alertsieve.tail.files import rotation
from alertsieve_db.queries.ingest import gaps as stored_gaps
from tests.tail.harness import append, compress, line, lines, settle

running_or_stopped = pytest.mark.parametrize("stopped", [False, True])


@pytest.fixture(autouse=True)
def _no_grace(monkeypatch):
    monkeypatch.setattr(gaps, "GRACE_SECONDS", 0)


@pytest.fixture
def archive(tmp_path):
    (path := tmp_path.resolve() / "old").mkdir()
    return path


def reported(database):
    with database.read() as connection:
        return [(gap.path, gap.position) for gap in stored_gaps.reported(connection, 0)]


def started(follow, log, *patterns, **settings):
    append(log, lines([1, 2]))
    tail = follow(*(patterns or [log]), **settings)
    tail.read()
    return tail


def copy_and_truncate(tail, log, copy, stopped, after=b""):
    if stopped:
        tail.restart()
    append(log, line(3))
    shutil.copy(log, copy)
    log.write_bytes(after)


@running_or_stopped
@pytest.mark.parametrize("after", [b"", line(4), lines([4, 5, 6, 7])])
def test_a_missing_copy_is_reported_until_the_archive_is_named(
    follow, database, log, archive, stopped, after
):
    tail = started(follow, log)
    copy_and_truncate(tail, log, archive / "alert.1", stopped, after)
    assert 3 not in tail.read()
    assert ["may have been lost" in each.message for each in tail.reader.problems()] == [True]
    tail.restart()
    tail.read()
    assert reported(database) == [(str(log), len(lines([1, 2])))]
    tail.close()
    assert follow(log, archive=archive).read().count(3) == 1
    assert reported(database) == []


@running_or_stopped
@pytest.mark.parametrize("name", ["alert.1", "alert", "alert-20270102", "2027/01/02/alert"])
@pytest.mark.parametrize("pattern", ["alert", "al*", ""])
def test_nothing_is_lost_with_an_archive(follow, database, folder, log, archive, stopped, name, pattern):
    append(archive / "another-log.1", line(99))
    tail = started(follow, log, folder / pattern, archive=archive)
    (archive / name).parent.mkdir(parents=True, exist_ok=True)
    copy_and_truncate(tail, log, archive / name, stopped, line(4))
    compress(archive / name)
    assert tail.read() == [1, 2, 3, 4]
    assert (reported(database), tail.reader.problems()) == ([], [])
    assert len({batch.source_id for batch in tail.batches}) == 1


@running_or_stopped
@pytest.mark.parametrize("copy", ["alert.1", "old/alert.1"])
def test_a_copy_that_is_found_raises_no_warning_then_or_later(follow, database, folder, log, stopped, copy):
    (folder / "old").mkdir()
    tail = started(follow, log, folder)
    copy_and_truncate(tail, log, folder / copy, stopped)
    assert tail.read() == [1, 2, 3]
    (folder / copy).unlink()
    tail.restart()
    tail.read()
    assert reported(database) == []


def test_a_copy_committed_after_the_truncation_was_seen_leaves_it_settled(follow, database, log):
    tail = started(follow, log)
    copy_and_truncate(tail, log, f"{log}.1", stopped=False)
    for batch in list(tail.reader.batches()):
        tail.commit(batch)
    log.with_name("alert.1").unlink()
    tail.restart()
    assert (tail.read(), reported(database)) == ([1, 2, 3], [])


def test_a_copy_that_comes_a_moment_later_raises_no_warning(follow, database, log, archive, monkeypatch):
    monkeypatch.setattr(gaps, "GRACE_SECONDS", 3600)
    tail = started(follow, log)
    copy_and_truncate(tail, log, archive / "slow", stopped=False)
    tail.read()
    assert (reported(database), tail.reader.problems()) == ([], [])
    (archive / "slow").rename(f"{log}.1")
    monkeypatch.setattr(gaps, "GRACE_SECONDS", 0)
    tail.restart()
    assert (tail.read(), reported(database)) == ([1, 2, 3], [])


def test_a_stop_during_that_moment_does_not_hide_the_gap(follow, database, log, archive, monkeypatch):
    monkeypatch.setattr(gaps, "GRACE_SECONDS", 3600)
    tail = started(follow, log)
    copy_and_truncate(tail, log, archive / "alert.1", stopped=False, after=line(4))
    tail.read()
    monkeypatch.setattr(gaps, "GRACE_SECONDS", 0)
    tail.restart()
    tail.read()
    assert len(reported(database)) == 1


def test_an_old_snapshot_does_not_pass_for_the_copy(follow, database, folder, log, monkeypatch):
    monkeypatch.setattr(gaps, "_COPYING", 0)
    append(folder / "snapshot", line(1))
    settle()
    tail = started(follow, log, folder)
    log.write_bytes(line(4))
    tail.read()
    assert len(reported(database)) == 1


@running_or_stopped
def test_a_file_moved_away_is_a_gap_only_if_nobody_could_read_on(follow, database, log, archive, stopped):
    tail = started(follow, log)
    if stopped:
        tail.restart()
    append(log.rename(archive / "alert.1"), line(3))
    log.touch()
    tail.read()
    tail.restart()
    assert (tail.read(), len(reported(database))) == (([1, 2], 1) if stopped else ([1, 2, 3], 0))


def test_in_a_crowd_a_file_that_was_not_open_may_leave_a_gap(
    follow, database, folder, log, archive, monkeypatch
):
    monkeypatch.setattr(crowd, "FEW_SOURCES", 0)
    monkeypatch.setattr(rotation, "LATE_WRITE_SECONDS", 0)
    tail = started(follow, log, folder)
    for _ in range(2):
        settle()
        tail.read()
    append(log.rename(archive / "alert.1"), line(3))
    append(log, line(4))
    assert (tail.read(), len(reported(database))) == ([1, 2, 4], 1)


def test_a_new_dated_file_on_an_old_ones_inode_is_no_gap(follow, database, folder, monkeypatch):
    monkeypatch.setattr(rotation, "LATE_WRITE_SECONDS", 0)
    append(old := folder / "eve-2027-01-01.json", line(1))
    append(folder / "eve-2027-01-02.json", line(2))
    tail = follow(folder)
    tail.read()
    tail.restart()
    old.rename(folder / "eve-2027-01-03.json").write_bytes(line(3))
    assert (tail.read(), reported(database)) == ([1, 2, 3], [])
    os.truncate(folder / "eve-2027-01-03.json", 0)
    tail.read()
    assert len(reported(database)) == 1


def test_the_warning_lapses(follow, database, log, monkeypatch):
    tail = started(follow, log)
    log.write_bytes(b"")
    tail.read()
    later = times.now() + gaps.WARNING_LASTS + 1
    assert tail.reader.problems()
    monkeypatch.setattr(times, "now", lambda: later)
    tail.read()
    assert (reported(database), tail.reader.problems()) == ([], [])
