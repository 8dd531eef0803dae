"""Just enough of a packet's headers to find its length, its payload and the HTTP request in that."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from alertsieve.formats.values.columns import Numbers, any_value, beside, joined, members, nulls

_ETHERNET, _LINUX_COOKED, _LINUX_COOKED_2 = 1, 113, 276
# Link types without an EtherType, and the size of their header.
_HEADER_SIZES = {0: 4, 108: 4, 9: 4, 12: 0, 14: 0, 101: 0, 228: 0, 229: 0}
_IPV4, _IPV6, _PPPOE = 0x0800, 0x86DD, 0x8864
_VLAN = (0x8100, 0x88A8, 0x9100)
_MPLS = (0x8847, 0x8848)
_DEEPEST_STACK = 8
_TCP, _GRE = 6, 47
_IP_IN_IP = (4, 41)
# The flags for a checksum, a key and a sequence number, each of which adds four bytes.
_GRE_OPTIONS = 0xB0

METHODS = (b"GET ", b"POST", b"PUT ", b"HEAD", b"DELE", b"OPTI", b"PATC", b"TRAC", b"CONN", b"PROP")

_REQUEST_LINE = re.compile(rb"[A-Z]{3,10} ([^\r\n]{1,8192}) HTTP/[0-9]")
_HOST = re.compile(rb"(?i)\nhost:([^\r\n]*)")
_LONGEST_NAME = 255


@dataclass(frozen=True)
class Packets:
    """Packets that lie at `starts` to `ends` of one buffer."""

    buffer: NDArray[np.uint8]
    starts: Numbers
    ends: Numbers
    link_types: Numbers
    # Snort logs a tunnel's packet whole but alerts on the datagram inside. Suricata logs that datagram.
    tunnelled: bool = False

    @classmethod
    def of_column(cls, packets: pl.Series, link_types: pl.Series) -> "Packets":
        sizes = packets.bin.size().fill_null(0).cast(pl.Int64).to_numpy()
        buffer = np.frombuffer(b"".join([*packets.drop_nulls().to_list(), b"\0"]), np.uint8)
        ends = np.cumsum(sizes)
        return cls(buffer, ends - sizes, ends, link_types.to_numpy())

    def datagram_lengths(self) -> Numbers:
        """The length that each IP header states; 0 where there is none."""
        ip, version = self._ip_headers
        return np.select([version == 4, version == 6], [self._u16(ip + 2), self._u16(ip + 4) + 40], 0)

    def tcp_payload_starts(self) -> Numbers:
        """Where each packet's TCP data starts; its end if it has none."""
        protocol, tcp = self._carried(*self._ip_headers)
        return np.where(
            protocol == _TCP, np.minimum(tcp + (self._u8(tcp + 12) >> 4) * 4, self.ends), self.ends
        )

    @cached_property
    def _ip_headers(self) -> tuple[Numbers, Numbers]:
        """Where the IP header starts, and its version; version 0 where there is none."""
        links, at = self.link_types, self.starts
        typed = [links == _ETHERNET, links == _LINUX_COOKED, links == _LINUX_COOKED_2]
        kind = np.select(typed, [self._u16(at + 12), self._u16(at + 14), self._u16(at)], 0)
        at = at + np.select(typed, [14, 16, 20], 0)
        for link in _HEADER_SIZES.keys() & set(np.unique(links).tolist()):
            kind[links == link] = _IPV4
            at[links == link] += _HEADER_SIZES[link]
        at, version = self._ip_after(kind, at)
        for _ in range(_DEEPEST_STACK if self.tunnelled else 0):
            protocol, inner = self._carried(at, version)
            gre = protocol == _GRE
            if not (gre | _among(protocol, _IP_IN_IP)).any():
                break
            kind = np.where(gre, self._u16(inner + 2), _IPV4 * _among(protocol, _IP_IN_IP))
            optional_words = np.bitwise_count(self._u8(inner) & _GRE_OPTIONS)
            inner, inner_version = self._ip_after(kind, inner + gre * (4 + 4 * optional_words))
            found = _among(inner_version, (4, 6))
            at, version = np.where(found, inner, at), np.where(found, inner_version, version)
        return at, version

    def _ip_after(self, kind: Numbers, at: Numbers) -> tuple[Numbers, Numbers]:
        """Steps over VLAN tags, MPLS labels and PPPoE, given the EtherType of what starts `at`."""
        for _ in range(_DEEPEST_STACK):
            vlan, mpls, pppoe = _among(kind, _VLAN), _among(kind, _MPLS), kind == _PPPOE
            if not (vlan | mpls | pppoe).any():
                break
            bottom_label = mpls & (self._u8(at + 2) & 1 == 1)
            kind = np.select([vlan, bottom_label | pppoe], [self._u16(at + 2), _IPV4], kind)
            at = at + 4 * (vlan | mpls) + 8 * pppoe
        is_ip = _among(kind, (_IPV4, _IPV6)) & (at + 20 <= self.ends)
        return at, np.where(is_ip, self._u8(at) >> 4, 0)

    def _carried(self, ip: Numbers, version: Numbers) -> tuple[Numbers, Numbers]:
        """The protocol that follows an IP header, and where it starts."""
        protocol = np.select([version == 4, version == 6], [self._u8(ip + 9), self._u8(ip + 6)], 0)
        return protocol, ip + np.where(version == 4, (self._u8(ip) & 15) * 4, 40)

    def _u8(self, at: Numbers) -> Numbers:
        return np.where(at < self.ends, self.buffer.take(at, mode="clip"), 0).astype(np.int64)

    def _u16(self, at: Numbers) -> Numbers:
        return self._u8(at) << 8 | self._u8(at + 1)


def _among(values: Numbers, choices: tuple[int, ...]) -> NDArray[np.bool_]:
    found: NDArray[np.bool_] = np.logical_or.reduce([values == choice for choice in choices])
    return found


def request_text(target: str, body: str) -> str:
    # A target that the sensor has decoded can hold a newline, which would pass for the start of a body.
    target = target.replace("\n", "%0A")
    return (f"{target}\n{body}" if body else target).replace("\0", "\ufffd")


def request_in(payload: bytes) -> str | None:
    if not (line := _REQUEST_LINE.match(payload)):
        return None
    body = payload.partition(b"\r\n\r\n")[2]
    return request_text(line[1].decode(errors="replace"), body.decode(errors="replace"))


def host_in(payload: bytes) -> str | None:
    """A request's Host header, as a member of `extra`."""
    found = _HOST.search(payload.partition(b"\r\n\r\n")[0])
    return name_member("http_host", found[1]) if found else None


def name_member(key: str, name: bytes) -> str | None:
    return members(
        {key: name[:_LONGEST_NAME].decode(errors="replace").replace("\0", "\ufffd").strip() or None}
    )


def with_requests(draft: pl.DataFrame) -> pl.DataFrame:
    """The draft with the request and host in each `payload`, where it has no `request` as yet."""
    known = draft.get_column("request", default=nulls(draft.height).alias("request"))
    if not any_value(payloads := draft["payload"]):
        return beside(draft, known)
    rows = (payloads.bin.head(4).is_in(METHODS) & known.is_null()).arg_true()
    contents = payloads.gather(rows).to_list()
    requests, hosts = (
        nulls(draft.height).scatter(rows, pl.Series(map(read, contents), dtype=pl.String))
        for read in (request_in, host_in)
    )
    return draft.with_columns(request=known.fill_null(requests), extra=joined("extra", hosts))
