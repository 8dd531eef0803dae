"""The columns of an alert batch, defined once."""

import polars as pl

ALERT_SCHEMA = pl.Schema(
    {
        # Microseconds since the epoch, UTC. Never null.
        "time": pl.Int64(),
        # What groups share: "gid:sid", or "vendor|product|class id" for CEF without those. Never null.
        "signature_key": pl.String(),
        "gid": pl.Int64(),
        "sid": pl.Int64(),
        "rev": pl.Int64(),
        "signature": pl.String(),
        "classification": pl.String(),
        "priority": pl.Int64(),
        "protocol": pl.String(),
        "src_ip": pl.String(),
        "src_port": pl.Int32(),
        "dst_ip": pl.String(),
        "dst_port": pl.Int32(),
        "length": pl.Int32(),
        # A host or user name, set only where it stands in for an absent address.
        "src_name": pl.String(),
        "dst_name": pl.String(),
        # The HTTP request target, then a newline and the body if the record has one.
        "request": pl.String(),
        # A JSON object of whatever else the record held, or null.
        "extra": pl.String(),
        # How many equal alerts the record stands for, where a logger folded them. Null for one.
        "repeats": pl.Int64(),
        # unified2 only: event seconds << 32 | event id, as a signed number. Later records refer to it.
        "event_key": pl.Int64(),
    }
)

ATTACHMENT_SCHEMA = pl.Schema(
    {
        # The alert's row in the same batch. Null if the event came earlier: `event_key` then finds it.
        "row": pl.Int64(),
        "event_key": pl.Int64(),
        # "packet" (with headers), "payload" (without), or the name of a unified2 extra-data kind.
        "kind": pl.String(),
        "link_type": pl.Int32(),
        # The IP datagram length of a packet, which an earlier event may still lack.
        "length": pl.Int32(),
        "data": pl.Binary(),
    }
)

NO_ALERTS = ALERT_SCHEMA.to_frame()
NO_ATTACHMENTS = ATTACHMENT_SCHEMA.to_frame()


# The two ends of a group. An absent end is the empty string, so that absent ends compare equal.
SRC_END = pl.coalesce("src_ip", "src_name", pl.lit("")).alias("src")
DST_END = pl.coalesce("dst_ip", "dst_name", pl.lit("")).alias("dst")
# Those two, whichever of them is the source.
PAIR = pl.concat_str(pl.min_horizontal("src", "dst"), pl.max_horizontal("src", "dst"), separator="\0").alias(
    "pair"
)
