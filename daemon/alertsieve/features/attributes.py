"""The eight attributes of an alert that ANFIS classifies by, as numbers."""

import zlib

import numpy as np
import polars as pl

from alertsieve.learn.arrays import Array

ATTRIBUTE_NAMES = ("sid", "rev", "src_ip", "dst_ip", "src_port", "dst_port", "length", "protocol")

# The paper's values. Any other protocol, or none, is 0.
PROTOCOL_VALUES = {"ICMP": 4, "IPV6-ICMP": 4, "TCP": 10, "UDP": 17}
# Keeps hashed keys in the range of real signature ids, so that neither kind flattens the other under IUR.
SIGNATURE_HASHES = 2**22
# IPv6 addresses are hashed into a range of their own, above every IPv4 address.
IPV6_START = 2**32


def _address(column: str) -> pl.Expr:
    octets = pl.col(column).str.split_exact(".", 3)
    return pl.sum_horizontal(
        (octets.struct[place].cast(pl.Int64, strict=False) * 256 ** (3 - place) for place in range(4)),
        ignore_nulls=False,
    ).alias(column)


_PROTOCOL = pl.coalesce(
    *(pl.when(pl.col("protocol") == name).then(value) for name, value in PROTOCOL_VALUES.items()), 0
).alias("protocol")
_NUMBERS = ("sid", "rev", _address("src_ip"), _address("dst_ip"), "src_port", "dst_port", "length", _PROTOCOL)


def stable_hashes(texts: pl.Series) -> Array:
    """A 32-bit hash of each text. Polars' own may change between versions, which would spoil a model."""
    distinct = texts.unique()
    hashes = pl.Series([zlib.crc32(text.encode()) for text in distinct], dtype=pl.Int64)
    return texts.replace_strict(distinct, hashes).cast(pl.Int64).to_numpy()


def attributes(alerts: pl.DataFrame) -> Array:
    """One float64 row an alert, in the order of ATTRIBUTE_NAMES, with NaN where a value is missing."""
    values = alerts.lazy().select(_NUMBERS).cast(pl.Float64).collect().to_numpy(writable=True)
    for name, text, start, size in (
        ("sid", "signature_key", 0, SIGNATURE_HASHES),
        ("src_ip", "src_ip", IPV6_START, 2**32),
        ("dst_ip", "dst_ip", IPV6_START, 2**32),
    ):
        column = values[:, ATTRIBUTE_NAMES.index(name)]
        unread = np.isnan(column) & alerts[text].is_not_null().to_numpy()
        if unread.any():
            column[unread] = start + stable_hashes(alerts[text].filter(unread)) % size
    return values
