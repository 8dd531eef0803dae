"""Alerts that Snort or Suricata sent to syslog, and the prefix that syslog puts before any format."""

import re

import polars as pl

from alertsieve.formats.base import ParseContext
from alertsieve.formats.draft import LONGEST_KEY
from alertsieve.formats.snort import titles
from alertsieve.formats.snort.titles import Title, read_titles_and_flows, title_of
from alertsieve.formats.timestamps.stamps import read_stamps
from alertsieve.formats.values.columns import beside, cached, joined

_TIME = (
    r"(?:[A-Z][a-z]{2} +[0-9]{1,2}(?: [0-9]{4})? |[0-9]{4}-[0-9]{2}-[0-9]{2}[T ])"
    r"[0-9]{2}:[0-9]{2}:[0-9]{2}[0-9.:Z+-]*"
)
_WORD = r'[^ |{"\[][^ |{"]*'
_RFC_5424 = rf"<[0-9]+>1 (?:{_WORD} ){{5}}(?:-|(?:\[[^\]]*\])+) \u{{feff}}?"
# rsyslog's usual templates put no colon after the program of a message that came as RFC 5424, as ours do.
_UP_TO_TAG = rf"(?:<[0-9]+>)?{_TIME}(?:(?: {_WORD}){{1,3}}?:| {_WORD} alertsieve)? +"
PREFIX = rf"^(?:{_RFC_5424}|{_UP_TO_TAG}|<[0-9]+>(?:{_WORD}: )?)"
# The part of a prefix before the host.
STAMP = rf"^(?:<[0-9]+>(?:1 )?)?{_TIME} +"

# Some daemons put no colon after the program's name, which then stays in front of the alert.
_BEFORE_IDS = r"(?:[\w.-]+(?:\[[0-9]+\])? ){0,4}"
# An alert on a packet without an IP layer is a message and nothing else.
_BARE_MESSAGE = r'^"[^"]*"$|^\([a-z0-9_]+\) '
CLAIMS = rf"(?-u:^{_BEFORE_IDS}(?:\[\w+\] )?\[[0-9]+:[0-9]+:[0-9]+\])|{_BARE_MESSAGE}"
# Tells a damaged alert from some other program's line.
ALERT_TRACES = r"\[\*\*\]|\[(?:Classification|Priority): |\{[A-Za-z0-9:-]+\} [^ ]* ->"

_TITLE = re.compile(
    _BEFORE_IDS
    + r"(?:\[(?P<action>\w+)\] )?"
    + titles.IDS
    + r"(?: (?P<message>.*?))??(?<! )"
    + titles.CLASS_AND_PRIORITY
    + rf"(?: +<(?P<iface>[^>]{{0,200}})>)?(?:{titles.PROTOCOL}|{titles.RAW_PACKET})"
)
_LAYOUT = "[gid:sid:rev] MESSAGE, then class, priority and {PROTOCOL} SOURCE -> DESTINATION"
HOST_MEMBER = '"log_host":"' + pl.col("host") + '"'

_TEXT = pl.col("text")
# The program's name, not the host's: a host may well be called snort.
_SNORT_TAG = r"[ >]snort[0-9]?(?:\[[0-9]+\])?: +$|^<[0-9]+>1 [^ ]+ [^ ]+ snort[0-9]? "
_IS_ALERT = pl.col("prefix").str.contains(_SNORT_TAG).fill_null(True) | _TEXT.str.contains(ALERT_TRACES)
_EXTRA = joined("extra", HOST_MEMBER)


def read(lines: pl.DataFrame, _: ParseContext) -> pl.DataFrame:
    lines = lines.filter(_IS_ALERT)
    draft = read_titles_and_flows(lines["text"], _read_title)
    return beside(draft, lines["record"], read_stamps(lines["prefix"])).with_columns(_EXTRA)


@cached
def _read_title(text: str) -> Title:
    if text.startswith(('"', "(")):
        message = text.strip('"')
        return Title(rule=f"Snort|syslog|{message}"[:LONGEST_KEY], signature=message)
    return title_of(_TITLE.fullmatch(text), _LAYOUT)
