"""Writing unified2 records, and the packets inside them."""

import struct
from ipaddress import ip_address

SECONDS = 1_600_000_000


def record(kind: int, body: bytes) -> bytes:
    return struct.pack(">II", kind, len(body)) + body


def event(
    kind: int = 7,
    event_id: int = 1,
    *,
    sid: int = 9200,
    protocol: int = 6,
    ports: tuple[int, int] = (40112, 80),
    blocked: int = 0,
    microseconds: int = 250_000,
    tail: bytes = b"",
) -> bytes:
    ends = ("2001:db8::1", "2001:db8::2") if kind in (72, 105, 112) else ("192.0.2.7", "198.51.100.9")
    body = struct.pack(">9I", 0, event_id, SECONDS, microseconds, sid, 1, 4, 2, 3)
    body += b"".join(ip_address(end).packed for end in ends)
    return record(kind, body + struct.pack(">HH4B", *ports, protocol, 0, 0, blocked) + tail)


def tags(vlan: int, application: bytes = b"", width: int = 0) -> bytes:
    """What follows the common part in types 104 to 112."""
    return struct.pack(">IHH", 0, vlan, 0) + application.ljust(width, b"\0")


def snort3_event(
    event_id: int = 1,
    *,
    ends: tuple[str, str] = ("::ffff:192.0.2.7", "2001:db8::2"),
    protocol: int = 6,
    status_and_action: tuple[int, int] = (0, 1),
    user_agent: bytes | None = None,
) -> bytes:
    body = struct.pack(">12I", 0, event_id, SECONDS, 250_000, 3, 9201, 2, 0, 0, 0, 0, 0)
    body += b"".join(ip_address(end).packed for end in ends)
    body += struct.pack(">I4H4B", 0, 40112, 80, 0, 0, 0x44, protocol, *status_and_action) + bytes(64)
    if user_agent is not None:
        body = (body.ljust(264, b"\0") + user_agent).ljust(1032, b"\0")
    return record(114, body)


def packet(event_id: int, data: bytes, link_type: int = 1, kind: int = 2) -> bytes:
    return record(kind, struct.pack(">7I", 0, event_id, SECONDS, SECONDS, 0, link_type, len(data)) + data)


def extra_data(event_id: int, kind: int, data: bytes) -> bytes:
    return record(
        110, struct.pack(">8I", 4, len(data) + 32, 0, event_id, SECONDS, kind, 1, len(data) + 8) + data
    )


def ethernet(data: bytes, ether_type: int = 0x0800) -> bytes:
    return b"\x02" * 12 + ether_type.to_bytes(2) + data


def ipv4(data: bytes, protocol: int = 6) -> bytes:
    return struct.pack(">BBHIBBH", 0x45, 0, 20 + len(data), 0, 64, protocol, 0) + b"\x0a" * 8 + data


def ipv6(data: bytes, protocol: int = 6) -> bytes:
    return struct.pack(">IHBB", 6 << 28, len(data), protocol, 64) + b"\x20" * 32 + data


def tcp(data: bytes = b"") -> bytes:
    return b"\x01" * 12 + b"\x50" + b"\x01" * 7 + data


def sample_alerts(event_id: int) -> list[bytes]:
    """Each kind of event, with the records that follow it."""
    request = b"GET /a?b=1 HTTP/1.1\r\n\r\n"
    return [
        event(7, event_id) + packet(event_id, ethernet(ipv4(tcp(request)))),
        event(72, event_id, protocol=58, ports=(128, 0)) + packet(event_id, ipv6(b"ping", 58), 12),
        event(104, event_id, blocked=1, tail=tags(30)) + extra_data(event_id, 9, b"/a"),
        event(112, event_id, tail=tags(0, b"ssh", 64)),
        snort3_event(event_id, user_agent=b"curl") + packet(event_id, request, kind=3),
        snort3_event(event_id) + packet(event_id, ethernet(ipv4(b"\0\0\x08\0" + ipv4(tcp()), 47))),
    ]
