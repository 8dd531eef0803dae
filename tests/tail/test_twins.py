"""A poorer log waits for the richer one beside it."""

from alertsieve.tail import twins
from tests.tail.harness import append, eve, line


def test_a_poorer_logs_lines_wait_for_their_counterparts(follow, folder, monkeypatch):
    monkeypatch.setattr(twins, "HOLD_SECONDS", 3600)
    (folder / "eve.json").touch()
    append(folder / "alerts.log", line(1))
    tail = follow(folder)
    assert tail.read() == []
    append(folder / "eve.json", eve(2))
    assert tail.read() == [2]


def test_only_the_lines_that_have_waited_are_read(follow, folder, monkeypatch):
    monkeypatch.setattr(twins, "HOLD_SECONDS", -1)
    append(folder / "eve.json", eve(1))
    append(folder / "fast.log", line(2))
    tail = follow(folder)
    batches = tail.reader.batches()
    tail.commit(next(batches))
    monkeypatch.setattr(twins, "HOLD_SECONDS", 3600)
    append(folder / "fast.log", line(3))
    tail.read()
    assert tail.read() == [1, 2]
    monkeypatch.setattr(twins, "HOLD_SECONDS", -1)
    tail.restart()
    tail.read()
    assert tail.read() == [1, 2, 3]


def test_ingest_leaves_what_is_written_after_the_richer_log_was_read(follow, ingest, folder):
    append(folder / "eve.json", eve(1))
    append(folder / "alerts.log", line(2))
    tail = follow(folder, follow=False)
    for batch in tail.reader.batches():
        tail.commit(batch)
        if len(tail.batches) == 1:
            append(folder / "alerts.log", line(3))
    assert tail.stored() == [1, 2]
    assert ingest(folder).stored() == [1, 2, 3]
