"""Our own outputs, and the files that Suricata extracts from traffic."""

import hashlib
import json

import pytest

from tests.tail.harness import append, compress, eve, line
from tests.tail.test_dated_names import write

by_any_pattern = pytest.mark.parametrize("pattern", ["", "*", "**", "**/*"])
run_or_ingest = pytest.mark.parametrize("following", [True, False])
CHECKSUM = hashlib.sha256(b"").hexdigest()


def ours(number):
    rest = json.loads(eve(number))
    start = {"timestamp": rest["timestamp"], "event_type": "alert", "forwarded_by": "0" * 32}
    return json.dumps(start | rest, separators=(",", ":")).encode() + b"\n"


@by_any_pattern
@run_or_ingest
def test_an_output_its_rotations_and_links_to_it_are_not_read(follow, folder, pattern, following):
    append(folder / "eve.json", eve(1))
    output = write(folder / "sent.json", eve(2))
    append(folder / "sent.json.1", eve(3))
    compress(write(folder / "sent-20270101.json", ours(4)))
    append(folder / "sent.2.json", ours(5))
    write(folder / "old/sent.json.3", ours(6))
    (folder / "soft").symlink_to(output)
    (folder / "hard").hardlink_to(output)
    assert follow(folder / pattern, outputs=[output], follow=following).read() == [1]


def test_a_sensors_log_that_is_only_named_like_an_output_is_read(follow, folder):
    append(folder / "eve-2027-01-02.json", eve(1))
    # Whoever sends the traffic can put our names into its first record.
    quoted = b'"http":{"url":"/|alertsieve|alertsieve| cn1Label=group_id forwardedBy=%s"}' % (b"0" * 32)
    write(folder / "sensor/eve.json", eve(2).replace(b'"flow_id":5', quoted))
    assert follow(folder, outputs=[write(folder / "eve.json", ours(3))]).read() == [1, 2]


@by_any_pattern
@run_or_ingest
@pytest.mark.parametrize(
    "name",
    [
        *("filestore/anything.json", f"filestore/e3/{CHECKSUM}", "filestore/tmp/file.7"),
        *(f"extracted/e3/{CHECKSUM}", f"extracted/e3/{CHECKSUM}.1700000000.1.json", "extracted/tmp/file.7"),
        *("files/file.1", "files/file.4321.1", "files/file.1.meta"),
    ],
)
def test_extracted_files_are_not_read(follow, folder, pattern, following, name):
    append(folder / "fast.log", line(1))
    write(folder / "files/alert", line(2))
    write(folder / name, line(666))
    assert sorted(follow(folder / pattern, follow=following).read()) == [1, 2]


def test_a_store_under_another_name_is_not_even_listed(follow, folder):
    for number in range(256):
        (folder / "carved" / f"{number:02x}").mkdir(parents=True)
    write(folder / "carved/tmp/part", line(666))
    append(folder / "fast.log", line(1))
    assert follow(folder).read() == [1]


def test_logs_may_live_under_a_folder_called_filestore(follow, folder):
    write(folder / "filestore/ids/file", line(2))
    write(folder / "filestore/ids/file.1", line(1))
    assert follow(folder / "filestore/ids").read() == [1, 2]
