"""Options, endings, over-long lines, retries and files of the wrong kind."""

import bz2
import lzma
import struct
from random import Random

import pytest

from alertsieve.errors import UserError
from alertsieve.formats.base import FORMAT_NAMES, MAX_RECORD, Chunk, Ending, ReadOptions, WrongFileError
from alertsieve.formats.parser import Parser
from alertsieve.formats.text import LINE_FORMATS
from tests.support import spools
from tests.support.parsing import MODIFIED, fast_line, read, sample_alerts

LINE = fast_line()
FULL = sample_alerts("full")[0]
PCAP = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)


def parse(data, ending):
    return Parser(ReadOptions(timezone="UTC")).parse(Chunk(data, 0, ending, MODIFIED), {})


def test_every_reader_has_a_name():
    readers = {name for name, (_, reader) in LINE_FORMATS.items() if reader}
    assert readers | {"full", "unified2"} == set(FORMAT_NAMES)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (ReadOptions(format="xml"), "unknown format 'xml'"),
        (ReadOptions(timezone="Mars/Olympus"), "unknown time zone 'Mars/Olympus'"),
        (ReadOptions(timezone="../etc"), "unknown time zone"),
        (ReadOptions(year=98), "1970 to 9999"),
        (ReadOptions(columns=("timestamp", "rule", "src_adr")), "did you mean 'src_addr'"),
        (ReadOptions(columns=("rule", "msg")), "must include a time"),
        (ReadOptions(columns=("timestamp", "msg")), "must include the rule"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(UserError, match=message):
        Parser(options)


@pytest.mark.parametrize(
    ("data", "ending", "alerts", "rejects", "consumed"),
    [
        (b"", Ending.CLOSED, 0, 0, 0),
        (LINE + LINE[:-1], Ending.OPEN, 1, 0, len(LINE)),
        (LINE + LINE[:-1], Ending.QUIET, 1, 0, len(LINE)),
        (LINE + LINE[:-1], Ending.LAST, 2, 0, 2 * len(LINE) - 1),
        (LINE + LINE[:40], Ending.LAST, 1, 0, len(LINE)),
        (LINE + LINE[:40], Ending.CLOSED, 1, 1, len(LINE) + 40),
        (FULL, Ending.OPEN, 1, 0, len(FULL)),
        (FULL + FULL[:-1], Ending.OPEN, 1, 0, len(FULL)),
        (FULL + FULL[:-1], Ending.QUIET, 1, 0, len(FULL)),
        (FULL + FULL[:-1], Ending.LAST, 2, 0, 2 * len(FULL) - 1),
        (FULL + FULL[:100], Ending.LAST, 1, 0, len(FULL)),
        (FULL + FULL[:60], Ending.CLOSED, 1, 1, len(FULL) + 60),
    ],
    ids=lambda value: len(value) if isinstance(value, bytes) else None,
)
def test_the_ending_decides_the_last_record(data, ending, alerts, rejects, consumed):
    parsed = parse(data, ending)
    assert (len(parsed.alerts), len(parsed.rejects), parsed.consumed) == (alerts, rejects, consumed)


@pytest.mark.parametrize("log", [FULL * 2, b"".join(spools.sample_alerts(1)[:2])], ids=["full", "unified2"])
def test_records_of_several_parts_survive_a_cut_anywhere(log):
    assert read(log, range(0, len(log), 3)).rows() == read(log).rows()


@pytest.mark.parametrize("step", [300_000, 10 * MAX_RECORD])
def test_an_endless_line_is_one_short_reject(step):
    log = LINE + b"x" * 3 * MAX_RECORD + b"\n" + fast_line(sid=2)
    result = read(log, range(0, len(log), step))
    [reject] = result.rejects
    assert (reject.offset, reject.data) == (len(LINE), b"x" * 4096)
    assert "longer than" in reject.cause
    assert result.alerts["sid"].to_list() == [1, 2]


@pytest.mark.parametrize("step", [300_000, 10 * MAX_RECORD])
def test_the_hole_that_truncation_leaves_is_passed_over(step):
    log = bytes(2 * MAX_RECORD) + LINE
    result = read(log, range(0, len(log), step))
    assert (len(result.alerts), result.rejects) == (1, [])


def test_bytes_that_no_database_takes_are_replaced():
    assert read(LINE.replace(b"TEST", b"a\0b\xffc")).alerts["signature"].item() == "a\ufffdb\ufffdc"


def test_a_named_format_rejects_the_others():
    assert [reject.cause for reject in read(LINE, format="cef").rejects] == ["not an alert in the cef format"]


def test_a_reject_can_be_retried_with_other_options():
    result = read(fast_line("12/31-23:00:00.000000") + b"01/01-01:00:00.000000,1:7:1\n", year=2001)
    [reject] = result.rejects
    parser = Parser(ReadOptions(timezone="UTC", columns=("timestamp", "rule")))
    retried = parser.retry(reject.data, result.state, MODIFIED)
    assert retried.alerts.select("sid", "time").row(0) == (7, result.alerts["time"][0] + 2 * 3600 * 10**6)


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (PCAP, r"packet capture \(pcap\)"),
        (b"\x0a\x0d\x0d\x0a" + bytes(24), "pcapng"),
        (bz2.compress(LINE), "bzip2"),
        (lzma.compress(LINE), "xz"),
        (LINE.decode().encode("utf-16"), "UTF-16"),
        (Random(1).randbytes(5000), "binary data"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_wrong_kind_of_file_is_named(data, kind):
    with pytest.raises(WrongFileError, match=kind):
        read(data, cuts=[1, 2])


def test_a_spool_is_not_read_as_text():
    with pytest.raises(WrongFileError, match="unified2 spool, not a fast log"):
        read(spools.event(), format="fast")


def test_binary_junk_before_alerts_is_only_rejected():
    result = read(Random(1).randbytes(5000) + b"\n" + LINE)
    assert len(result.alerts) == 1
    assert result.rejects


def test_a_crash_hole_in_a_log_without_alerts_yet_is_not_binary_data():
    other = b"Mar 14 09:26:50 gate cron[88]: tick\n"
    assert read(other + bytes(3000) + other).skipped == 2
