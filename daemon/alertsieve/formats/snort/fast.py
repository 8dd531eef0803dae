"""Snort's alert_fast and Suricata's fast.log: one line an alert."""

import re

import polars as pl

from alertsieve.formats.reading import ParseContext
from alertsieve.formats.snort.titles import (
    CLASS_AND_PRIORITY,
    IDS,
    PROTOCOL,
    RAW_PACKET,
    Title,
    read_titles_and_flows,
    title_of,
)
from alertsieve.formats.timestamps.stamps import read_stamps
from alertsieve.formats.values.distinct import cached
from alertsieve.formats.values.frames import beside

CLAIMS = r"^[0-9][0-9/:.-]+ +(?:\[[A-Za-z_]+\] +)?\[\*\*\]"

_TITLE = re.compile(
    r"(?P<second_space> +)?(?:\[(?P<action>\w+)\] +)?\[\*\*\] "
    + IDS
    + r"(?:  <(?P<iface>[^>]{0,200})>)?(?: (?P<message>.*?))? \[\*\*\]"
    + CLASS_AND_PRIORITY
    + f"(?:{PROTOCOL}|{RAW_PACKET})?"
)
_LAYOUT = "[**] [gid:sid:rev] MESSAGE [**], then class, priority and {PROTOCOL} SOURCE -> DESTINATION"


@cached
def read_title(text: str) -> Title:
    return title_of(_TITLE.fullmatch(text), _LAYOUT)


def read(lines: pl.DataFrame, _: ParseContext) -> pl.DataFrame:
    stamps, rest = lines["text"].str.splitn(" ", 2).struct.unnest()
    draft = read_titles_and_flows(rest, read_title)
    return beside(draft, lines["record"], read_stamps(stamps, draft["snort3"]))
