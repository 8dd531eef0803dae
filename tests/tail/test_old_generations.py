"""Last lines that cannot be checked, marks that have expired, and many logs that begin alike."""

import pytest

from alertsieve import times
from alertsieve.tail.positions import ledger, matching
from alertsieve.tail.reading import job
from tests.tail.harness import append, line, lines
from tests.tail.test_copies import bookkeeping

HEADER = b"timestamp,sig_generator,sig_id,sig_rev,msg,proto,src,srcport,dst,dstport\n"


def row(number):
    return b'03/01/24-10:00:00.000000 ,1,%d,1,"Test",TCP,10.0.0.1,1024,10.0.0.2,80\n' % number


@pytest.mark.parametrize(("start", "record"), [(HEADER, row), (HEADER + row(1), row), (line(1), line)])
def test_a_different_last_line_without_a_newline_is_stored_once(ingest, folder, start, record):
    append(folder / "first", start + record(2) + record(3))
    before = ingest(folder / "first").stored()
    append(second := folder / "second", start + record(9)[:-1])
    assert ingest(second).stored() == [*before, 9]
    append(folder / "its copy", second.read_bytes())
    assert ingest(folder).stored() == [*before, 9]
    append(second, b"\n" + record(10))
    assert ingest(folder).stored() == [*before, 9, 10]


@pytest.mark.parametrize("cut", [1, 2, 3, 30])
def test_a_copy_cut_in_its_last_line_adds_nothing(ingest, log, folder, cut):
    append(log, lines([1, 2, 3]))
    ingest(log)
    append(folder / "copy", lines([1, 2])[:-cut])
    assert ingest(folder / "copy").stored() == [1, 2, 3]


def test_a_doubtful_copy_that_grows_into_a_plain_one_adds_no_more(ingest, log, folder):
    whole = b"".join(b"CEF:0|V|P|1|%d|Test|5|src=10.0.0.1 msg=some words\n" % number for number in range(5))
    append(log, whole)
    ingest(log)
    cut = whole.index(b"words", 60)
    append(copy := folder / "copy", whole[:cut])
    assert len(ingest(copy).stored()) == 6
    append(copy, whole[cut:])
    assert len(ingest(copy).stored()) == 6


def test_marks_expire_only_once_their_file_is_long_gone(follow, ingest, database, folder, monkeypatch):
    monkeypatch.setattr(job, "CHUNK_SIZE", len(lines(range(10, 20))) + 1)
    monkeypatch.setattr(ledger, "SEGMENT_SIZE", 1)
    append(folder / "gone", lines(range(10, 40)))
    append(folder / "kept", lines(range(50, 60)))
    tail = follow(folder, follow=False)
    everything = tail.read()
    tail.reader.expire_marks()
    (folder / "gone").unlink()
    now = times.now()
    for passed, size in (
        (ledger.MARKS_LAST - times.DAY, 40 * 3),
        (ledger.MARKS_LAST + times.DAY, 10 * 3 + 3),
    ):
        monkeypatch.setattr(times, "now", lambda passed=passed: now + passed)
        daemon = follow(folder)
        daemon.read()
        daemon.close()
        assert bookkeeping(database)[1] == size

    append(folder / "same", lines(range(10, 40)))
    assert ingest(folder / "same").stored() == everything
    append(folder / "longer", lines(range(10, 41)))
    assert ingest(folder / "longer").stored() == [*everything, 40]
    append(folder / "shorter", lines(range(10, 33)))
    assert ingest(folder / "shorter").stored() == [*everything, 40, 30, 31, 32]
    assert ingest(folder).stored() == [*everything, 40, 30, 31, 32]


def test_a_new_log_is_not_compared_with_all_that_share_its_header(ingest, folder, monkeypatch):
    for number in range(1, 41):
        append(folder / f"log{number}x", HEADER + row(number))
    ingest(folder)
    compared, compare = [], matching.compare
    monkeypatch.setattr(matching, "compare", lambda *arguments: compared.append(1) or compare(*arguments))
    append(folder / "new", HEADER + row(41))
    append(folder / "copy", HEADER + row(7))
    assert len(ingest(folder / "new", folder / "copy").stored()) == 41
    assert len(compared) <= 2
