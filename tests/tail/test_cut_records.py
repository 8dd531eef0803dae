"""A rotation can cut a unified2 record at any byte, and many of its bytes are zero."""

import os
import shutil

import pytest

from tests.tail.harness import Tail, append, events, open_copy, settle


@pytest.mark.parametrize("cut", range(1, len(events([2])), 6))
def test_a_record_that_goes_on_with_zero_bytes_is_joined(empty_database, tmp_path, cut):
    log, record = tmp_path / "alert.log", events([2])
    append(log, events([1]) + record[:cut])
    shutil.copy(log, tmp_path / "alert.log.1")
    os.truncate(log, 0)
    append(log, record[cut:] + events([3]))
    database = open_copy(empty_database, tmp_path)
    tail = Tail(database, log)
    try:
        tail.read()
        settle()
        assert tail.read() == [1, 2, 3]
    finally:
        tail.close()
        database.close()
