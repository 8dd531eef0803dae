"""The Common Event Format, as vendors write it."""

import re
from typing import Any

import polars as pl

from alertsieve.formats.base import ParseContext
from alertsieve.formats.cef.extension import Extensions
from alertsieve.formats.draft import LONGEST_KEY, MOST_REPEATS, draft_schema
from alertsieve.formats.envelopes.syslog import HOST_MEMBER
from alertsieve.formats.timestamps.stamps import read_stamps
from alertsieve.formats.values.addresses import WITHOUT_PORTS, canonical_addresses, protocol_name
from alertsieve.formats.values.columns import (
    any_value,
    beside,
    cached,
    joined,
    members,
    nulls,
    per_distinct,
    respell,
)
from alertsieve.times import SECOND

HEADER_SCHEMA = draft_schema("signature_key", "gid", "sid", "rev", "signature", "priority", "extra")

_FIELD = r"(?:[^|\\]|\\.)*"
# barnyard2 leaves out the pipe after its version, and escapes nothing in the name.
_BARNYARD2_PATTERN = (
    r"0\|snort\|barnyard2\|([0-9]\.[0-9]{1,2})([0-9]{1,10}:[0-9]{1,10}:[0-9]{1,10})\|(.*)\|(-?[0-9]{1,10})\|"
)
HEADER = rf"^(?:{_BARNYARD2_PATTERN}|(?:{_FIELD}\|){{6}}{_FIELD}(?:\||$))"

_BARNYARD2 = re.compile(_BARNYARD2_PATTERN)
_FIELDS = re.compile(rf"({_FIELD}+)\|")
_ESCAPE = re.compile(r"\\([|\\])")
_SNORT_IDS = re.compile(r"([0-9]{1,10}):([0-9]{1,10})(?::([0-9]{1,10}))?")
_PRIORITY_OF_SEVERITY = {
    **dict.fromkeys(("9", "10", "very-high", "very high", "critical"), 1),
    **dict.fromkeys(("7", "8", "high", "major"), 2),
    **dict.fromkeys(("4", "5", "6", "medium", "minor", "warning"), 3),
    **dict.fromkeys(("0", "1", "2", "3", "low", "info", "informational"), 4),
}

# A syslog daemon may have taken "CEF:" for the program's name.
_BEFORE_VERSION = r'^(?:[^"]*?(?:CEF: ?)+)?'
CLAIMS = r'^[^"]*CEF: ?[0-9]|^[01]\|(?:[^|]*\|){5}'

# For each column, the keys that can fill it, best first.
_ADDRESS_KEYS = {"src": ("src", "sourceAddress", "c6a2"), "dst": ("dst", "destinationAddress", "c6a3")}
_PORT_KEYS = {"src": ("spt", "sourcePort"), "dst": ("dpt", "destinationPort")}
_NAME_KEYS = {
    "src": ("src", "sourceAddress", "shost", "sourceHostName", "suser", "sourceUserName"),
    "dst": ("dst", "destinationAddress", "dhost", "destinationHostName", "duser", "destinationUserName"),
}
_RECEIPT_KEYS = ("rt", "deviceReceiptTime")
_OTHER_TIME_KEYS = ("start", "startTime", "end", "endTime")
# Smaller epoch times than this are seconds, although the standard asks for milliseconds.
_LEAST_MILLISECONDS = 10**11
_TIME_COLUMNS = ("time", "date", "time_of_day", "zone")

_TEXT, _BODY, _HEADER = pl.col("text"), pl.col("body"), pl.col("header")
_PARTS = (
    _HEADER,
    _BODY.str.strip_prefix(_HEADER).alias("extension"),
    (pl.col("prefix").fill_null("") + _TEXT.str.strip_suffix(_BODY)).str.replace("(?:CEF: ?)+$", ""),
)
_FINISH = (
    joined("extra", HOST_MEMBER, "rest"),
    pl.when(pl.col("signature_key").is_null())
    .then(pl.lit("a CEF header has seven fields, separated by |"))
    .alias("cause"),
    pl.col("src_port", "dst_port").cast(pl.Int64),
    *(
        pl.when(pl.col(f"{side}_ip").is_null()).then(pl.col(f"{side}_name").str.head(LONGEST_KEY))
        for side in ("src", "dst")
    ),
)


