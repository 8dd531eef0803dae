"""One spelling for each IP address."""

import ipaddress
import re
import socket

import polars as pl

from alertsieve.formats.values.columns import respell

_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_ALREADY_CANONICAL = rf"^{_OCTET}(?:\.{_OCTET}){{3}}$"
_DOTTED = re.compile(r"(\d{1,3})\.(\d{1,3})\.(\d{1,3})\.(\d{1,3})", re.ASCII)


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
