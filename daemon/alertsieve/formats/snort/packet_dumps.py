"""The lines that Snort's `packet` option prints after a fast alert."""

from alertsieve.formats.timestamps.stamps import SNORT_STAMP

_FLOW = r"[0-9A-Fa-fx.:]+ -> [0-9A-Fa-fx.:]+"
_STARTS = (
    rf"(?:{SNORT_STAMP} )?{_FLOW}(?: type:.*)?$",
    rf"{SNORT_STAMP}$",
    rf"(?:{_FLOW} )?[^ ]+ TTL:[0-9]",
    r"(?:0x[0-9A-F]{4}: )?[0-9A-F]{2} [0-9A-F ]{2} [0-9A-F ]{2} ",
    r"[*12CEUAPRSF]{8} Seq:",
    r"Type:[0-9]",
    r"(?:TCP|IP) Options \(",
    r"(?:Len|Seq|Frag Offset|NEXT LINK MTU|Protocol): ",
    r"Stream reassembled packet",
    r"(?:ORIGINAL DATAGRAM TRUNCATED|(?:IP|TCP|UDP|ICMP) header truncated)",
    r"\*\* (?:ORIGINAL DATAGRAM DUMP|END OF DUMP)",
    r"\([0-9]+ more bytes of original packet\)",
    r"\[Xref => ",
    r"[a-z0-9_]+\.[a-z0-9_]+ ?\[[0-9]+\]:$",
    r"(?:=\+){8}",
    r"(?:- ){8}",
)
DUMP_LINE = f"^(?:{'|'.join(_STARTS)})"
