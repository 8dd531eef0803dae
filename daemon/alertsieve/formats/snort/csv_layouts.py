"""The column names of Snort's CSV outputs, and the layouts that need no `--columns`."""

import difflib
import re

from alertsieve.errors import UserError
from alertsieve.formats.snort.fields import CORE_FIELDS

NUMERIC_FIELDS = frozenset((
    "client_bytes", "client_pkts", "flowstart_time", "geneve_vni", "icmp_id", "icmp_seq", "ip_id", "ip_len",
    "mpls", "pkt_num", "server_bytes", "server_pkts", "sgt", "tos", "ttl", "udp_len", "vlan",
))  # fmt: skip
_TEXT_FIELDS = (
    "dir", "disposition", "eth_dst", "eth_len", "eth_src", "eth_type", "iface", "service", "target",
    "tcp_ack", "tcp_flags", "tcp_len", "tcp_seq", "tcp_win",
)  # fmt: skip
# None drops the column: Snort 2's `iplen` is garbage, and "-" is for the operator to skip one.
SNORT3_NAMES: dict[str, str | None] = {
    **{name: name for name in (*CORE_FIELDS, *NUMERIC_FIELDS, *_TEXT_FIELDS)},
    "sig_generator": "gid", "sig_id": "sid", "sig_rev": "rev", "src": "src_addr", "srcport": "src_port",
    "dst": "dst_addr", "dstport": "dst_port", "ethsrc": "eth_src", "ethdst": "eth_dst", "ethlen": "eth_len",
    "ethtype": "eth_type", "tcpflags": "tcp_flags", "tcpseq": "tcp_seq", "tcpack": "tcp_ack",
    "tcplen": "tcp_len", "tcpwindow": "tcp_win", "udplength": "udp_len", "id": "ip_id",
    "icmptype": "icmp_type", "icmpcode": "icmp_code", "icmpid": "icmp_id", "icmpseq": "icmp_seq",
    "classification": "class", "iplen": None, "trheader": None, "-": None,
}  # fmt: skip

_SNORT2_START = (
    "timestamp", "sig_generator", "sig_id", "sig_rev", "msg", "proto", "src", "srcport", "dst", "dstport",
)  # fmt: skip
_SNORT2 = (
    *_SNORT2_START, "ethsrc", "ethdst", "ethlen", "tcpflags", "tcpseq", "tcpack", "tcplen", "tcpwindow",
    "ttl", "tos", "id", "dgmlen", "iplen", "icmptype", "icmpcode", "icmpid", "icmpseq",
)  # fmt: skip
_PFSENSE = (*_SNORT2_START, "id", "classification", "priority", "action", "disposition")
_SNORT3 = (
    "timestamp", "pkt_num", "proto", "pkt_gen", "pkt_len", "dir", "src_ap", "dst_ap", "rule", "action",
)  # fmt: skip
DEFAULT_LAYOUTS: dict[int, tuple[str, ...]] = {
    len(layout): layout for layout in (_SNORT2, _SNORT2[:-1], _PFSENSE, _PFSENSE[:-2], _SNORT3)
}


def checked_columns(given: tuple[str, ...]) -> tuple[str, ...]:
    """The operator's list, which may be pasted from Snort's configuration with spaces or commas."""
    columns = tuple(" ".join(given).lower().replace(",", " ").split())
    for column in columns:
        if column not in SNORT3_NAMES:
            close = difflib.get_close_matches(column, SNORT3_NAMES, 1)
            hint = (
                f"did you mean {close[0]!r}?" if close else "use Snort's field names, or - to skip a column"
            )
            raise UserError(f"unknown CSV column {column!r}: {hint}")
    if lacking := _lacking(columns):
        raise UserError(f"the CSV columns must include {lacking}")
    return columns


def header_columns(line: str) -> tuple[str, ...] | None:
    """The columns that a header row names, or None if they are not Snort's names."""
    columns = tuple(cell.strip(' "').lower() or "-" for cell in re.split(r"[,;|\t]", line))
    known = len(columns) <= len(SNORT3_NAMES) and all(column in SNORT3_NAMES for column in columns)
    return columns if known and not _lacking(columns) else None


def _lacking(columns: tuple[str, ...]) -> str | None:
    names = set(map(SNORT3_NAMES.get, columns))
    if not names & {"timestamp", "seconds"}:
        return "a time: timestamp or seconds"
    if not names & {"rule", "sid"}:
        return "the rule: rule, sid or sig_id"
    return None
