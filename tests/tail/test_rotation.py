import os
import shutil
import time
from itertools import takewhile

import pytest

from alertsieve.tail.files import rotation
from alertsieve.tail.reading import job
from tests.tail.harness import append, compress, event, events, line, lines, packet, settle


@pytest.fixture(params=["running", "stopped"])
def resume(request):
    """Read on, either in the same process or in a new one."""

    def read(tail):
        if request.param == "stopped":
            tail.restart()
        return tail.read()

    return read


def test_appends_are_read_once(follow, log, resume):
    append(log, lines([1, 2]))
    tail = follow(log)
    assert tail.read() == [1, 2]
    append(log, line(3))
    assert resume(tail) == [1, 2, 3]
    assert resume(tail) == [1, 2, 3]


def test_a_half_written_record_waits_for_the_rest(follow, log, resume):
    # The cut leaves a line that reads well, with the port 8.
    append(log, line(1) + line(2)[:-2])
    tail = follow(log)
    settle()
    assert tail.read() == [1]
    append(log, line(2)[-2:])
    assert resume(tail) == [1, 2]
    assert tail.batches[-1].parsed.alerts["dst_port"].to_list() == [80]
    assert not tail.rejects


def test_late_writes_to_a_renamed_file(follow, log, resume):
    append(log, line(1))
    tail = follow(log)
    tail.read()
    old = log.rename(f"{log}.1")
    append(old, line(2))
    append(log, line(3))
    assert resume(tail) == [1, 2, 3]
    append(old, line(4))
    assert resume(tail) == [1, 2, 3, 4]
    assert len({batch.source_id for batch in tail.batches}) == 1


def test_a_file_renamed_to_an_unforeseen_name_is_finished(follow, log, resume):
    append(log, line(1))
    tail = follow(log)
    tail.read()
    append(log.rename(log.with_name("yesterday")), line(2))
    append(log, line(3))
    assert resume(tail) == [1, 2, 3]


def test_a_stranger_with_the_old_inode_is_not_read(follow, log):
    append(log, line(1))
    tail = follow(log)
    tail.read()
    tail.restart()
    log.rename(log.with_name("other")).write_bytes(lines([8, 9]))
    append(log, line(2))
    assert tail.read() == [1, 2]


def test_a_deleted_file_is_read_while_its_writer_goes_on(follow, log):
    with log.open("ab", buffering=0) as writer:
        writer.write(line(1))
        tail = follow(log)
        tail.read()
        log.unlink()
        tail.read()
        writer.write(line(2))
        assert tail.read() == [1, 2]


def test_a_deleted_file_is_let_go_once_the_writer_has_moved_on(follow, log, monkeypatch):
    monkeypatch.setattr(rotation, "LATE_WRITE_SECONDS", 0)
    append(log, line(1))
    tail = follow(log)
    tail.read()
    before = len(os.listdir("/dev/fd"))  # noqa: PTH208
    for number in (2, 3, 4):
        log.unlink()
        append(log, line(number))
        tail.read()
    settle()
    tail.read()
    assert tail.read() == [1, 2, 3, 4]
    assert len(os.listdir("/dev/fd")) <= before  # noqa: PTH208
    append(log, line(5))
    tail.read()
    with tail.database.read() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM source_files").scalar() == 1


def test_copytruncate_recovers_the_tail_from_the_copy(follow, log, resume):
    append(log, lines([1, 2]))
    tail = follow(log)
    tail.read()
    append(log, line(3))
    shutil.copy(log, f"{log}.1")
    log.write_bytes(line(4))
    assert resume(tail) == [1, 2, 3, 4]


def test_copytruncate_with_a_copy_shorter_than_what_was_read(follow, log, resume):
    append(log, lines([1, 2]) + line(3)[:50])
    shutil.copy(log, log.with_name("aside"))
    append(log, line(3)[50:] + line(4))
    tail = follow(log)
    tail.read()
    log.with_name("aside").rename(f"{log}.1")
    log.write_bytes(line(5))
    assert resume(tail) == [1, 2, 3, 4, 5]
    assert not tail.rejects


