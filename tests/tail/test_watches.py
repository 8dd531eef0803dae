"""Which files a watch means, and what is said about those that cannot be read."""

import gzip
import os
import shutil
import signal
import threading

import pytest

from alertsieve.tail import live_reader
from alertsieve.tail.reading import job
from tests.tail.harness import append, events, line, lines, settle

PCAP = b"\xd4\xc3\xb2\xa1\x02\x00\x04\x00" + bytes(40)
# Long enough that a test which waits it out has plainly hung.
FOREVER = 600


def problems(tail):
    return {os.path.basename(each.path): each for each in tail.reader.problems()}  # noqa: PTH119


@pytest.mark.parametrize("pattern", ["later/on/alert", "later", "l*/o?/al*", "**/alert"])
def test_files_and_folders_that_appear_later(follow, folder, pattern):
    tail = follow(folder / pattern)
    assert tail.read() == []
    assert "waiting" in tail.reader.problems()[0].message
    (folder / "later/on").mkdir(parents=True)
    append(folder / "later/on/alert", line(1))
    assert tail.read() == [1]
    assert not tail.reader.problems()
    shutil.rmtree(folder / "later")
    (folder / "later/on").mkdir(parents=True)
    append(folder / "later/on/alert", line(2))
    assert tail.read() == [1, 2]


def test_ingest_reads_just_the_file_named(ingest, log):
    append(log.with_name("alert.1"), line(1))
    append(log, line(2))
    assert ingest(log).stored() == [2]


def test_ingest_reads_the_files_of_a_source_oldest_first(ingest, folder):
    paths = [folder / name for name in ("alert", "alert.1", "alert.10", "alert.2")]
    for path, number in zip(paths, (4, 3, 1, 2), strict=True):
        append(path, line(number))
    assert ingest(*paths).stored() == [1, 2, 3, 4]


def test_a_followed_glob_takes_in_rotated_files(follow, folder):
    for number, name in enumerate(("fast.log.1", "fast.log", "fast.txt"), 1):
        append(folder / name, line(number))
    assert follow(folder / "*.log").read() == [1, 2]


@pytest.mark.parametrize("name", ["alert[1]", os.fsdecode(b"alert-\xff"), "two\nlines"])
def test_odd_names(ingest, folder, name):
    append(folder / name, line(1))
    assert ingest(folder / name).stored() == [1]


def test_a_link_is_followed_to_its_rotations(follow, log, tmp_path):
    append(log, line(1))
    (tmp_path / "link").symlink_to(log)
    tail = follow(tmp_path / "link")
    tail.read()
    tail.restart()
    append(log.rename(f"{log}.1"), line(2))
    append(log, line(3))
    assert tail.read() == [1, 2, 3]


def test_a_folder_with_other_things_in_it(ingest, tmp_path, folder):
    append(folder / "alert", line(1))
    append(folder / "snort.u2.1700000000", events([2]))
    append(folder / "snort.log.1700000000", PCAP)
    append(folder / "barnyard2.waldo", bytes(2056))
    append(folder / "snort_eth0.pid", b"123\n")
    append(folder / "sid-msg.map", b"1 || Test\n")
    append(folder / "stats.log", b"capture.kernel_packets | Total | 12\n" * 5000)
    os.mkfifo(folder / "socket")
    # The database is in the watched folder too.
    tail = ingest(tmp_path)
    assert (tail.stored(), tail.rejects) == ([1, 2], [])
    assert {name: each.fatal for name, each in problems(tail).items()} == {
        "snort.log.1700000000": False,
        "stats.log": False,
    }


def test_a_folder_with_no_log_at_all_is_an_error(ingest, folder):
    append(folder / "snort.log.1700000000", PCAP)
    assert problems(ingest(folder))["logs"].fatal


@pytest.mark.parametrize("junk", [1, 5000])
def test_a_log_in_a_folder_that_starts_with_junk_is_read_whole(ingest, folder, junk):
    append(folder / "alert", b"not an alert at all\n" * junk)
    assert not ingest(folder).batches
    append(folder / "alert", line(1))
    tail = ingest(folder)
    assert (tail.stored(), len(tail.rejects)) == ([1], junk)


