"""Suricata's EVE: one JSON object a line, of which only some are alerts."""

import base64
from typing import Any

import msgspec
import polars as pl

from alertsieve import jsonb
from alertsieve.formats.base import ParseContext
from alertsieve.formats.draft import NOT_A_NUMBER, draft_schema, number
from alertsieve.formats.timestamps.stamps import read_stamps
from alertsieve.formats.values.columns import (
    any_value,
    beside,
    cached,
    joined,
    members,
    per_distinct,
    respell,
)
from alertsieve.formats.values.json_objects import decoded, open_objects, plain, storable
from alertsieve.formats.values.packets import Packets, request_text, with_requests

CLAIMS = r'^(?:@cee: ?)?\{.*"event_type" ?:'

_ALERT_EVENT = r'"event_type" ?: ?"alert"'
_PLAIN_KEYS = ("timestamp", "src_ip", "dest_ip", "proto", "src_port", "dest_port", "icmp_type", "icmp_code")
_CONTENT_KEYS = ("payload", "payload_printable", "packet", "packet_info")
_KEYS = ("event_type", "alert", "http", *_PLAIN_KEYS, *_CONTENT_KEYS)
_SIGNATURE = draft_schema(
    "signature_key", "gid", "sid", "rev", "priority", "signature", "classification", "extra"
)


class _Http(msgspec.Struct):
    url: str | None = None
    http_request_body: str = ""
    http_request_body_printable: str = ""


def read(lines: pl.DataFrame, _: ParseContext) -> pl.DataFrame:
    lines = lines.filter(_WORTH_DECODING)
    taken = open_objects(lines["text"].str.strip_prefix("@cee:"), _KEYS)
    fields = taken.select(_PLAIN)
    draft = beside(
        per_distinct(taken["alert"], _read_signature, _SIGNATURE),
        respell(taken["http"], _read_request).alias("request"),
        read_stamps(fields["timestamp"]),
        fields.select(_COLUMNS),
        lines["record"],
        taken["cause"],
        storable(taken["http"]),
        rest=taken["extra"],
    ).with_columns(_EXTRA)
    if any(any_value(taken[key]) for key in _CONTENT_KEYS):
        draft = _with_content(draft, taken)
    return draft.filter(taken["cause"].is_not_null() | taken["event_type"].eq_missing('"alert"'))


# Most of a busy log is other events. One that is cut short is reported, since it may hide an alert.
_WORTH_DECODING = pl.col("text").str.contains(_ALERT_EVENT) | ~pl.col("text").str.ends_with("}")
_PLAIN = plain(pl.col(_PLAIN_KEYS))
_EXTRA = joined("extra", '"http":' + pl.col("http"), "rest")
_COLUMNS = (
    pl.col("src_ip"),
    pl.col("dest_ip").alias("dst_ip"),
    pl.col("proto").alias("protocol"),
    number(pl.col("src_port")).alias("src_port"),
    number(pl.col("dest_port")).alias("dst_port"),
    pl.col("icmp_type", "icmp_code").cast(pl.Int64, strict=False),
)


def _with_content(draft: pl.DataFrame, taken: pl.DataFrame) -> pl.DataFrame:
    payloads, packets = taken.select(plain(pl.col("payload", "packet")).str.decode("base64", strict=False))
    printable = pl.when(pl.lit(payloads).is_null()).then("payload_printable")
    texts = decoded(taken.select(printable).to_series())
    payloads = payloads.fill_null(texts.cast(pl.Binary))
    link_types = taken["packet_info"].str.extract(r'"linktype": ?([0-9]{1,5})').cast(pl.Int64).fill_null(1)
    lengths = Packets.of_column(packets, link_types).datagram_lengths()
    return with_requests(
        draft.with_columns(payload=payloads, packet=packets, link_type=link_types, length=lengths)
    )


@cached
def _read_signature(text: str) -> tuple[Any, ...]:
    try:
        alert = msgspec.json.decode(jsonb.cleaned(text), type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        alert = {}
    gid = _whole(alert.pop("gid", 1))
    sid, rev, priority = (_whole(alert.pop(key, None)) for key in ("signature_id", "rev", "severity"))
    signature_key = None if gid is None or sid is None else f"{gid}:{sid}"
    signature, category = (_text(alert.pop(key, None)) for key in ("signature", "category"))
    action = alert.pop("action", None)
    extra = members({"action": None if action == "allowed" else action, "alert": alert or None})
    return signature_key, gid, sid, rev, priority, signature, category, extra


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None


def _whole(value: object) -> int | None:
    if value is None:
        return None
    return int(text) if (text := str(value)).isdecimal() and len(text) <= 10 else NOT_A_NUMBER


def _read_request(text: str) -> str | None:
    try:
        http = msgspec.json.decode(text, type=_Http)
        body = base64.b64decode(http.http_request_body).decode(errors="replace")
    except (ValueError, msgspec.DecodeError, RecursionError):
        return None
    return http.url and request_text(http.url, body or http.http_request_body_printable)
