"""A rotation can cut a unified2 record at any byte, and many of its bytes are zero."""

import os
import shutil

import pytest

from tests.tail.harness import Tail, append, events, open_copy, settle


@pytest.mark.parametrize("cut", range(1, len(events([2])), 6))
@pytest.mark.parametrize("appends", [True, False])
def test_a_record_that_goes_on_with_zero_bytes_is_joined(empty_database, tmp_path, cut, appends):
    log, record = tmp_path / "alert.log", events([2])
    append(log, events([1]) + record[:cut])
    copy = shutil.copy(log, tmp_path / "alert.log.1")
    # Long idle, so that its remnant is settled before the next file is read.
    os.utime(copy, (0, 1.7e9))
    padding = bytes(0 if appends else log.stat().st_size)
    log.write_bytes(padding + record[cut:] + events([3]))
    database = open_copy(empty_database, tmp_path)
    tail = Tail(database, log)
    try:
        tail.read()
        settle()
        assert tail.read() == [1, 2, 3]
        # Padding can stand in for a record's first three zeros, which are then left over.
        assert all(not appends and reject.data in bytes(3) for reject in tail.rejects)
    finally:
        tail.close()
        database.close()
