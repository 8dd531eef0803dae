import pytest

from alertsieve.formats.base import MAX_RECORD, Chunk, Ending, ReadOptions
from alertsieve.formats.parser import Parser
from tests.support.parsing import MODIFIED, read
from tests.support.spools import (
    SECONDS,
    ethernet,
    event,
    extra_data,
    ipv4,
    ipv6,
    packet,
    record,
    snort3_event,
    tags,
    tcp,
)
from tests.tail.harness import events as whole_events

FRAME = ethernet(ipv4(tcp(b"hello")))
IPV4 = {"src_ip": "192.0.2.7", "dst_ip": "198.51.100.9", "src_port": 40112, "dst_port": 80, "protocol": "TCP"}
IPV6 = {**IPV4, "src_ip": "2001:db8::1", "dst_ip": "2001:db8::2"}


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (
            event(7),
            {
                **IPV4,
                "time": "2020-09-13T12:26:40.250000",
                "signature_key": "1:9200",
                "rev": 4,
                "priority": 3,
                "extra": None,
            },
        ),
        (event(7), {"signature": "TEST from the first map version", "classification": "Shell opened"}),
        (event(7, 2**32 - 1, sid=2**32 - 1), {"signature": None, "event_key": SECONDS << 32 | 2**32 - 1}),
        (event(7, tail=b"longer than expected"), {**IPV4, "extra": None}),
        (event(7, protocol=1, ports=(3, 1)), {"src_port": None, "extra": {"icmp_type": 3, "icmp_code": 1}}),
        (event(72, protocol=58, ports=(0, 0)), {"protocol": "IPV6-ICMP", "extra": None}),
        (event(72, blocked=2), {**IPV6, "extra": {"action": "WDrop"}}),
        (event(104, tail=tags(30)), {**IPV4, "extra": {"vlan": 30}}),
        (event(105, tail=tags(30)), {**IPV6, "extra": {"vlan": 30}}),
        (event(104, tail=tags(0, b"ssh", 64)), {**IPV4, "extra": {"application": "ssh"}}),
        (event(111, tail=tags(0, b"sixteen-letters!", 16)), {"extra": {"application": "sixteen-letters!"}}),
        (event(112, tail=tags(0, b"ssh", 64)), {**IPV6, "extra": {"application": "ssh"}}),
        (
            snort3_event(),
            {
                **IPV4,
                "dst_ip": "2001:db8::2",
                "signature_key": "3:9201",
                "classification": "Probe",
                "priority": None,
            },
        ),
        (
            snort3_event(status_and_action=(2, 6), user_agent=b'a "b"'),
            {"extra": {"action": "would_block", "http_user_agent": 'a "b"'}},
        ),
        (snort3_event(ends=("::", "::"), protocol=255), dict.fromkeys(IPV4)),
    ],
    ids=lambda value: "" if isinstance(value, dict) else f"type {value[3]}",
)
def test_event_layouts(data, expected):
    [row] = read(data).rows()
    assert {key: row[key] for key in expected} == expected


