"""The part of a fast, full or syslog alert that names the signature, and is the same in all its alerts."""

import re
from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from alertsieve.formats.draft import draft_schema
from alertsieve.formats.snort.flows import cut_flows, read_flows
from alertsieve.formats.values.columns import beside, members, per_distinct

IDS = r"\[(?P<gid>[0-9]{1,10}):(?P<sid>[0-9]{1,10}):(?P<rev>[0-9]{1,10})\]"
CLASS_AND_PRIORITY = (
    r"(?: +\[Classification(?: ID: [0-9]+|: (?P<classification>[^\]]{0,200}))\])?"
    r"(?: +\[Priority(?: ID)?: (?P<priority>[0-9]{1,10})\]:?)?"
    r"(?: +\[AppID: (?P<application>[^\]]{0,200})\])?"
)
PROTOCOL = r" +\{(?P<protocol>[\w:./-]{1,32})\}"
# Suricata's stand-in for the addresses of a packet that has no IP layer.
RAW_PACKET = r"(?: \[\*\*\])? \[Raw pkt: [0-9A-Fa-f ]*\](?: \[pcap file packet: [0-9]+\])?"

# A writer that died in mid-line leaves the next alert inside the message of this one.
_ANOTHER_ALERT = re.compile(r"(?:\.[0-9]{6} +(?:\[\w+\] )?\[\*\*\]|\]:) \[[0-9]+:[0-9]+:[0-9]+\] ")


class Title(NamedTuple):
    signature_key: str | None = None
    gid: int | None = None
    sid: int | None = None
    rev: int | None = None
    signature: str | None = None
    classification: str | None = None
    priority: int | None = None
    protocol: str | None = None
    extra: str | None = None
    cause: str | None = None
    snort3: bool = False


TITLE_SCHEMA = pl.Schema({**draft_schema(*Title._fields[:-1]), "snort3": pl.Boolean()})


def read_titles_and_flows(texts: pl.Series, read_title: Callable[[str], Title]) -> pl.DataFrame:
    """A draft, without times, of lines that hold a title and then a flow."""
    title_texts, flows = cut_flows(texts)
    titles = per_distinct(title_texts, read_title, TITLE_SCHEMA)
    if flows.has_nulls():
        cut_short = pl.when(titles["protocol"].is_not_null() & flows.is_null())
        titles = titles.with_columns(
            pl.col("cause").fill_null(cut_short.then(pl.lit("the addresses are missing")))
        )
    return beside(titles, read_flows(flows, titles["protocol"]))


def title_of(found: re.Match[str] | None, layout: str) -> Title:
    """Return the title that a format's pattern found. `layout` tells a person what was expected."""
    if found is None:
        return Title(cause=f"expected {layout}")
    parts = found.groupdict()
    message = parts["message"] or ""
    if _ANOTHER_ALERT.search(message):
        return Title(cause="an unfinished alert runs into the next one")
    # Snort 3 quotes the message. The others put a second space after a fast alert's time.
    snort3 = len(message) > 1 and message[0] == message[-1] == '"' and not parts.get("second_space")
    gid, sid = int(parts["gid"]), int(parts["sid"])
    return Title(
        signature_key=f"{gid}:{sid}",
        gid=gid,
        sid=sid,
        rev=int(parts["rev"]),
        signature=message[1:-1] if snort3 else message,
        classification=parts["classification"],
        priority=int(parts["priority"] or 0),
        protocol=parts["protocol"],
        extra=members({key: parts.get(key) for key in ("action", "iface", "application")}),
        snort3=snort3,
    )
