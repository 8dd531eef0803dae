"""The layouts of unified2 event records."""

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from alertsieve.formats.values.addresses import ipv6_text
from alertsieve.formats.values.columns import Numbers, members_of_columns, respell
from alertsieve.times import SECOND

_SNORT3_EVENT = 114
_IPV6_EVENTS = (72, 105, 112)
_ICMPV6, _NO_PROTOCOL = 58, 255
_BLOCKED = {1: "Drop", 2: "WDrop", 3: "CDrop"}
_SNORT3_STATUSES = {0: "", 1: "cant_", 2: "would_", 3: "force_"}
_SNORT3_ACTIONS = {4: "rewrite", 5: "drop", 6: "block", 7: "reset"}
_SNORT3_TAGS = {
    status << 8 | action: prefix + name
    for status, prefix in _SNORT3_STATUSES.items()
    for action, name in _SNORT3_ACTIONS.items()
}
# Offset and width.
_SNORT3_TEXTS = {
    "application": (96, 64),
    "http_method": (168, 80),
    "http_version": (248, 16),
    "http_user_agent": (264, 256),
    "http_referer": (520, 256),
    "detail": (776, 256),
}
_OCTETS = pl.Series([str(octet) for octet in range(256)])


class Bodies:
    """Fields at the same offset in many records. A field past a record's end is zero or null."""

    def __init__(self, data: bytes, starts: Numbers, sizes: Numbers) -> None:
        self.data, self.starts, self.sizes = data, starts, sizes
        self.buffer = np.frombuffer(data, np.uint8)

    def subset(self, rows: NDArray[np.bool_]) -> "Bodies":
        return Bodies(self.data, self.starts[rows], self.sizes[rows])

    def bytes_at(self, offset: int, width: int) -> NDArray[np.uint8]:
        return sliding_window_view(self.buffer, width)[self.starts + offset]

    def number(self, offset: int, width: int = 4) -> Numbers:
        every_number = np.ndarray(len(self.data) - width + 1, f">u{width}", self.data, strides=1)
        present = offset + width <= self.sizes
        return every_number[(self.starts + offset) * present].astype(np.int64) * present

    def text(self, offset: int, width: int) -> pl.Series | None:
        """Text up to a NUL; None if no record has any."""
        rows = np.flatnonzero(self.number(offset, 1))
        if not len(rows):
            return None
        starts = self.starts[rows] + offset
        ends = np.minimum(starts + width, self.starts[rows] + self.sizes[rows])
        texts = [
            self.data[start:end].partition(b"\0")[0].decode(errors="replace")
            for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
        ]
        return pl.Series(dtype=pl.String).clear(len(self.starts)).scatter(rows, texts)

    def event_keys(self, id_offset: int) -> Numbers:
        """Each record's `event_key`, from the event id and the seconds that always follow it."""
        return self.number(id_offset + 4) << 32 | self.number(id_offset)


def read_events(kind: int, bodies: Bodies) -> pl.DataFrame:
    """A draft of events of one type, with `class_id` in place of the class text."""
    number = bodies.number
    if kind == _SNORT3_EVENT:
        gid, sid, ports, protocol = number(16), number(20), 84, number(93, 1)
        source, destination = _addresses(bodies.bytes_at(48, 16)), _addresses(bodies.bytes_at(64, 16))
        actions, tags = number(94, 2), _SNORT3_TAGS
        numbers = {"mpls": number(80), "vlan": number(88, 2)}
        numbers |= {"http_request_size": number(160), "http_response_size": number(164)}
        texts = {name: bodies.text(*place) for name, place in _SNORT3_TEXTS.items()}
    else:
        width = 16 if kind in _IPV6_EVENTS else 4
        ports = 36 + 2 * width
        gid, sid, protocol = number(20), number(16), number(ports + 4, 1)
        source, destination = (_addresses(bodies.bytes_at(at, width)) for at in (36, 36 + width))
        actions, tags = number(ports + 7, 1), _BLOCKED
        numbers, texts = {}, {}
        if kind > _IPV6_EVENTS[0]:
            numbers = {
                "mpls": number(ports + 8),
                "vlan": number(ports + 12, 2),
                "policy": number(ports + 14, 2),
            }
            texts = {"application": bodies.text(ports + 16, 64)}

    microseconds = number(12)
    draft = pl.DataFrame(
        {
            "record": bodies.starts,
            "event_key": bodies.event_keys(4),
            "time": number(8) * SECOND + microseconds,
            "gid": gid,
            "sid": sid,
            "rev": number(24),
            "class_id": number(28),
            "priority": number(32),
            "protocol": pl.Series(protocol).cast(pl.String),
            "src_ip": source,
            "dst_ip": destination,
            "src_port": number(ports, 2),
            "dst_port": number(ports + 2, 2),
        }
    ).with_columns(
        icmp_type="src_port", icmp_code="dst_port", signature_key=pl.concat_str("gid", "sid", separator=":")
    )

    others = {name: pl.Series(values).replace(0, None) for name, values in numbers.items() if values.any()}
    others |= {name: values for name, values in texts.items() if values is not None}
    if not tags.keys().isdisjoint(np.unique(actions).tolist()):
        others["action"] = pl.Series(actions).replace_strict(tags, default=None)
    if others:
        draft = draft.with_columns(pl.DataFrame(others).select(extra=members_of_columns(*others)))
    if (protocol == _NO_PROTOCOL).any():
        unset = pl.col("src_ip").is_in(["0.0.0.0", "::"]) & (pl.col("src_ip") == pl.col("dst_ip"))
        has_ip = ~(unset & (pl.col("protocol") == str(_NO_PROTOCOL)))
        network = ("protocol", "src_ip", "dst_ip", "src_port", "dst_port", "icmp_type", "icmp_code")
        draft = draft.with_columns(pl.when(has_ip).then(pl.col(network)))
    if (unfilled := (protocol == _ICMPV6) & (number(ports, 2) == 0)).any():
        # Snort 2 writes 0 for every ICMPv6 type and code. There is no such type.
        draft = draft.with_columns(pl.when(pl.Series(~unfilled)).then(pl.col("icmp_type", "icmp_code")))
    if (microseconds >= SECOND).any():
        cause = pl.when(pl.Series(microseconds >= SECOND)).then(pl.lit("the microseconds are over 999999"))
        draft = draft.with_columns(cause=cause)
    return draft


def _addresses(packed: NDArray[np.uint8]) -> pl.Series:
    octets = [_OCTETS.gather(packed[:, place]).alias(str(place)) for place in range(-4, 0)]
    texts = pl.select(pl.concat_str(octets, separator=".")).to_series()
    if packed.shape[1] == 4:
        return texts
    ipv6 = np.flatnonzero(packed[:, :10].any(axis=1) | (packed[:, 10:12] != 255).any(axis=1))
    if not len(ipv6):
        return texts
    digits = pl.Series(packed[ipv6].tobytes().hex(" ", 16).split())
    return texts.scatter(ipv6, respell(digits, lambda text: ipv6_text(bytes.fromhex(text))))
