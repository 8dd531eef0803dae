"""Failed transactions, outages and rival processes, on both databases."""

import shutil
import socket
from contextlib import contextmanager

import pytest

from alertsieve.tail.batch import Conflict
from alertsieve.tail.reading import job
from alertsieve_db.database import Database
from alertsieve_db.errors import Unavailable
from alertsieve_db.queries.ingest import positions
from tests.tail.harness import append, compress, line, lines


@pytest.fixture
def database(location):
    with Database.open(location) as opened:
        yield opened


@pytest.fixture
def rival(database, location):
    """The same database as another process has it, with locks of its own."""
    with Database.open(location) as opened:
        yield opened


@contextmanager
def outage(database):
    def refuse(*_):
        raise Unavailable("down")

    with pytest.MonkeyPatch.context() as patch:
        for method in ("read", "write", "try_lock", "unlock"):
            patch.setattr(database, method, refuse)
        yield


def sources(database):
    with database.read() as connection:
        return positions.list_sources(connection)


def test_what_was_not_committed_is_read_again(follow, log, monkeypatch):
    monkeypatch.setattr(job, "CHUNK_SIZE", 500)
    append(log, lines(range(1, 20)))
    tail = follow(log)
    batches = tail.reader.batches()
    first, _lost, _also_lost = next(batches), next(batches), next(batches)
    tail.commit(first)
    tail.reader.reset()
    assert next(batches, None) is None
    assert tail.read() == list(range(1, 20))


def test_files_rotated_away_during_an_outage_are_still_read(follow, database, log):
    append(log, line(1))
    tail = follow(log)
    tail.read()
    with outage(database):
        for number in (2, 3, 4):
            append(log, line(number))
            with pytest.raises(Unavailable):
                tail.read()
            tail.reader.reset()
            log.unlink()
    append(log, line(5))
    assert tail.read() == [1, 2, 3, 4, 5]


def test_a_second_follower_stands_by_and_then_takes_over(follow, rival, log):
    append(log, line(1))
    first, second = follow(log), follow(log, database=rival)
    first.read()
    append(log, line(2))
    assert second.read() == [1]
    assert "another alertsieve process" in second.reader.problems()[0].message
    assert sources(rival)[0].problem is None
    first.read()
    first.close()
    append(log, line(3))
    assert second.read() == [1, 2, 3]
    assert not second.reader.problems()


def test_ingest_leaves_a_followed_source_alone(follow, ingest, rival, log):
    append(log, line(1))
    daemon = follow(log)
    daemon.read()
    append(log, line(2))
    tail = ingest(log, database=rival)
    assert tail.stored() == [1]
    assert [problem.fatal for problem in tail.reader.problems()] == [True]
    assert daemon.read() == [1, 2]


@pytest.mark.parametrize("already_read", [0, 2])
def test_two_processes_racing_over_copies_store_them_once(follow, rival, log, folder, already_read):
    append(log, lines(range(1, already_read + 1)))
    daemon = follow(log)
    daemon.read()
    append(log, lines(range(already_read + 1, 5)))
    other = follow(shutil.copy(log, folder / "elsewhere"), database=rival, follow=False)
    (late,) = daemon.reader.batches()
    other.read()
    with pytest.raises(Conflict):
        daemon.commit(late)
    daemon.reader.reset()
    append(log, line(5))
    assert daemon.read() == [1, 2, 3, 4, 5]


def test_status_sees_the_position_and_the_problem(follow, database, log):
    tail = follow(log)
    tail.read()
    assert [(row.name, row.problem) for row in sources(database)] == [
        (str(log), "no such file or folder; waiting")
    ]
    append(log, line(1) + b"03/01")
    tail.restart()
    tail.read()
    (row,) = sources(database)
    assert (row.sensor, row.host, row.path, row.problem) == ("s", socket.gethostname(), str(log), None)
    assert (row.byte_offset, row.size, row.followed) == (len(line(1)), len(line(1)) + 5, True)
    assert row.read_at

    append(log.with_name("alert.1"), lines(range(100, 200)))
    broken = compress(log.with_name("alert.1"))
    broken.write_bytes(broken.read_bytes()[:-20])
    tail.read()
    assert "cut short" in sources(database)[0].problem
    broken.unlink()
    tail.restart()
    tail.read()
    assert sources(database)[0].problem is None


def test_a_pattern_that_comes_to_match_leaves_no_row_behind(follow, database, folder):
    tail = follow(folder / "*.txt")
    tail.read()
    assert [row.name for row in sources(database)] == [f"{folder}/*.txt"]
    append(folder / "a.txt", line(1))
    assert tail.read() == [1]
    assert [row.name for row in sources(database)] == [f"{folder}/a.txt"]
