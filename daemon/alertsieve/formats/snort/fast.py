"""Snort's alert_fast and Suricata's fast.log: one line an alert."""

import re

import polars as pl

from alertsieve.formats.base import ParseContext
from alertsieve.formats.snort import titles
from alertsieve.formats.snort.titles import Title, read_titles_and_flows, title_of
from alertsieve.formats.timestamps.stamps import SNORT_STAMP, read_stamps
from alertsieve.formats.values.columns import beside, cached

CLAIMS = r"^[0-9][0-9/:.-]+ +(?:\[[A-Za-z_]+\] +)?\[\*\*\]"

_TITLE = re.compile(
    r"(?P<second_space> +)?(?:\[(?P<action>\w+)\] +)?\[\*\*\] "
    + titles.IDS
    + r"(?:  <(?P<iface>[^>]{0,200})>)?(?: (?P<message>.*?))? \[\*\*\]"
    + titles.CLASS_AND_PRIORITY
    + f"(?:{titles.PROTOCOL}|{titles.RAW_PACKET})?"
)
_LAYOUT = "[**] [gid:sid:rev] MESSAGE [**], then class, priority and {PROTOCOL} SOURCE -> DESTINATION"

_FLOW = r"[0-9A-Fa-fx.:]+ -> [0-9A-Fa-fx.:]+"
# The lines that Snort's `packet` option prints after an alert.
_DUMP_STARTS = (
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
DUMP_LINE = f"^(?:{'|'.join(_DUMP_STARTS)})"


@cached
def read_title(text: str) -> Title:
    return title_of(_TITLE.fullmatch(text), _LAYOUT)


def read(lines: pl.DataFrame, _: ParseContext) -> pl.DataFrame:
    stamps, rest = lines["text"].str.splitn(" ", 2).struct.unnest()
    draft = read_titles_and_flows(rest, read_title)
    return beside(draft, lines["record"], read_stamps(stamps, draft["snort3"]))
