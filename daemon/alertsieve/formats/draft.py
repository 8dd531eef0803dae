"""The last step for every format: a draft becomes a batch that both databases can store."""

import polars as pl

from alertsieve.alerts import ALERT_SCHEMA
from alertsieve.formats.timestamps.dating import LATEST_TIME
from alertsieve.formats.values.addresses import (
    ICMP,
    WITH_PORTS,
    WITHOUT_PORTS,
    canonical_addresses,
    protocol_name,
)
from alertsieve.formats.values.columns import any_value, beside, joined, respell

# What a format may say of a record. It leaves out the columns that it has nothing for.
DRAFT_SCHEMA = pl.Schema(
    {
        **{name: pl.Int64() if kind.is_integer() else kind for name, kind in ALERT_SCHEMA.items()},
        # The record's place in the chunk, and why it cannot be read.
        "record": pl.Int64(),
        "cause": pl.String(),
        # From `read_stamps`, for a record that has no `time`.
        "date": pl.Int64(),
        "time_of_day": pl.Int64(),
        "zone": pl.String(),
        "icmp_type": pl.Int64(),
        "icmp_code": pl.Int64(),
        "payload": pl.Binary(),
        "packet": pl.Binary(),
        "link_type": pl.Int64(),
    }
)
# Stands for a port or id that is there but is not a number.
NOT_A_NUMBER = -1

_NULL_DRAFT = DRAFT_SCHEMA.to_frame()
_NO_TEXT = ("", "(null)", "none", "no msg in rule")
# What Snort's -O prints.
_OBFUSCATED = r"^[0-9.:]*x[x0-9.:]*$"
# Groups are indexed by these, and PostgreSQL limits the size of an index entry.
LONGEST_KEY = 160
_LARGEST_ID = 2**32 - 1
_LARGEST_INTEGER = 2**31 - 1
MOST_REPEATS = _LARGEST_INTEGER


def draft_schema(*names: str) -> pl.Schema:
    """Return the part of DRAFT_SCHEMA that has these columns, in this order."""
    return pl.Schema({name: DRAFT_SCHEMA[name] for name in names})


def number(text: pl.Expr) -> pl.Expr:
    """Text to a whole number: null if absent, NOT_A_NUMBER if it is something else."""
    return pl.when(text != "").then(text.cast(pl.Int64, strict=False).fill_null(NOT_A_NUMBER))


def combined(drafts: list[pl.DataFrame]) -> pl.DataFrame:
    """Drafts as one, with every column, in the order of their records."""
    known = [pl.DataFrame([column for column in part if column.name in DRAFT_SCHEMA]) for part in drafts]
    draft = pl.concat([_NULL_DRAFT, *known], how="diagonal")
    return draft if draft["record"].is_sorted() else draft.sort("record")


def checked(draft: pl.DataFrame) -> pl.DataFrame:
    """Respell addresses and protocols, and give a cause to each record with an impossible value."""
    source, destination = canonical_addresses(draft["src_ip"]), canonical_addresses(draft["dst_ip"])
    cause = _CAUSE
    for column, canonical in (("src_ip", source), ("dst_ip", destination)):
        if canonical.null_count() > draft[column].null_count():
            written = pl.col(column)
            wrong = pl.lit(canonical).is_null() & (written != "") & ~written.str.contains(_OBFUSCATED)
            message = pl.format("'{}' is not an IP address", written.str.head(60))
            cause = cause.fill_null(pl.when(wrong).then(message))
    return beside(draft, draft.select(cause), respell(draft["protocol"], protocol_name), source, destination)


def _outside(largest: int, *columns: str) -> pl.Expr:
    return (pl.min_horizontal(columns) < 0) | (pl.max_horizontal(columns) > largest)


_CAUSE = pl.col("cause").fill_null(
    pl.when(pl.col("time").is_null() & pl.col("date").is_null())
    .then(pl.lit("the time is missing or cannot be read"))
    .when(pl.col("signature_key").is_null())
    .then(pl.lit("the record names no rule"))
    .when(_outside(_LARGEST_ID, "gid", "sid", "rev"))
    .then(pl.lit("the gid, sid or rev is not a number from 0 to 4294967295"))
    .when(_outside(65535, "src_port", "dst_port"))
    .then(pl.lit("a port is not a number from 0 to 65535"))
)
TIME_CAUSE = pl.col("cause").fill_null(
    pl.when(~pl.col("time").is_between(0, LATEST_TIME)).then(
        pl.lit("the date does not exist in that year, or is outside the years 1970 to 9999")
    )
)


def alerts_of(draft: pl.DataFrame) -> pl.DataFrame:
    """The batch for a checked draft whose records all have a time and no cause."""
    if any_value(draft["icmp_type"]) or any_value(draft["icmp_code"]):
        draft = beside(draft, draft.select(_WITH_ICMP))
    draft = beside(draft, draft.select(_FINAL_COLUMNS))
    return pl.DataFrame([draft[name] for name in ALERT_SCHEMA])


def _within(column: str, least: int) -> pl.Expr:
    return pl.when(pl.col(column).is_between(least, _LARGEST_INTEGER)).then(column)


def _is_port(name: str) -> pl.Expr:
    """Whether the number is a port, and not the 0 that sensors write for a protocol that has none."""
    # CEF may name a protocol that runs over TCP, such as HTTPS.
    may_have_ports = ~_PROTOCOL.is_in(WITHOUT_PORTS) & (pl.col(name) > 0)
    return (_PROTOCOL.is_in(WITH_PORTS) | may_have_ports).fill_null(True)


def _icmp_member(name: str) -> pl.Expr:
    return f'"{name}":' + pl.when(_IS_ICMP.fill_null(True) & (pl.col(name) >= 0)).then(name).cast(pl.String)


_PROTOCOL = pl.col("protocol")
_IS_ICMP = _PROTOCOL.is_in(ICMP)
_WITH_ICMP = joined("extra", _icmp_member("icmp_type"), _icmp_member("icmp_code"))
_FINAL_COLUMNS = (
    *(pl.when(~pl.col(name).is_in(_NO_TEXT)).then(name) for name in ("signature", "classification")),
    _within("priority", 1),
    # Snort 3 calls both versions ICMP.
    pl.when((_PROTOCOL == "ICMP") & pl.col("src_ip").str.contains(":", literal=True))
    .then(pl.lit("IPV6-ICMP"))
    .otherwise(_PROTOCOL)
    .alias("protocol"),
    *(pl.when(_is_port(name)).then(name).cast(pl.Int32) for name in ("src_port", "dst_port")),
    _within("length", 1).cast(pl.Int32),
    pl.concat_str(pl.lit("{"), "extra", pl.lit("}")).alias("extra"),
)
