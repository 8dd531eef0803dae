"""Snort's alert_full: a title line, then a few lines about the packet."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from alertsieve.formats.base import Ending, ParseContext
from alertsieve.formats.lines import Lines
from alertsieve.formats.snort.fast import read_title
from alertsieve.formats.snort.flows import read_flows
from alertsieve.formats.snort.titles import TITLE_SCHEMA
from alertsieve.formats.timestamps.stamps import SNORT_STAMP, read_stamps
from alertsieve.formats.values.columns import beside, joined, members_of_columns, per_distinct, spread

TITLE_START = "[**] ["

_LONGEST_RECORD = 1 << 16
# The first line of each kind counts: an ICMP error goes on to quote the datagram that caused it.
_KINDS = {
    "rank": r"^\[(?:Classification|Priority)",
    "application": r"^\[AppID: ",
    "time": f"^{SNORT_STAMP}(?: |$)",
    "ip": r"^(?:[^ ]+ -> [^ ]+ )?[^ ]+ TTL:",
    "icmp": r"^Type:[0-9]",
    "tcp": r"^[*12CEUAPRSF]{8} Seq:",
}
_SECOND_LINE = rf"^(?:\[(?:Classification|Priority|AppID)|{SNORT_STAMP}(?:$| [^ ]+ -> ))"
_IS_KIND = [pl.col("text").str.contains(pattern).alias(kind) for kind, pattern in _KINDS.items()]
_IP_FIELDS = (
    r"^(?:(?P<flow>[^ ]+ -> [^ ]+) )?(?P<protocol>[^ ]+) TTL:(?P<ttl>[0-9]+) TOS:0x(?P<tos>[0-9A-F]{1,2})"
    r" ID:(?P<ip_id>[0-9]+) IpLen:[0-9]+ DgmLen:(?P<length>[0-9]+)"
)


def find_records(lines: Lines, ending: Ending) -> tuple[NDArray[np.int64], int]:
    """The title line that each line belongs to (or -1), and how many lines can be read now."""
    text = lines.text
    count = len(text)
    is_title = text.str.starts_with(TITLE_START).to_numpy() & (lines.ends - lines.starts <= _LONGEST_RECORD)
    if not is_title.any():
        return np.full(count, -1), count
    # Snort 3 ends a record that has no packet after its time, without a blank line.
    is_bare_time = text.str.contains(f"^{SNORT_STAMP}$").to_numpy()
    is_break = ((text == "") | text.str.contains("[**]", literal=True)).to_numpy()
    # A stray title must not swallow the lines of another format.
    is_astray = np.append(False, is_title[:-1]) & ~text.str.contains(_SECOND_LINE).to_numpy()
    is_break = is_break | is_astray | np.append(False, is_bare_time[:-1])
    last_break = np.maximum.accumulate(np.where(is_break, np.arange(count), 0))
    fits = lines.ends - lines.starts[last_break] <= _LONGEST_RECORD
    titles = np.where(is_title[last_break] & fits, last_break, -1)

    last = int(titles[-1])
    waiting = last >= 0 and not is_bare_time[-1] and lines.consumed - lines.starts[last] <= _LONGEST_RECORD
    if waiting and ending is Ending.LAST:
        waiting = not text[last:].str.contains(" DgmLen:[0-9]").any()
    return titles, last if waiting and ending is not Ending.CLOSED else count


def read(lines: pl.DataFrame, _: ParseContext) -> pl.DataFrame:
    """Return the draft of whole records, each of whose lines has its title's number as `record`."""
    records, title_rows, record_of_line = np.unique(lines["record"], return_index=True, return_inverse=True)
    parts = {"title": lines["text"][title_rows]}
    for matches in lines.select(_IS_KIND):
        kind, rows = matches.name, np.flatnonzero(matches.to_numpy())
        rows = rows[np.diff(record_of_line[rows], prepend=-1) > 0]
        parts[kind] = spread(lines["text"][rows], record_of_line[rows], len(records))
    fields = beside(**parts).select(_FIELDS).unnest("time", "ip", "icmp")

    titles = per_distinct(fields["title"], read_title, TITLE_SCHEMA)
    details = beside(fields, titles["extra"]).select(_DETAILS)
    return beside(
        titles,
        read_stamps(fields["stamp"], titles["snort3"]),
        read_flows(details["flow"], fields["protocol"]),
        details,
        record=pl.Series(records),
    )


_FIELDS = (
    pl.concat_str("title", "rank", "application", separator=" ", ignore_nulls=True),
    pl.col("time").str.splitn(" ", 2).struct.rename_fields(["stamp", "after_time"]),
    pl.col("ip").str.extract_groups(_IP_FIELDS),
    pl.col("icmp").str.extract_groups(r"^Type:(?P<icmp_type>[0-9]+) +Code:(?P<icmp_code>[0-9]+)"),
    pl.col("tcp").str.head(8).alias("tcp_flags"),
)
_AFTER_TIME = pl.col("after_time")
_DETAILS = (
    # With -e the time is followed by MAC addresses, and the IP addresses start the next line.
    pl.coalesce("flow", pl.when(~_AFTER_TIME.str.contains(" type:", literal=True)).then(_AFTER_TIME)),
    pl.col("length", "icmp_type", "icmp_code").cast(pl.Int64, strict=False),
    joined(
        "extra",
        members_of_columns(
            pl.col("ttl", "ip_id").cast(pl.Int64, strict=False),
            pl.col("tos").str.to_integer(base=16),
            "tcp_flags",
        ),
    ),
)