def test_one_bad_file_does_not_stop_the_others(ingest, folder):
    append(folder / "snort.log.1", PCAP)
    append(folder / "zeros", bytes(5000))
    append(folder / "good", line(1))
    tail = ingest(*(folder / name for name in ("snort.log.1", "absent", "*.none", "zeros", "good")))
    assert tail.stored() == [1]
    found = problems(tail)
    assert all(each.fatal for each in found.values())
    assert "packet capture" in found["snort.log.1"].message
    assert "no such file" in found["absent"].message
    assert "no file matches" in found["*.none"].message
    assert "zero bytes" in found["zeros"].message


def test_ingest_says_that_it_left_half_a_record(ingest, log):
    append(log, line(1) + line(2)[:40])
    problem = problems(ingest(log))["alert"]
    assert "last 40 bytes" in problem.message
    assert not problem.fatal


def test_a_gzip_file_cut_short_gives_what_it_has_and_later_the_rest(ingest, log):
    whole = gzip.compress(lines(range(1, 2001)))
    append(log, whole[: len(whole) // 2])
    tail = ingest(log)
    assert 500 < len(tail.stored()) < 2000
    assert "cut short" in problems(tail)["alert"].message
    assert problems(ingest(log))["alert"].fatal
    append(log, whole[len(whole) // 2 :])
    tail = ingest(log)
    assert (tail.stored(), problems(tail)) == (list(range(1, 2001)), {})


def test_a_gzip_file_with_a_wrong_checksum(ingest, log):
    append(log, gzip.compress(lines([1, 2]))[:-8] + bytes(8))
    assert "corrupt" in problems(ingest(log))["alert"].message


def test_gzip_files_joined_end_to_end(ingest, log):
    append(log, gzip.compress(line(1)) + gzip.compress(line(2)))
    assert ingest(log).stored() == [1, 2]


def test_a_file_that_cannot_be_read_yet(follow, log, folder, monkeypatch):
    append(log, line(1))
    append(folder / "other", line(2))
    real_open = os.open

    # Permissions do not stop root, whom tests often run as.
    def refusing(path, *arguments):
        if path == str(log):
            raise PermissionError(13, "Permission denied")
        return real_open(path, *arguments)

    tail = follow(folder)
    with monkeypatch.context() as patch:
        patch.setattr(os, "open", refusing)
        assert tail.read() == [2]
        assert "setfacl" in problems(tail)["alert"].message
    assert tail.read() == [2, 1]
    assert not problems(tail)


def test_a_huge_line_is_read_in_bounded_chunks(ingest, log):
    append(log, line(1) + b"x" * (3 * job.CHUNK_SIZE) + b"\n" + line(2))
    tail = ingest(log)
    assert (tail.stored(), len(tail.rejects)) == ([1, 2], 1)
    assert max(batch.parsed.consumed for batch in tail.batches) <= job.CHUNK_SIZE


def test_batches_account_for_every_pending_byte(follow, folder, monkeypatch):
    monkeypatch.setattr(job, "CHUNK_SIZE", 5000)
    append(folder / "alert.2.gz", gzip.compress(lines(range(1, 100))))
    append(folder / "alert.1", lines(range(1, 90)))
    append(folder / "alert", lines(range(100, 200)))
    tail = follow(folder, follow=False)
    total = tail.reader.pending_bytes()
    tail.read()
    assert total == sum(path.stat().st_size for path in folder.iterdir())
    assert total == sum(batch.size for batch in tail.batches)
    assert tail.reader.pending_bytes() == 0


def test_a_backlog_does_not_starve_another_source(follow, folder, monkeypatch):
    monkeypatch.setattr(job, "CHUNK_SIZE", 1000)
    monkeypatch.setattr(live_reader, "_TURN_SECONDS", 0)
    append(folder / "big", lines(range(1, 100)))
    tail = follow(folder)
    batches = tail.reader.batches()
    tail.commit(next(batches))
    append(folder / "small", line(500))
    for batch in batches:
        tail.commit(batch)
    assert tail.stored().index(500) < 50


def test_a_write_ends_the_wait(follow, log):
    log.touch()
    settle()
    tail = follow(log)
    tail.read()
    writer = threading.Timer(0.05, append, (log, line(1)))
    writer.start()
    tail.reader.wait(FOREVER)
    writer.join()
    assert tail.read() == [1]


def test_a_signal_handler_can_end_the_wait(follow, log):
    tail = follow(log)
    tail.read()
    woken = []
    before = signal.signal(signal.SIGUSR1, lambda *_: woken.append(tail.reader.wake()))
    try:
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGUSR1)).start()
        tail.reader.wait(FOREVER)
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert woken
