"""`SRC -> DST`, as the fast, full and syslog formats write it."""

import polars as pl

from alertsieve.formats.draft import number
from alertsieve.formats.values.columns import beside

_FLOW = r"\} [^ }]* ->(?: [^ }]*)?$"
_EIGHT_GROUPS = r"^(?:[^:]+:){7}[^:]+$"
_COMPRESSED = r"::(?:.*[^:])?$"


def cut_flows(texts: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Lines that end in `{PROTO} SRC -> DST`, as the part up to the brace and the flow after it."""
    # Nothing in a message is escaped, so only the end of the line can be trusted.
    flows = texts.to_frame("text").select(_FIND_FLOW).to_series()
    return beside(text=texts, flow=flows).select(_BEFORE_FLOW).to_series(), flows


def split_ends(ends: pl.DataFrame) -> pl.DataFrame:
    """The `src` and `dst` columns, each `ADDRESS:PORT`, split at their last colon."""
    return ends.with_columns(_PORT_TEXTS).select(_SPLIT)


def read_flows(flows: pl.Series, protocols: pl.Series) -> pl.DataFrame:
    """Addresses and ports. Suricata writes an ICMP type and code as ports, so they are offered as both."""
    source, destination = flows.str.splitn(" ->", 2).struct.unnest()
    ends = beside(src=source, dst=destination).select(_TRIMMED)
    split = split_ends(ends)
    if split.select(_ANY_IPV6).item():
        split = beside(split, ends, protocol=protocols).select(_UNSPLIT_IPV6)
    return beside(split, protocol=protocols, icmp_type=split["src_port"], icmp_code=split["dst_port"])


def _has_port(side: str) -> pl.Expr:
    """Whether an end has a port. IPv6 has no brackets, so its last group can look like one."""
    address = pl.col(f"{side}_ip")
    # Snort adds ports only for TCP and UDP, and not to their fragments. Suricata writes all eight groups.
    shorter = address.str.contains(_COMPRESSED) & pl.col("protocol").is_in(["TCP", "UDP"]).fill_null(False)
    is_ipv4 = ~address.str.contains(":", literal=True)
    return is_ipv4 | address.str.contains(_EIGHT_GROUPS) | shorter & (pl.col(f"{side}_port") >= 0)


_SIDES = ("src", "dst")
_FIND_FLOW = pl.col("text").str.extract(_FLOW, 0).str.strip_prefix("}")
_BEFORE_FLOW = pl.col("text").str.strip_suffix(pl.col("flow").fill_null(""))
_TRIMMED = [pl.col(side).str.strip_prefix(" ") for side in _SIDES]
_PORT_TEXTS = [pl.col(side).str.extract(":[^:]*$", 0).fill_null("").alias(f"{side}_port") for side in _SIDES]
_SPLIT = [
    *(pl.col(side).str.strip_suffix(pl.col(f"{side}_port")).alias(f"{side}_ip") for side in _SIDES),
    *(number(pl.col(f"{side}_port").str.strip_prefix(":")).alias(f"{side}_port") for side in _SIDES),
]
_ANY_IPV6 = pl.any_horizontal(pl.col("src_ip", "dst_ip").str.contains(":", literal=True)).any()
_WITH_PORTS = pl.when((_has_port("src") & _has_port("dst")).fill_null(True))
_UNSPLIT_IPV6 = [
    *(_WITH_PORTS.then(f"{side}_ip").otherwise(side) for side in _SIDES),
    *(_WITH_PORTS.then(f"{side}_port") for side in _SIDES),
]
