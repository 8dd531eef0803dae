"""One name for each IP protocol."""

import re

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


def protocol_name(text: str) -> str | None:
    """Return the stored name, for `tcp`, `6`, `PROTO:006` and `tcp/https` alike."""
    name = text.partition("/")[0].strip().upper()[:32]
    if numbered := _NUMBERED.fullmatch(name):
        number = int(numbered[1])
        return _NAME_OF_NUMBER.get(number, f"PROTO:{number}")
    return _SYNONYMS.get(name, name) or None
