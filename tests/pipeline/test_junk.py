"""Floods of unreadable records."""

import gzip
import json
from pathlib import Path

import pytest

from alertsieve.formats import lines
from tests.support import spools
from tests.support.memory import peak_megabytes
from tests.support.parsing import TEXT_FORMATS, read, samples
from tests.support.site import line

COLUMNS = ("--columns", "seconds,rule,src_ap")


def csv_row(number):
    return f"{1773446400 + number},1:{number}:1,10.0.0.1:80\n"


def unreadable(site):
    return sum(
        source["unreadable"] for source in json.loads(site.attempt("status", "--json").stdout)["sources"]
    )


@pytest.mark.parametrize(
    ("junk", "rejects"),
    [(b"x\n", 1), (b"\n", 0), (b"x\n#\n", 1), (b"xy\n,\n", 1), (b"x" * 99_999 + b"\n", 1)],
    ids=lambda value: repr(value)[:12],
)
def test_junk_takes_little_memory_and_room(sqlite_site, junk, rejects):
    times = 1_500_000 // len(junk)
    log = line(0).encode() + junk * times + line(1).encode() + junk * times + line(2).encode()
    (path := sqlite_site.folder / "junk.gz").write_bytes(gzip.compress(log))
    assert peak_megabytes(sqlite_site.arguments("ingest", path)) < 600
    assert Path(sqlite_site.location).stat().st_size < 1 << 20
    assert sqlite_site.column("SELECT count(*) FROM alerts") == [3]
    assert unreadable(sqlite_site) == 2 * times * rejects


def test_a_copy_that_ends_among_junk_is_still_known(sqlite_site):
    sqlite_site.append([line(0), "x\n" * 5000])
    sqlite_site.run("ingest", sqlite_site.log)
    (copy := sqlite_site.folder / "copy").write_text(line(0) + "x\n" * 2000)
    assert sqlite_site.json("ingest", copy)["stored"] == 0


def test_windows_change_nothing(monkeypatch):
    log = b"".join(record + b"x\n" * 40 for name in TEXT_FORMATS for _, record in samples(name))
    whole = read(log)
    monkeypatch.setattr(lines, "MOST_LINES", 300)
    parts = read(log)
    assert (parts.rows(), parts.rejects, parts.skipped) == (whole.rows(), whole.rejects, whole.skipped)
    assert parts.attachments.equals(whole.attachments)


def test_packed_records_are_listed_and_recovered_one_by_one(site):
    site.append([line(0), *(csv_row(number) + f"junk {number}\n" for number in range(1, 301))])
    assert site.json("ingest", site.log)["unreadable"] == unreadable(site) == 600
    assert site.column("SELECT count(*) FROM rejects") == [1]
    assert len(site.json("rejects")) == 100

    assert site.json("rejects", "--retry")["unreadable"] == 600
    retried = site.json("rejects", "--retry", *COLUMNS)
    assert (retried["stored"], retried["unreadable"], unreadable(site)) == (300, 300, 300)
    assert site.column("SELECT sid FROM alerts WHERE id > 1 ORDER BY id") == list(range(1, 301))
    listed = site.json("rejects", "--limit", 1000)
    assert [each["record"] for each in listed] == [f"junk {number}\n" for number in range(1, 301)]
    assert all(site.log.read_text().startswith(each["record"], each["offset"]) for each in listed)
    assert site.json("rejects", "--retry", *COLUMNS)["stored"] == 0


def test_a_long_log_with_the_wrong_columns_is_recovered_whole(sqlite_site):
    sqlite_site.append(csv_row(number % 50) for number in range(120_000))
    sqlite_site.fails("ingest", sqlite_site.log, "--columns", "seconds,rule")
    assert sqlite_site.json("rejects", "--retry", *COLUMNS)["stored"] == 120_000
    assert sqlite_site.json("rejects") == []


def test_a_retry_keeps_what_its_options_only_pass_over(sqlite_site):
    sqlite_site.append(["1,\n" * 200, f"Mar 14 09:00:00 gate snort: {line(0)}", "CEF:0|a|b|1|c|d|5|\n"])
    sqlite_site.fails("ingest", sqlite_site.log, "--format", "eve")
    before = unreadable(sqlite_site)
    assert sqlite_site.json("rejects", "--retry", "--format", "cef")["stored"] == 1
    assert unreadable(sqlite_site) == before - 1
    assert sqlite_site.json("rejects", "--retry")["stored"] == 1


def test_junk_between_unified2_events_is_packed(sqlite_site):
    sqlite_site.log.write_bytes((spools.event() + b"\xff" * 9) * 500)
    counts = sqlite_site.json("ingest", sqlite_site.log)
    assert (counts["stored"], counts["unreadable"], unreadable(sqlite_site)) == (500, 500, 500)
    assert sqlite_site.column("SELECT count(*) FROM rejects") == [1]
    assert sqlite_site.json("rejects", "--retry")["unreadable"] == 500
