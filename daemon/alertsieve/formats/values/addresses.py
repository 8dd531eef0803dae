"""One spelling for each IP address and protocol."""

import ipaddress
import re
import socket

import polars as pl

from alertsieve.formats.values.columns import respell

_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_ALREADY_CANONICAL = rf"^{_OCTET}(?:\.{_OCTET}){{3}}$"
_DOTTED = re.compile(r"(\d{1,3})\.(\d{1,3})\.(\d{1,3})\.(\d{1,3})", re.ASCII)

ICMP = ("ICMP", "IPV6-ICMP")
WITH_PORTS = ("TCP", "UDP", "SCTP", "DCCP", "UDPLITE")

_NAME_OF_NUMBER = {
    0: "IP", 1: "ICMP", 2: "IGMP", 4: "IPENCAP", 6: "TCP", 8: "EGP", 9: "IGP", 17: "UDP", 33: "DCCP",
    41: "IPV6", 43: "IPV6-ROUTE", 44: "IPV6-FRAG", 46: "RSVP", 47: "GRE", 50: "ESP", 51: "AH",
    58: "IPV6-ICMP", 59: "IPV6-NONXT", 60: "IPV6-OPTS", 88: "EIGRP", 89: "OSPF", 103: "PIM", 112: "VRRP",
    115: "L2TP", 132: "SCTP", 136: "UDPLITE",
}  # fmt: skip
WITHOUT_PORTS = tuple(name for name in _NAME_OF_NUMBER.values() if name not in WITH_PORTS)
_SYNONYMS = {"ICMPV6": "IPV6-ICMP", "ICMP6": "IPV6-ICMP", "IPSEC-ESP": "ESP", "IPSEC-AH": "AH"}
_NUMBERED = re.compile(r"(?:PROTO:)?([0-9]{1,3})")


def canonical_address(text: str) -> str | None:
    """The stored form of an address, or None if the text is not one.

    Zero-padded IPv4 is decimal, IPv6 is compressed as in RFC 5952, and IPv4-mapped IPv6 is IPv4.
    """
    text = text.strip()
    if dotted := _DOTTED.fullmatch(text):
        octets = [int(octet) for octet in dotted.groups()]
        return ".".join(map(str, octets)) if max(octets) <= 255 else None
    try:
        return ipv6_text(socket.inet_pton(socket.AF_INET6, text))
    except (OSError, ValueError):
        return None


def ipv6_text(packed: bytes) -> str:
    text = socket.inet_ntop(socket.AF_INET6, packed)
    if "." not in text:
        return text
    address = ipaddress.IPv6Address(packed)
    return str(address.ipv4_mapped or address)


def canonical_addresses(texts: pl.Series) -> pl.Series:
    """`canonical_address` of a column."""
    canonical = texts.str.contains(_ALREADY_CANONICAL)
    if canonical.all():
        return texts
    unusual = canonical.not_().arg_true()
    return texts.clone().scatter(unusual, respell(texts.gather(unusual), canonical_address))


def protocol_name(text: str) -> str | None:
    """Return the stored name, for `tcp`, `6`, `PROTO:006` and `tcp/https` alike."""
    name = text.partition("/")[0].strip().upper()[:32]
    if numbered := _NUMBERED.fullmatch(name):
        number = int(numbered[1])
        return _NAME_OF_NUMBER.get(number, f"PROTO:{number}")
    return _SYNONYMS.get(name, name) or None