def test_a_copy_that_is_still_being_made_and_overtakes_the_reader(follow, log):
    append(log, lines([1, 2]))
    tail = follow(log)
    tail.read()
    whole, copy = lines([1, 2, 3]), log.with_name("alert.1")
    for start in range(0, len(whole), 70):
        append(copy, whole[start : start + 70])
        tail.read()
    append(log, lines([3, 4]))
    assert tail.read() == [1, 2, 3, 4]


@pytest.mark.parametrize("record", [line, event])
def test_truncation_under_a_writer_that_does_not_append(follow, log, resume, record):
    with log.open("wb", buffering=0) as writer:
        writer.write(record(1) + record(2))
        tail = follow(log)
        settle()
        tail.read()
        os.truncate(log, 0)
        writer.write(record(3))
        settle()
        assert resume(tail) == [1, 2, 3]
        writer.write(record(4))
    compress(log.rename(f"{log}.1"))
    settle()
    assert resume(tail) == [1, 2, 3, 4]
    assert not tail.rejects


@pytest.mark.parametrize("second", [[4], [4, 5, 6], [4, 5, 6, 7, 8], [1, 9, 3, 7]])
def test_truncation_whatever_the_file_has_grown_back_to(follow, log, resume, second):
    append(log, lines([1, 2, 3]))
    tail = follow(log)
    tail.read()
    log.write_bytes(lines(second))
    assert resume(tail) == [1, 2, 3, *second]


def test_a_rewrite_that_differs_only_in_the_middle_is_noticed_at_a_restart(follow, log):
    first = list(range(1000, 4000))
    second = [*first[:1500], 9999, *first[1501:], 5000]
    append(log, lines(first))
    tail = follow(log)
    tail.read()
    tail.restart()
    log.write_bytes(lines(second))
    assert tail.read() == first + second


