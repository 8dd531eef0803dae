"""What counts as a copy, and what it costs to know."""

import gzip
import os

import pytest

from alertsieve.formats.base import ReadOptions
from alertsieve.tail.batch import Watch
from alertsieve.tail.positions import fingerprint
from alertsieve.tail.reader import Reader
from alertsieve.tail.reading import job, locating
from tests.tail.harness import OPTIONS, append, compress, events, line, lines, settle

both_kinds = pytest.mark.parametrize("records", [lines, events])
plain_or_gzipped = pytest.mark.parametrize("pack", [bytes, gzip.compress])


@pytest.fixture(params=[700, 1 << 20])
def _any_chunk_size(request, monkeypatch):
    monkeypatch.setattr(job, "CHUNK_SIZE", request.param)


@pytest.fixture
def bytes_read(monkeypatch):
    sizes, pread = [], os.pread

    def counting(*arguments):
        sizes.append(len(data := pread(*arguments)))
        return data

    monkeypatch.setattr(os, "pread", counting)
    return sizes


def bookkeeping(database):
    """Rows and bytes."""
    with database.read() as connection:
        return connection.exec_driver_sql(
            "SELECT count(*), sum(length(marks)) FROM generation_segments"
        ).one()


@both_kinds
@plain_or_gzipped
@pytest.mark.usefixtures("_any_chunk_size")
def test_a_copy_adds_only_what_is_new_though_the_original_is_gone(ingest, log, folder, records, pack):
    append(log, records(range(1, 11)))
    ingest(log)
    log.unlink()
    for length, stored in ((10, 10), (1, 10), (6, 10), (13, 13), (12, 13)):
        append(folder / f"copy-of-{length}", pack(records(range(1, length + 1))))
        assert ingest(folder / f"copy-of-{length}").stored() == list(range(1, stored + 1))


@both_kinds
@pytest.mark.usefixtures("_any_chunk_size")
@pytest.mark.parametrize("other", [[1, 2, 3, 4, 5, 9], [1, 2, 9], [1, 9, 3, 4], [1, 2, 3, 4, 5, 9, 7]])
def test_logs_that_only_begin_alike_are_each_stored_whole(ingest, log, folder, records, other):
    append(log, records(range(1, 7)))
    ingest(log)
    log.unlink()
    append(folder / "other", records(other))
    assert ingest(folder / "other").stored() == [*range(1, 7), *other]


def test_a_log_that_looked_like_a_copy_is_stored_whole_once_it_differs(follow, folder):
    append(folder / "a", lines([1, 2, 3]))
    append(folder / "b", lines([1, 2]))
    tail = follow(folder)
    assert tail.read() == [1, 2, 3]
    append(folder / "b", line(9))
    assert tail.read() == [1, 2, 3, 1, 2, 9]


def test_the_same_file_twice_and_by_other_names(ingest, log, folder):
    append(log, lines([5, 5, 5]))
    (folder / "soft").symlink_to(log)
    (folder / "hard").hardlink_to(log)
    ingest(log, log)
    assert ingest(log, folder / "soft", folder / "hard", folder).stored() == [5, 5, 5]


def test_a_copy_on_another_sensor_is_no_copy(ingest, log):
    append(log, lines([1, 2]))
    ingest(log, sensor="east")
    assert ingest(log, sensor="west").stored() == [1, 2, 1, 2]


def test_a_snapshot_cut_mid_line_does_not_spoil_the_whole_log(ingest, log, folder):
    append(folder / "snapshot.gz", gzip.compress(line(1) + line(2)[:60]))
    assert len(ingest(folder / "snapshot.gz").rejects) == 1
    append(log, lines([1, 2, 3]))
    tail = ingest(log)
    assert (tail.stored(), tail.rejects) == ([1, 2, 3], [])


def test_a_last_line_without_a_newline_is_stored_once(ingest, log):
    append(log, lines([1, 2]).rstrip())
    assert ingest(log).stored() == [1, 2]
    append(log, b"\n" + line(3))
    assert ingest(log).stored() == [1, 2, 3]


def test_without_a_database_copies_are_read_too(folder):
    for name in ("alert", "alert.1", "other"):
        append(folder / name, lines([1, 2]))
    reader = Reader([Watch(str(folder), "s", OPTIONS)], None)
    assert [sid for batch in reader.batches() for sid in batch.parsed.alerts["sid"]] == [1, 2] * 3
    reader.close()


@plain_or_gzipped
def test_a_log_without_years_is_dated_from_its_far_end(ingest, log, monkeypatch, pack):
    monkeypatch.setattr(job, "CHUNK_SIZE", 100_000)
    days = [b"11/20"] * 1000 + [b"12/31"] * 500 + [b"06/01"] * 500 + [b"11/25"] * 500
    append(log, pack(b"".join(day + line(1)[10:] for day in days)))
    os.utime(log, (0, 1733000000))  # 30 November 2024
    tail = ingest(log, options=ReadOptions(timezone="UTC"))
    assert tail.batches[0].parsed.alerts["time"][0] == 1700474400_000000  # 20 November 2023


def test_a_restart_reads_only_the_edges_of_a_large_log(follow, log, monkeypatch, bytes_read):
    monkeypatch.setattr(locating, "RECHECK_SIZE", 1 << 20)
    append(log, lines(range(1, 20_000)))
    tail = follow(log)
    tail.read()
    tail.restart()
    append(log, line(20_000))
    bytes_read.clear()
    assert tail.read() == list(range(1, 20_001))
    assert sum(bytes_read) < 5 * fingerprint.EDGE_SIZE < log.stat().st_size / 5


def test_a_restart_reads_nothing_of_old_files(follow, folder, bytes_read):
    for number in range(1, 41):
        append(spool := folder / f"alert.{1700000000 + number}", line(number))
        if number % 2:
            compress(spool)
    settle()
    tail = follow(folder / "alert")
    assert tail.read() == list(range(1, 41))
    tail.restart()
    bytes_read.clear()
    assert not list(tail.reader.batches())
    assert not bytes_read


def test_a_renamed_gzip_file_is_not_unpacked_again(follow, log, monkeypatch):
    append(log.with_name("alert.1.gz"), gzip.compress(lines([1, 2])))
    tail = follow(log)
    tail.read()
    tail.restart()
    log.with_name("alert.1.gz").rename(f"{log}.2.gz")
    monkeypatch.delattr(gzip.GzipFile, "read1")
    assert tail.read() == [1, 2]


def test_small_batches_share_a_row(follow, database, log):
    log.touch()
    tail = follow(log)
    for number in range(1, 31):
        append(log, line(number))
        tail.read()
    assert bookkeeping(database) == (1, 30 * fingerprint.MARK_SIZE)


def test_suricatas_other_events_cost_nothing(ingest, database, log):
    start = b'{"timestamp":"2024-03-01T10:00:00.000000+0000","event_type":'
    alert = start + b'"alert","alert":{"gid":1,"signature_id":7,"rev":1,"signature":"x","severity":3}}\n'
    append(log, (start + b'"flow"}\n') * 500 + alert)
    assert ingest(log).stored() == [7]
    assert bookkeeping(database) == (1, fingerprint.MARK_SIZE)


@both_kinds
def test_the_marks_of_any_prefix_are_a_prefix_of_the_marks(records):
    data = records([1, 2]) + b"\0\0\0\7\xff\xff\xff\xff junk\n" + records([3])
    whole = fingerprint.marks(data)
    assert len(whole) >= 4 * fingerprint.MARK_SIZE
    assert all(whole.startswith(fingerprint.marks(data[:cut])) for cut in range(len(data)))
