"""Inside and outside: which networks are the site's own, and which way an alert crosses between them."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from ipaddress import ip_network

import numpy as np
import polars as pl
from sqlalchemy import Connection

from alertsieve_db.queries.desk import summaries
from alertsieve_db.queries.filters import address_key
from alertsieve_db.queries.ingest import streams

PRIVATE = (
    *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "169.254.0.0/16", "127.0.0.0/8"),
    *("fc00::/7", "fe80::/10", "::1/128"),
)
NEWEST_GROUPS = 20_000
# A scanner meets many hosts of one site, but only a site's own hosts meet peers from all over.
FEWEST_REGIONS = 10
# With fewer hosts than this, the neighbours may be a hosting company's other customers.
FEWEST_FOR_NETWORK = 3


class Side(IntEnum):
    """Models store these numbers. An end without an address has no side."""

    NONE = 0
    INSIDE = 1
    OUTSIDE = 2


def address_keys(addresses: pl.Series) -> pl.Series:
    """`address_key` of a column that has no nulls."""
    return pl.Series(list(map(address_key, addresses.to_list())), dtype=pl.String)


def networks_of(addresses: pl.Series) -> pl.Series:
    """The /24 of each address, or in IPv6 its /64."""
    networks = addresses.str.strip_chars_end("0123456789") + "0/24"
    if (at := addresses.str.contains(":", literal=True).arg_true()).is_empty():
        return networks
    long = addresses.gather(at)
    return networks.scatter(
        at, long.replace({each: str(ip_network((each, 64), strict=False)) for each in long.unique()})
    )


class Networks:
    """Tells the addresses that are in some networks from those that are not."""

    def __init__(self, networks: Iterable[str]) -> None:
        parsed = [ip_network(network) for network in networks]
        self._starts, self._ends = (
            address_keys(pl.Series([str(network[end]) for network in parsed])).sort() for end in (0, -1)
        )

    def sides(self, addresses: pl.Series) -> pl.Series:
        distinct = addresses.drop_nulls().unique()
        keys = address_keys(distinct)
        # Networks may overlap: an address is in one if more have begun by it than have ended before it.
        inside = self._starts.search_sorted(keys, "right") > self._ends.search_sorted(keys, "left")
        sides = pl.Series(np.where(inside.to_numpy(), Side.INSIDE, Side.OUTSIDE))
        return addresses.replace_strict(distinct, sides, default=int(Side.NONE), return_dtype=pl.Int64)

    def of_ends(self, alerts: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
        """The sides of the sources, and of the destinations."""
        both = self.sides(pl.concat([alerts["src_ip"], alerts["dst_ip"]]))
        return both[: alerts.height], both[alerts.height :]

    def directions(self, alerts: pl.DataFrame) -> pl.Series:
        """One bit for each alert, which stands for the sides of its source and its destination."""
        src, dst = (side.to_numpy() for side in self.of_ends(alerts))
        return pl.Series("direction", 1 << (src * len(Side) + dst))


@dataclass(frozen=True)
class Home:
    networks: tuple[str, ...]
    configured: bool
    # The public ones among them that the alerts gave away.
    inferred: tuple[str, ...] = ()

    def describe(self) -> str:
        if self.configured:
            return f"{', '.join(self.networks)} (home_networks)"
        return "the private ranges" + (
            f", and by the alerts {', '.join(self.inferred)}" if self.inferred else ""
        )


def find_home(connection: Connection, configured: tuple[str, ...] | None = None) -> Home:
    """The networks that are `configured` here, or else for any of the sensors, or else those worked out."""
    of_sensors = {
        network for setting in streams.home_settings(connection).values() for network in setting.split(",")
    }
    if configured := configured or tuple(sorted(of_sensors)):
        return Home(configured, configured=True)
    inferred = infer(summaries.newest_pairs(connection, NEWEST_GROUPS))
    return Home(PRIVATE + inferred, configured=False, inferred=inferred)


def infer(pairs: pl.DataFrame) -> tuple[str, ...]:
    """The public networks and hosts that are the site's own, from pairs of `src_ip` and `dst_ip`.

    A sensor sees traffic with one end at home, so a pair with a private end says nothing of its other end.
    """
    private = Networks(PRIVATE)
    public = pairs.filter(*(private.sides(end) == Side.OUTSIDE for end in pairs))
    both_ways = pl.concat(
        public.select(host=host, peer=peer) for host, peer in (pairs.columns, pairs.columns[::-1])
    )
    addresses = both_ways["host"].unique()
    keys = address_keys(addresses)
    host, peer = (pl.col(name).replace(addresses, keys) for name in ("host", "peer"))
    left = both_ways.select(
        "host",
        network=_prefix(host, 24, 64),
        peer_network=_prefix(peer, 24, 64),
        region=_prefix(peer, 16, 32),
    )
    found: list[str] = []
    while left.height:
        standing = left.group_by("network").agg(pl.n_unique("region"), pl.col("host").unique().sort())
        network, regions, hosts = standing.sort("region", "network").row(-1)
        if regions < FEWEST_REGIONS:
            break
        whole = ip_network((hosts[0], 64 if ":" in hosts[0] else 24), strict=False)
        found += [str(whole)] if len(hosts) >= FEWEST_FOR_NETWORK else hosts
        # These pairs are now explained, and so say nothing of their other ends.
        left = left.filter(pl.col("network") != network, pl.col("peer_network") != network)
    return tuple(sorted(found))


def _prefix(key: pl.Expr, ipv4_bits: int, ipv6_bits: int) -> pl.Expr:
    """The start of an address key: its family, then a digit for every four bits."""
    return key.str.head(1 + pl.when(key.str.starts_with("4")).then(ipv4_bits // 4).otherwise(ipv6_bits // 4))
