"""Alerts that Snort or Suricata sent to syslog."""

import re

import polars as pl

from alertsieve.formats.base import ParseContext
from alertsieve.formats.draft import LONGEST_KEY
from alertsieve.formats.envelopes.syslog import HOST_MEMBER
from alertsieve.formats.snort import titles
from alertsieve.formats.snort.titles import Title, read_titles_and_flows, title_of
from alertsieve.formats.timestamps.stamps import read_stamps
from alertsieve.formats.values.columns import beside, cached, joined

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
        return Title(signature_key=f"Snort|syslog|{message}"[:LONGEST_KEY], signature=message)
    return title_of(_TITLE.fullmatch(text), _LAYOUT)