def test_a_reused_inode_with_the_same_size_and_time(follow, log):
    append(log, lines([1, 2]))
    settle()
    tail = follow(log)
    tail.read()
    tail.restart()
    before = log.stat()
    # Rewriting in place is what reuse looks like, and does not depend on the file system's whim.
    log.write_bytes(lines([3, 4]))
    os.utime(log, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert tail.read() == [1, 2, 3, 4]


@pytest.mark.parametrize(
    "suffixes",
    [
        (".10", ".9", ".1"),
        ("-20261231", "-20270101", "-20270102"),
        (".999999999", ".1700000000", ".1700000001"),
        (".2026-12-31", ".2027-01-01-9", ".2027-01-01-10"),
    ],
)
def test_several_rotations_with_compression(follow, log, resume, suffixes):
    append(log, line(1))
    tail = follow(log)
    tail.read()
    for number, suffix in enumerate(suffixes, 2):
        append(log, line(number))
        rotated = log.rename(f"{log}{suffix}")
        if suffix != suffixes[-1]:
            compress(rotated)
    append(log, line(5))
    assert resume(tail) == [1, 2, 3, 4, 5]
    assert not tail.reader.problems()


def test_spools_are_read_in_order_from_their_base_name(follow, folder, resume):
    append(folder / "snort.u2.1700000000", events([2]) + event(3))
    append(folder / "snort.u2.999999999", events([1]))
    append(folder / "snort.u2.1700000100", packet(3) + events([4]))
    settle()
    tail = follow(folder / "snort.u2")
    assert tail.read() == [1, 2, 3, 4]
    append(folder / "snort.u2.1700000200", events([5]))
    settle()
    assert resume(tail) == [1, 2, 3, 4, 5]
    assert len({batch.source_id for batch in tail.batches}) == 1
    assert sum(batch.parsed.attachments.height for batch in tail.batches) == 5


def test_an_event_without_a_packet_is_given_up_after_a_moment(follow, folder):
    spool = folder / "snort.u2.1700000000"
    spool.touch()
    tail = follow(folder / "snort.u2")
    tail.read()
    append(spool, event(1))
    for _ in range(10):
        if tail.read():
            break
        tail.reader.wait(3600)
    assert tail.stored() == [1]


@pytest.mark.parametrize("how", ["rename", "copytruncate", "rename, gzip", "copytruncate, gzip"])
@pytest.mark.parametrize(("record", "cut"), [(line, 60), (line, -2), (line, -1), (event, 21)])
def test_a_record_cut_in_two_by_a_rotation(follow, log, resume, how, record, cut):
    append(log, record(1) + record(2)[:cut])
    tail = follow(log)
    tail.read()
    old = shutil.copy(log, log.with_name("alert.1")) if "copytruncate" in how else log.rename(f"{log}.1")
    if "gzip" in how:
        compress(old)
    log.write_bytes(record(2)[cut:] + record(3))
    settle()
    assert resume(tail) == [1, 2, 3]
    assert resume(tail) == [1, 2, 3]
    assert not tail.rejects
    assert {port for batch in tail.batches for port in batch.parsed.alerts["dst_port"]} == {80}


def test_a_file_that_held_only_half_a_record_is_not_mistaken_for_the_start_of_later_ones(follow, log):
    append(log.with_name("alert.2"), line(1)[:1])
    append(log.with_name("alert.1"), line(1)[1:])
    append(log, line(2)[:1])
    tail = follow(log)
    assert tail.read() == [1]
    append(log, line(2)[1:])
    assert tail.read() == [1, 2]


@pytest.mark.parametrize("idle", [0, 3600])
def test_a_second_file_with_the_same_half_record_is_joined_after_a_crash(follow, log, idle):
    append(log.with_name("alert.3"), line(1)[:1])
    append(log.with_name("alert.2"), line(1)[1:])
    tail = follow(log)
    assert tail.read() == [1]
    append(log.with_name("alert.1"), line(2)[:1])
    os.utime(log.with_name("alert.1"), (0, time.time() - idle))
    append(log, line(2)[1:] + line(3))
    settle()
    tail.restart()
    for batch in takewhile(lambda batch: batch.path != str(log), tail.reader.batches()):
        tail.commit(batch)
    tail.restart()
    assert (tail.read(), tail.rejects) == ([1, 2, 3], [])


@pytest.mark.parametrize("how", [shutil.copy, os.rename])
def test_a_rotation_between_listing_a_file_and_reading_it(follow, log, how):
    append(log.with_name("alert.2"), line(1))
    log.touch()
    tail = follow(log)
    batches = tail.reader.batches()
    tail.commit(next(batches))
    append(log, line(2) + line(3)[:90])
    how(log, f"{log}.1")
    log.write_bytes(line(3)[90:] + line(4))
    for batch in batches:
        tail.commit(batch)
    assert (tail.read(), tail.rejects) == ([1, 2, 3, 4], [])


def test_a_file_compressed_before_its_turn_keeps_its_place(follow, folder, log):
    parts = {"alert.3": line(1), "alert.2": line(2) + line(3)[:90], "alert.1": line(3)[90:], "alert": line(4)}
    for age, (name, data) in enumerate(parts.items(), -10):
        append(folder / name, data)
        os.utime(folder / name, (0, time.time() + age))
    tail = follow(log)
    tail.commit(next(tail.reader.batches()))
    compress(folder / "alert.1")
    assert (tail.read(), tail.rejects) == ([1, 2, 3, 4], [])


@pytest.mark.parametrize(("record", "cut"), [(line, 90), (event, 21)])
def test_a_cut_record_is_joined_though_a_copy_of_the_new_file_was_read_first(
    follow, ingest, log, tmp_path, record, cut
):
    append(log.with_name("alert.1"), record(1) + record(2)[:cut])
    append(log, record(2)[cut:] + record(3))
    ingest(shutil.copy(log, tmp_path / "copy"))
    tail = follow(log)
    assert tail.read() == [3, 1, 2]
    compress(log.rename(f"{log}.0"))
    tail.restart()
    assert tail.read() == [3, 1, 2]


def test_a_file_is_not_joined_to_its_own_gzipped_copy(follow, log):
    append(log.with_name("alert.2"), line(1) + line(2)[:90])
    append(log.with_name("alert.1"), line(2)[90:] + line(3) + line(4)[:90])
    log.touch()
    tail = follow(log)
    assert tail.read() == [1, 2, 3]
    compress(log.with_name("alert.1"))
    assert tail.read() == [1, 2, 3]
    append(log, line(4)[90:].replace(b":80", b":443"))
    assert tail.read() == [1, 2, 3, 4]
    assert tail.batches[-1].parsed.alerts["dst_port"].to_list() == [443]


def test_ingest_joins_a_record_cut_in_two(ingest, folder):
    append(folder / "alert.1", line(1) + line(2)[:-2])
    append(folder / "alert", line(2)[-2:] + line(3))
    tail = ingest(folder)
    assert (tail.stored(), tail.rejects) == ([1, 2, 3], [])


def test_a_record_that_was_never_finished_is_kept_once_as_unreadable(follow, log, resume):
    old = log.with_name("alert.1")
    append(old, line(1) + line(2)[:60])
    os.utime(old, (0, 1.7e9))
    append(log, line(3))
    tail = follow(log)
    assert tail.read() == [1, 3]
    compress(old)
    assert resume(tail) == [1, 3]
    assert [(reject.offset, reject.data) for reject in tail.rejects] == [(len(line(1)), line(2)[:60])]


@pytest.mark.parametrize("how", ["rename", "copytruncate"])
def test_identical_lines_on_both_sides_of_a_rotation_are_separate_alerts(follow, log, resume, how):
    append(log, lines([7, 7, 7]))
    tail = follow(log)
    tail.read()
    (shutil.copy if how == "copytruncate" else os.rename)(log, f"{log}.1")
    log.write_bytes(lines([7, 7]))
    assert resume(tail) == [7] * 5
    compress(log.with_name("alert.1"))
    append(log, line(7))
    assert resume(tail) == [7] * 6


def test_a_log_replaced_by_a_longer_copy_of_itself(follow, log, resume):
    append(log, lines([1, 2]))
    tail = follow(log)
    tail.read()
    append(log.with_name(".alert.part"), lines([1, 2, 3]))
    log.with_name(".alert.part").rename(log)
    assert resume(tail) == [1, 2, 3]


def test_rotation_in_the_middle_of_a_backlog(follow, log, monkeypatch):
    monkeypatch.setattr(job, "CHUNK_SIZE", 1000)
    append(log, lines(range(1, 50)))
    tail = follow(log)
    batches = tail.reader.batches()
    tail.commit(next(batches))
    compress(shutil.copy(log, log.with_name("alert.1")))
    log.write_bytes(lines(range(50, 150)))
    for batch in batches:
        tail.commit(batch)
    assert tail.stored() == list(range(1, 150))


def test_a_cut_records_first_byte_is_not_taken_for_anothers_last_line(follow, log, resume):
    assert line(1)[:1] == line(3)[-2:-1]
    tail = follow(log)
    parts = [line(1)[:1], line(1)[1:] + line(2), line(3)[:-2], line(3)[-2:] + line(4)]
    for number, part in enumerate(parts):
        if number:
            log.rename(log.with_name(f"alert.{1700000000 + number}"))
        append(log, part)
        resume(tail)
    assert tail.stored() == [1, 2, 3, 4]


def test_half_an_event_is_not_joined_to_its_own_gzipped_copy(follow, folder):
    append(folder / "snort.u2.1700000000", events([1]))
    tail = follow(folder / "snort.u2")
    tail.read()
    append(folder / "snort.u2.1700000100", event(2)[:32])
    tail.read()
    compress(folder / "snort.u2.1700000100")
    append(folder / "snort.u2.1700000200", events([3]))
    settle()
    assert tail.read() == [1, 3]