@pytest.mark.parametrize(
    ("link_type", "data", "length"),
    [
        (1, FRAME + bytes(9), 45),
        (1, ethernet(b"\0\x1e\x81\0\0\x1f\x86\xdd" + ipv6(tcp()), 0x88A8), 60),
        (1, ethernet(b"\0\1\0\0\0\1\1\0" + ipv4(tcp()), 0x8847), 40),
        (1, ethernet(bytes(6) + b"\0\x21" + ipv4(tcp()), 0x8864), 40),
        (1, ethernet(ipv4(ipv6(tcp()), 41)), 60),
        (1, ethernet(ipv4(b"\x20\0\x08\0key!" + ipv4(tcp()), 47)), 40),
        (113, bytes(14) + b"\x08\0" + ipv4(tcp()), 40),
        (101, ipv6(tcp()), 60),
        (0, b"\2\0\0\0" + ipv4(tcp()), 40),
        (1, ethernet(ipv4(tcp()), 0x0806), None),
        (1, FRAME[:20], None),
        (1, b"", None),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_the_length_comes_from_the_packet(link_type, data, length):
    result = read(event() + packet(1, data, link_type))
    assert result.alerts["length"].item() == length
    assert result.attachments.rows() == [(0, SECONDS << 32 | 1, "packet", link_type, length, data)]


def test_a_payload_is_not_decoded_as_a_frame():
    result = read(snort3_event() + packet(1, FRAME, kind=3))
    assert result.alerts["length"].item() is None
    assert result.attachments.select("kind", "link_type", "data").rows() == [("payload", None, FRAME)]


@pytest.mark.parametrize(
    ("following", "expected"),
    [
        (packet(1, ethernet(ipv4(tcp(b"POST /a HTTP/1.1\r\nHost: x\r\n\r\nb=\0")))), "/a\nb=\ufffd"),
        (packet(1, b"GET /a HTTP/1.1\r\n\r\n", kind=3), "/a"),
        (extra_data(1, 9, b"/a\nb"), "/a%0Ab"),
        (packet(1, b"GET well soon", kind=3), None),
    ],
    ids=["packet", "payload", "uri", "not http"],
)
def test_the_request(following, expected):
    assert read(event() + following).alerts["request"].item() == expected


def test_records_find_the_latest_earlier_event_with_their_id():
    spool = packet(1, FRAME) + event(7, 1) + event(7, 2) + packet(1, FRAME) + event(7, 1)
    result = read(spool + extra_data(2, 10, b"host") + extra_data(1, 77, b"?"))
    assert result.attachments.select("row", "kind").rows() == [
        (None, "packet"),
        (0, "packet"),
        (1, "http-host"),
        (2, "extra-77"),
    ]
    assert result.alerts["length"].to_list() == [45, None, None]


def test_an_event_waits_for_its_packet_only_while_more_may_follow():
    parser = Parser(ReadOptions())
    spool = event(7, 1) + event(7, 2) + packet(2, FRAME)[:20]
    waiting = parser.parse(Chunk(spool, 0, Ending.OPEN, MODIFIED), {})
    assert (len(waiting.alerts), waiting.consumed) == (1, 60)
    quiet = parser.parse(Chunk(spool, 0, Ending.QUIET, MODIFIED), {})
    assert (len(quiet.alerts), quiet.consumed) == (2, 120)
    late = parser.parse(Chunk(packet(2, FRAME), 120, Ending.QUIET, MODIFIED), quiet.state)
    assert late.attachments.select("row", "event_key", "length").rows() == [
        (None, quiet.alerts["event_key"][1], 45)
    ]


def test_unknown_types_are_counted():
    result = read(record(113, bytes(8)) + event() + record(200, b"new") + event())
    assert (len(result.alerts), result.skipped, result.rejects) == (2, 2, [])


@pytest.mark.parametrize("length", [0, 51, 53, 70, 5000, 2**32 - 1])
@pytest.mark.parametrize("step", [37, 10_000])
def test_a_corrupt_length_costs_one_record(length, step):
    broken = event(sid=2)
    spool = event(sid=1) + broken[:4] + length.to_bytes(4) + broken[8:] + event(sid=3) + event(sid=4)
    result = read(spool, range(0, len(spool), step))
    assert result.alerts["sid"].to_list() == [1, 3, 4]
    assert [(reject.offset, reject.cause) for reject in result.rejects] == [
        (60, f"corrupt unified2 header: type 7, length {length}")
    ]


def test_a_long_stretch_of_junk_is_one_reject():
    spool = event(sid=1) + b"\xee" * 3 * MAX_RECORD + event(sid=2)
    result = read(spool, range(0, len(spool), 400_000))
    assert result.alerts["sid"].to_list() == [1, 2]
    assert [len(reject.data) for reject in result.rejects] == [4096]


def test_a_spool_that_starts_with_junk_is_still_detected():
    assert len(read(b"\x91junk" + event() * 30).alerts) == 30


def test_impossible_and_unfinished_records_are_rejected():
    impossible = event(microseconds=10**6)
    result = read(event() + impossible + event()[:30])
    assert len(result.alerts) == 1
    assert [(reject.offset, reject.data) for reject in result.rejects] == [
        (60, impossible),
        (120, event()[:30]),
    ]


def test_a_short_spool_that_starts_in_mid_record_is_not_read_as_lines():
    parser, rest_of_a_packet = Parser(ReadOptions()), bytes(range(1, 40))
    assert parser.parse(Chunk(rest_of_a_packet, 0, Ending.QUIET, 0), {}).consumed == 0
    parsed = parser.parse(Chunk(rest_of_a_packet + whole_events([10]), 0, Ending.QUIET, 0), {})
    assert parsed.alerts["sid"].to_list() == [10]
