"""The named fields of Snort's CSV and JSON outputs. Snort 3's names are used for both versions."""

import polars as pl

from alertsieve.formats.draft import NOT_A_NUMBER, draft_schema, number
from alertsieve.formats.snort.flows import split_ends
from alertsieve.formats.snort.maps import Maps
from alertsieve.formats.timestamps.dating import LATEST_TIME
from alertsieve.formats.timestamps.stamps import read_stamps
from alertsieve.formats.values.columns import any_value, beside, joined, per_distinct
from alertsieve.formats.values.packets import with_requests
from alertsieve.times import SECOND

# These have columns, or say how to fill one. `dgmlen` is Snort 2's alone.
CORE_FIELDS = (
    "timestamp", "seconds", "rule", "gid", "sid", "rev", "msg", "class", "priority", "proto", "src_ap",
    "src_addr", "src_port", "dst_ap", "dst_addr", "dst_port", "icmp_type", "icmp_code", "b64_data", "action",
    "pkt_gen", "pkt_len", "dgmlen",
)  # fmt: skip

_NO_FIELDS = pl.Schema(dict.fromkeys(CORE_FIELDS, pl.String())).to_frame()
_IDS = draft_schema("gid", "sid", "rev")


def draft_of(fields: pl.DataFrame, maps: Maps, snort3: pl.Series | bool) -> pl.DataFrame:
    """Return the draft of `record`, the `extra` members and any of CORE_FIELDS as text, null where empty."""
    fields = pl.concat([_NO_FIELDS, fields], how="diagonal")
    ends = split_ends(beside(src=fields["src_ap"], dst=fields["dst_ap"]))
    ids = per_distinct(fields["rule"], _read_ids, _IDS)
    draft = beside(fields, **{f"joint_{part.name}": part for part in (*ends, *ids)}).select(_COLUMNS)
    draft = beside(draft, read_stamps(fields["timestamp"], snort3)).with_columns(_DERIVED)
    known = maps.signature_facts(draft["signature_key"])
    if any(map(any_value, known)):
        draft = draft.with_columns(pl.col(column.name).fill_null(column) for column in known)
    return with_requests(draft)


def _read_ids(rule: str) -> tuple[int, ...]:
    ids = rule.split(":")
    if len(ids) == 3 and all(part.isdecimal() and len(part) <= 10 for part in ids):
        return tuple(map(int, ids))
    return NOT_A_NUMBER, NOT_A_NUMBER, NOT_A_NUMBER


def _word_member(name: str, usual: str) -> pl.Expr:
    word = pl.col(name)
    return f'"{name}":"' + pl.when((word != usual) & word.str.contains(r"^[A-Za-z_ -]+$")).then(word) + '"'


_IS_RAW = pl.col("pkt_gen") == "raw"
_PACKET_LENGTH = pl.col("pkt_len").cast(pl.Int64, strict=False)
_BUFFER_MEMBER = '"pkt_len":' + pl.when(~_IS_RAW.fill_null(False)).then(_PACKET_LENGTH).cast(pl.String)
_COLUMNS = (
    pl.col("record"),
    # `rule`, `src_ap` and `dst_ap` each join fields that may also come on their own.
    *(
        number(pl.col(name)).fill_null(pl.col(f"joint_{name}")).alias(name)
        for name in (*_IDS, "src_port", "dst_port")
    ),
    *(pl.coalesce(f"{side}_addr", f"joint_{side}_ip").alias(f"{side}_ip") for side in ("src", "dst")),
    pl.col("seconds", "priority", "icmp_type", "icmp_code", "dgmlen").cast(pl.Int64, strict=False),
    pl.col("msg").alias("signature"),
    pl.col("class").alias("classification"),
    pl.col("proto").alias("protocol"),
    pl.col("b64_data").str.decode("base64", strict=False).alias("payload"),
    # For a reassembled stream `pkt_len` is the size of a buffer.
    pl.when(_IS_RAW).then(_PACKET_LENGTH).alias("length"),
    joined("extra", _word_member("action", "allow"), _word_member("pkt_gen", "raw"), _BUFFER_MEMBER),
)
_IS_IPV6 = pl.col("src_ip").str.contains(":", literal=True).fill_null(False)
_SECONDS = pl.col("seconds").clip(-1, LATEST_TIME // SECOND + 1)
_DERIVED = (
    pl.col("gid").fill_null(1),
    pl.concat_str(pl.col("gid").fill_null(1), "sid", separator=":").alias("signature_key"),
    (_SECONDS * SECOND + pl.col("time_of_day").fill_null(0) % SECOND).alias("time"),
    # Snort 2 leaves the 40-byte IPv6 header out of `dgmlen`, and gives ICMPv6 no name.
    pl.when(pl.col("src_ip").ne_missing("")).then(
        pl.col("length").fill_null(pl.col("dgmlen") + _IS_IPV6 * 40)
    ),
    pl.col("protocol").fill_null(pl.when(pl.col("icmp_type").is_not_null()).then(pl.lit("ICMP"))),
)
