"""Random histories of a log, on real files and SQLite, against a model of what must be stored.

ALERTSIEVE_SEQUENCES=5000 runs the full search; the default is a seeded share of it.
"""

import os
import shutil
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count, cycle, islice
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from alertsieve.tail import gaps
from alertsieve.tail.positions import ledger, matching
from alertsieve.tail.reading import job
from tests.tail.harness import Tail, append, compress, events, line, open_copy, settle

SEQUENCES = int(os.environ.get("ALERTSIEVE_SEQUENCES", "40"))
SHARES = st.floats(0, 1)
NAMINGS = {
    "numbered": "alert.log.{}",
    "numbered before the extension": "alert.{}.log",
    "epoch": "alert.log.%s",
    "dated before the extension": "alert-%Y-%m-%d-%H:%M.log",
    "pfSense": "alert.log.%Y_%m%d_%H%M",
}


@dataclass(eq=False)
class File:
    """What the model knows of a file: the whole records in it, as (serial number, sid)."""

    path: Path
    records: list[tuple[int, int]] = field(default_factory=list)
    # The record whose second part starts the file, and the file that holds its first part.
    straddler: tuple[tuple[int, int], "File"] | None = None


class LogHistory(RuleBasedStateMachine):
    def __init__(self, empty_database):
        super().__init__()
        self.root = Path(tempfile.mkdtemp(dir=empty_database.parent)).resolve()
        self.folder = self.root / "logs"
        self.folder.mkdir()
        self.database = open_copy(empty_database, self.root)
        self.patch = pytest.MonkeyPatch()
        self.tail = self.writer = None
        self.serials = count(1)
        self.live = File(self.folder / "alert.log")
        # Oldest first.
        self.rotated = []
        self.others = []
        # The record that is half-written, the rest of its bytes, and the file that holds its start.
        self.unfinished = None
        self.written = set()
        self.owed = set()
        # Whether bytes have been destroyed without a copy.
        self.destroyed = False

    @initialize(
        kind=st.sampled_from(["fast", "fast", "fast", "unified2"]),
        naming=st.sampled_from(list(NAMINGS)),
        archived=st.booleans(),
        chunk=st.sampled_from([600, 1 << 20]),
        segment=st.sampled_from([1, 500, 1 << 16]),
        attention=st.lists(st.sampled_from([False, False, True]), min_size=7, max_size=7),
    )
    def start(self, kind, naming, archived, chunk, segment, attention):
        self.binary, self.naming, self.attention = kind == "unified2", NAMINGS[naming], cycle(attention)
        self.archive = self.root / "archive" if archived else self.folder
        self.archive.mkdir(exist_ok=True)
        self.patch.setattr(gaps, "GRACE_SECONDS", 0)
        self.patch.setattr(job, "CHUNK_SIZE", chunk)
        self.patch.setattr(matching, "PAUSE_EVERY", chunk)
        self.patch.setattr(ledger, "SEGMENT_SIZE", segment)
        self.patch.setattr(ledger, "_UNCONFIRMED_LIMIT", 2)
        self._open_live_file()
        self.tail = Tail(
            self.database, self.live.path, self.folder / "*.other", archive=archived and self.archive
        )

    def _encode(self, sid):
        return events([sid]) if self.binary else line(sid)

    def _new_record(self, sid=None):
        serial = next(self.serials)
        self.written.add((serial, sid or serial))
        return serial, sid or serial

    def _open_live_file(self):
        if self.writer:
            self.writer.close()
        self.writer, self.target = self.live.path.open("ab", buffering=0), self.live

    def _finish_record(self):
        if self.unfinished:
            record, rest, begun_in = self.unfinished
            self.unfinished = None
            self.writer.write(rest)
            if begun_in is self.target:
                self.target.records.append(record)
            else:
                self.target.straddler = record, begun_in

    def _mend_cut_record(self):
        """No writer cuts one record twice."""
        if self.unfinished and self.unfinished[2] is not self.target:
            self.write(1, repeat=False)

    def _make_room(self):
        """The name for the next rotated file."""
        if "%" in self.naming:
            moment = datetime(2026, 12, 31, tzinfo=UTC) + timedelta(hours=next(self.serials))
            return self.archive / moment.strftime(self.naming)
        for number, file in zip(count(len(self.rotated) + 1, -1), self.rotated):
            name = self.naming.format(number) + ".gz" * (file.path.suffix == ".gz")
            file.path = file.path.rename(self.archive / name)
        return self.archive / self.naming.format(1)

    @rule(amount=st.integers(1, 4), repeat=st.booleans())
    def write(self, amount, repeat):
        self._finish_record()
        records = self.target.records
        for _ in range(amount):
            records.append(self._new_record(records[-1][1] if repeat and records else None))
            self.writer.write(self._encode(records[-1][1]))

    @rule(share=SHARES)
    def half_write(self, share):
        if self.unfinished:
            self.write(1, repeat=False)
        record = self._new_record()
        data = self._encode(record[1])
        cut = 1 + int(share * (len(data) - 2))
        self.writer.write(data[:cut])
        self.unfinished = record, data[cut:], self.target

    @rule(at_once=st.booleans())
    def rotate_by_renaming(self, at_once):
        self._mend_cut_record()
        if self.target is not self.live:
            self.reopen()
            self._mend_cut_record()
        path = self.live.path
        self.live.path = path.rename(self._make_room())
        self.rotated.append(self.live)
        self.live = File(path)
        path.touch()
        if at_once:
            self.reopen()

    @precondition(lambda self: self.target is not self.live)
    @rule()
    def reopen(self):
        self._open_live_file()

    @precondition(lambda self: self.target is self.live)
    @rule(meanwhile=st.sampled_from(["nothing", "read", "write", "write and read"]))
    def copy_and_truncate(self, meanwhile):
        self._mend_cut_record()
        if "write" in meanwhile:
            self.write(1, repeat=False)
        copy = File(
            shutil.copy(self.live.path, self._make_room()), list(self.live.records), self.live.straddler
        )
        self.rotated.append(copy)
        if "write" in meanwhile:
            self.write(2, repeat=False)
        if "read" in meanwhile:
            self.read()
        if self.unfinished:
            self.unfinished = *self.unfinished[:2], copy
        self._empty_live_file()

    @precondition(lambda self: self.target is self.live)
    @rule()
    def truncate(self):
        self.unfinished, self.destroyed = None, True
        self._empty_live_file()

    def _empty_live_file(self):
        os.truncate(self.live.path, 0)
        self.target = self.live = File(self.live.path)

    def _closed_files(self):
        return [file for file in self.rotated if file is not self.target]

    @precondition(lambda self: self._closed_files())
    @rule(data=st.data())
    def compress(self, data):
        file = data.draw(st.sampled_from(self._closed_files()))
        if file.path.suffix != ".gz":
            file.path = compress(file.path)

    @precondition(lambda self: len(self.rotated) > 1)
    @rule()
    def delete_oldest(self):
        self.destroyed = True
        self.rotated.pop(0).path.unlink()

    @precondition(lambda self: self.live.records and not self.live.straddler)
    @rule(share=SHARES)
    def make_shorter_copy(self, share):
        records = self.live.records[: 1 + int(share * (len(self.live.records) - 1))]
        self._add_other(records)

    @precondition(lambda self: len(self.live.records) > 1 and not self.live.straddler)
    @rule(share=SHARES, more=st.integers(1, 3))
    def make_log_that_begins_alike(self, share, more):
        alike = self.live.records[: 1 + int(share * (len(self.live.records) - 2))]
        self._add_other(
            [self._new_record(sid) for _, sid in alike] + [self._new_record() for _ in range(more)]
        )
        # Unless both are seen to differ, one is just a longer copy of what is known of the other.
        self.read(settled=True)

    def _add_other(self, records):
        self.others.append(File(self.folder / f"{next(self.serials)}.other", records))
        append(self.others[-1].path, b"".join(self._encode(sid) for _, sid in records))

    @rule()
    def restart(self):
        self.tail.restart()

    @rule(pulled=st.integers(1, 3), lost=st.integers(0, 2), crash=st.booleans())
    def fail_part_way(self, pulled, lost, crash):
        batches = list(islice(self.tail.reader.batches(), pulled))
        for batch in batches[: max(0, len(batches) - lost)]:
            self.tail.commit(batch)
        (self.tail.restart if crash else self.tail.reader.reset)()

    @rule(ahead=st.booleans())
    def read(self, ahead=False, settled=False):
        if settled and self.binary:
            settle()
        batches = self.tail.reader.batches()
        for batch in list(batches) if ahead else batches:
            self.tail.commit(batch)
        files = [*self.rotated, self.live, *self.others]
        for file in files:
            # A spool's last event may wait a moment for more packets.
            self.owed.update(file.records[:-1] if self.binary and not settled else file.records)
            if file.straddler and file.straddler[1] in files and (settled or not self.binary):
                self.owed.add(file.straddler[0])
        stored = Counter(self.tail.stored())
        assert not Counter(sid for _, sid in self.owed) - stored, "lost"
        assert not stored - Counter(sid for _, sid in self.written), "doubled"
        warnings = [each for each in self.tail.reader.problems() if "may have been lost" in each.message]
        assert self.destroyed or not warnings, "false warning"

    @invariant()
    def read_now_and_then(self):
        if next(self.attention):
            self.read()

    def teardown(self):
        try:
            if self.tail:
                self.read(settled=True)
                before = self.tail.stored()
                self.restart()
                assert self.tail.read() == before
        finally:
            if self.tail:
                self.tail.close()
                self.writer.close()
            self.database.close()
            self.patch.undo()
            shutil.rmtree(self.root)


def test_every_readable_record_is_stored_once(empty_database):
    run_state_machine_as_test(
        lambda: LogHistory(empty_database),
        settings=settings(
            max_examples=SEQUENCES,
            stateful_step_count=30,
            derandomize=True,
            database=None,
            deadline=None,
            # Shrinking takes minutes, and the histories are short enough to read as they are.
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