@cached
def read_header(text: str) -> tuple[Any, ...]:
    if barnyard2 := _BARNYARD2.fullmatch(text):
        vendor, product = "snort", "barnyard2"
        version, class_id, name, severity = barnyard2.groups()
        priority: int | None = 11 - int(severity)
    else:
        fields = [_ESCAPE.sub(r"\1", field) for field in _FIELDS.findall(text + "|")]
        vendor, product, version, class_id, name, severity = fields[1:7]
        priority = _PRIORITY_OF_SEVERITY.get(severity.strip().lower())
    extra = members(
        {"vendor": vendor, "product": product, "version": version, "class_id": class_id, "severity": severity}
    )
    if ids := _SNORT_IDS.fullmatch(class_id):
        gid, sid, rev = (None if part is None else int(part) for part in ids.groups())
        return f"{gid}:{sid}", gid, sid, rev, name, priority, extra
    return f"{vendor}|{product}|{class_id}"[:LONGEST_KEY], None, None, None, name, priority, extra


def read(lines: pl.DataFrame, context: ParseContext) -> pl.DataFrame:
    bodies = lines["text"].str.replace(_BEFORE_VERSION, "")
    parts = beside(lines, body=bodies, header=bodies.str.extract(HEADER, 0)).select(_PARTS)
    extensions = Extensions(parts["extension"])
    columns = {
        "classification": extensions.take(("cat", "deviceEventCategory"), lambda values: values),
        "request": extensions.first(("request", "requestUrl")).str.replace_all("\n", "%0A", literal=True),
        # "tcp/https" says more than the column can hold, so it stays in `extra` too.
        "protocol": extensions.first(("proto", "transportProtocol")),
        "repeats": _repeats(extensions.first(("cnt", "baseEventCount"))),
    }
    extensions.take(("proto", "transportProtocol"), lambda values: values.str.extract("^[^/]*$", 0))
    portless = respell(columns["protocol"], protocol_name).is_in(WITHOUT_PORTS).fill_null(False)
    for side in ("src", "dst"):
        columns[f"{side}_ip"] = extensions.take(_ADDRESS_KEYS[side], canonical_addresses)
        columns[f"{side}_port"] = extensions.take(_PORT_KEYS[side], lambda texts: _ports(texts, portless))
        columns[f"{side}_name"] = extensions.first(
            _NAME_KEYS[side] if columns[f"{side}_ip"].has_nulls() else ()
        )
    times = _times(extensions, parts["prefix"], context.modified)
    headers = per_distinct(parts["header"], read_header, HEADER_SCHEMA)
    return beside(headers, lines["record"], times, **columns, rest=extensions.rest()).with_columns(_FINISH)


def _repeats(texts: pl.Series) -> pl.Series:
    counts = texts.cast(pl.Int64, strict=False)
    return counts.clip(1, MOST_REPEATS).replace(1, None) if any_value(counts) else counts


def _ports(texts: pl.Series, portless: pl.Series) -> pl.Series:
    return nulls(len(texts)).zip_with(portless, texts).cast(pl.UInt16, strict=False)


def _times(extensions: Extensions, prefixes: pl.Series, modified: float) -> pl.DataFrame:
    """The receipt time, else the start or end, else the prefix's time, else the moment of reading."""
    logged = _read_times(prefixes)
    zones = extensions.first(("dtz", "deviceTimeZone"))
    best = logged
    for key in reversed(extensions.present((*_RECEIPT_KEYS, *_OTHER_TIME_KEYS))):
        times = _read_times(extensions.column(key))
        times = beside(times, times["zone"].zip_with(times["zone"].is_not_null(), zones))
        found = _has_time(times)
        if key in _RECEIPT_KEYS:
            extensions.drop(key, found)
        best = beside(*(times[name].zip_with(found, best[name]) for name in _TIME_COLUMNS))
    if not (found := _has_time(best)).all():
        best = beside(best, best["time"].set(~found, int(modified * SECOND)))
    return beside(best, logged["host"])


def _has_time(times: pl.DataFrame) -> pl.Series:
    return times["time"].is_not_null() | times["date"].is_not_null()


def _read_times(texts: pl.Series) -> pl.DataFrame:
    digits = texts.to_frame("text").select(_EPOCH)
    return beside(read_stamps(texts), digits.select(_EPOCH_TIME))


_EPOCH = _TEXT.str.extract("^[0-9]{9,14}(?: |$)", 0).str.strip_suffix(" ").cast(pl.Int64)
_EPOCH_TIME = (_TEXT * pl.when(_TEXT < _LEAST_MILLISECONDS).then(SECOND).otherwise(1000)).alias("time")
