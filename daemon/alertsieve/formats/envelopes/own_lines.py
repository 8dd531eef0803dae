"""Lines that alertsieve wrote itself: the records that it forwarded, and its log."""

import re
from collections.abc import Callable

import polars as pl

from alertsieve.formats.envelopes.syslog import STAMP
from alertsieve.formats.timestamps.stamps import SNORT_STAMP

# The keys under which a forwarded record bears its deployment's mark.
EVE_MARK, CEF_MARK = "forwarded_by", "forwardedBy"

# A mark counts only where nothing but a fixed header precedes it, so no quoted traffic can stand in for it.
_EVE_START = rf'\{{"timestamp":"[^"]*","event_type":"alert","{EVE_MARK}":"'
_CEF_START = rf"(?:CEF: ?)?0\|(?:(?:[^|\\]|\\.)*\|){{6}}{CEF_MARK}="
# Some syslog templates leave a host and a program, or a length and a header, in front.
_MARKED = rf"^(?:[A-Za-z0-9_.:<>+-]+ ){{0,8}}(?:{_EVE_START}|{_CEF_START})([0-9a-f]{{32}})"
_OWN_TAG = (
    rf"(?:{STAMP}(?:[^ ]*[^ :] )?|^<[0-9]+>)alertsieve(?:\[[0-9]+\])?: |^<[0-9]+>1 [^ ]+ [^ ]+ alertsieve "
)
# The daemon starts no message so. Such a line was forwarded, or is a sensor's that was shipped under its tag.
_RECORD_START = (
    rf'^(?:@cee|\{{ ?[",]|(?:CEF: ?)*[01]\||(?:\[\w+\] )?\[[0-9]+:[0-9]+:|"?{SNORT_STAMP}|[0-9]+ ?[,;|\t])'
)
_IS_LOG = pl.col("prefix").str.contains(_OWN_TAG) & ~pl.col("text").str.contains(_RECORD_START)


def without_own(lines: pl.DataFrame, own_mark: Callable[[], str | None]) -> pl.DataFrame:
    """Return the lines, split into `prefix` and `text`, that others wrote."""
    if lines["prefix"].str.contains("alertsieve", literal=True).any():
        lines = lines.filter(~_IS_LOG.fill_null(False))
    if lines["text"].str.contains(f"{EVE_MARK}|{CEF_MARK}").any() and (mark := own_mark()):
        lines = lines.filter(pl.col("text").str.extract(_MARKED).ne_missing(mark))
    return lines


def bears_a_mark(line: str) -> bool:
    """Return whether some deployment forwarded this line."""
    return re.match(_MARKED, line) is not None
