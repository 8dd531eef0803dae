import gzip
import io
import os
import sys
import threading

import pytest

from alertsieve.tail import pipe
from alertsieve.tail.reading import job
from tests.tail.harness import append, line, lines


@pytest.fixture
def standard_input(monkeypatch):
    """Make standard input a new pipe, and return its other end."""
    ends = []

    def connect():
        read, write = os.pipe()
        ends.extend([os.fdopen(read), os.fdopen(write, "wb", buffering=0)])
        monkeypatch.setattr(sys, "stdin", ends[-2])
        return ends[-1]

    yield connect
    for end in ends:
        end.close()


@pytest.fixture
def pipe_in(standard_input):
    def send(data):
        def write(end):
            with end:
                end.write(data)

        threading.Thread(target=write, args=(standard_input(),), daemon=True).start()

    return send


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_piped_bytes_obey_the_rules_of_copies(ingest, pipe_in, log, pack):
    first = list(range(1, 2000))
    pipe_in(pack(lines(first)))
    assert ingest("-").stored() == first
    pipe_in(pack(lines(first)))
    assert ingest("-").stored() == first
    append(log, lines([*first, 2000]))
    assert ingest(log).stored() == [*first, 2000]
    pipe_in(pack(lines([*first[:1500], 9])))
    assert ingest("-").stored() == [*first, 2000, *first[:1500], 9]


def test_the_end_of_input_settles_the_last_line(ingest, pipe_in):
    pipe_in(lines([1, 2]).rstrip())
    assert ingest("-").stored() == [1, 2]
    pipe_in(line(3) + line(4)[:30])
    assert [reject.data for reject in ingest("-").rejects] == [line(4)[:30]]


def test_input_that_is_not_a_descriptor(ingest, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(line(1))))
    assert ingest("-").stored() == [1]


def test_the_wrong_kind_of_input(ingest, pipe_in):
    pipe_in(b"\xd4\xc3\xb2\xa1" + bytes(100))
    assert "packet capture" in ingest("-").reader.problems()[0].message


def test_following_input_across_a_failed_commit(follow, standard_input):
    writer = standard_input()
    tail = follow("-")
    writer.write(line(1))
    assert tail.read() == [1]
    writer.write(line(2))
    tail.reader.wait(600)
    assert list(tail.reader.batches())
    tail.reader.reset()
    writer.write(line(3))
    assert tail.read() == [1, 2, 3]


def test_a_named_pipe_outlives_its_writers(follow, log):
    os.mkfifo(log)
    tail = follow(log)
    tail.read()
    for number in (1, 2):
        append(log, line(number))
        tail.read()
    assert tail.stored() == [1, 2]


def test_an_endless_pipe_keeps_little_on_disk(follow, standard_input, monkeypatch):
    monkeypatch.setattr(pipe, "READ_AHEAD", 200_000)
    monkeypatch.setattr(job, "CHUNK_SIZE", 100_000)
    writer = standard_input()
    tail = follow("-")
    for start in range(1, 12_001, 400):
        writer.write(lines(range(start, start + 400)))
        if start % 7 == 0:
            list(tail.reader.batches())
            tail.reader.reset()
        tail.read()
    assert tail.stored() == list(range(1, 12_001))
    (source,) = tail.reader._sources.values()
    copy = os.fstat(source._file.descriptor)
    assert copy.st_blocks * 512 < copy.st_size / 3
