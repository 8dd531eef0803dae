"""Labelling stored alerts from a DARPA list of connections."""

from dataclasses import replace

import polars as pl

from alertsieve import times
from alertsieve.errors import UserError
from alertsieve.feedback import ranges
from alertsieve_db.database import Database
from alertsieve_db.queries import selection
from alertsieve_db.queries.filters import Filter

# The list has whole seconds, cut off at both the start and the duration.
SLACK_BEFORE, SLACK_AFTER = times.SECOND, 2 * times.SECOND
# Every time zone is a whole number of these from every other.
OFFSET_STEP = 15 * times.MINUTE
CONVINCING = 0.02
_ZONES_APART = 26 * times.HOUR
_COLUMNS = (*ranges.ALERT_COLUMNS, "protocol", "src_ip", "src_port", "dst_ip", "dst_port")
_HOSTS = ["src_ip", "dst_ip"]
_ENDS = [*_HOSTS, "src_port", "dst_port"]


def label_alerts(
    database: Database, connections: pl.DataFrame, match: Filter, *, literal: bool = False
) -> pl.DataFrame:
    """The stored alerts of the list's period, with `is_true` and `attack_type`.

    `literal` matches as the ANFIS paper does: in one direction, and whatever the time.
    """
    first, last = connections.select(pl.min("start") - SLACK_BEFORE, pl.max("end") + SLACK_AFTER).row(0)
    nearby = replace(
        match,
        since=max(first - _ZONES_APART, match.since or 0),
        until=min(last + _ZONES_APART, match.until or 1 << 62),
    )
    alerts = _fetch(database, nearby)
    both_ways = _either_direction(connections)
    fitting = _matches(alerts, both_ways).height
    offset, fitting_if_moved = _best_offset(alerts if fitting else _fetch(database, match), both_ways)
    # Periodic traffic matches by chance under a wrong clock, so a far better offset also stops us.
    if not fitting or (offset and fitting_if_moved > 2 * fitting):
        raise UserError(_clock_complaint(fitting, offset, fitting_if_moved))

    alerts = alerts.filter(pl.col("time").is_between(first, last))
    if literal:
        attacks = connections.drop_nulls("attack_type").unique(_ENDS, keep="first")
        found = alerts.join(attacks, on=_ENDS, nulls_equal=True).select("id", "attack_type")
    else:
        found = _matches(alerts, both_ways.drop_nulls("attack_type"))
    return alerts.join(found, on="id", how="left").with_columns(is_true=pl.col("attack_type").is_not_null())


def _fetch(database: Database, match: Filter) -> pl.DataFrame:
    with database.read() as connection:
        alerts = selection.find_alerts(connection, match, _COLUMNS)
    return alerts.with_columns(pl.col("protocol").str.to_uppercase())


def _either_direction(connections: pl.DataFrame) -> pl.DataFrame:
    swapped = {"src_ip": "dst_ip", "dst_ip": "src_ip", "src_port": "dst_port", "dst_port": "src_port"}
    return pl.concat([connections, connections.rename(swapped).select(connections.columns)])


def _matches(alerts: pl.DataFrame, connections: pl.DataFrame) -> pl.DataFrame:
    """The `id` of each alert that falls in a connection, with that connection's `attack_type`."""
    portless = pl.col("src_port").is_null()
    found = [
        _during(alerts, connections.filter(~portless), _ENDS),
        _during(alerts, connections.filter(portless), [*_HOSTS, "protocol"]),
        # Fragments have no ports to compare.
        _during(alerts.filter(portless), connections.filter(~portless), [*_HOSTS, "protocol"]),
    ]
    return pl.concat(found).unique("id", keep="first")


def _during(alerts: pl.DataFrame, connections: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    # Of the connections begun so far, the one that ends last is the one to compare with.
    outlasting = connections.sort("start").filter(pl.col("end") == pl.col("end").cum_max().over(keys))
    periods = outlasting.select(*keys, "attack_type", "end", time=pl.col("start") - SLACK_BEFORE)
    candidates = alerts.select("id", "time", *keys).join(periods, on=keys, how="semi").sort("time")
    begun = candidates.join_asof(periods, on="time", by=keys, check_sortedness=False)
    return begun.filter(pl.col("time") <= pl.col("end") + SLACK_AFTER).select("id", "attack_type")


def _best_offset(alerts: pl.DataFrame, connections: pl.DataFrame) -> tuple[int, int]:
    """How far the alerts' clock seems to be ahead of the list's, and how many would match if it were."""
    distinctive = connections.drop_nulls("src_port").filter(pl.len().over(_ENDS) == 1)
    pairs = alerts.join(distinctive, on=_ENDS)
    if pairs.is_empty():
        first_listed = connections.group_by(_HOSTS).agg(pl.min("start"))
        pairs = alerts.group_by(_HOSTS).agg(pl.min("time")).join(first_listed, on=_HOSTS)
    if pairs.is_empty():
        return 0, 0
    ahead = pl.col("time") - pl.col("start")
    in_steps = ((ahead + OFFSET_STEP // 2) // OFFSET_STEP * OFFSET_STEP).mode().min()
    in_seconds = ahead.quantile(0.25, "lower").cast(pl.Int64) // times.SECOND * times.SECOND
    fits = {
        offset: _matches(alerts.with_columns(pl.col("time") - offset), connections).height
        for offset in {pairs.select(guess).item() for guess in (in_steps, in_seconds)}
    }
    best = max(fits, key=lambda offset: fits[offset] * (2 if offset % OFFSET_STEP == 0 else 1))
    # Two unrelated logs of one network share a few connections at some offset.
    is_convincing = fits[best] >= CONVINCING * min(alerts.height, connections.height / 2)
    return (best, fits[best]) if is_convincing else (0, 0)


def _clock_complaint(fitting: int, offset: int, fitting_if_moved: int) -> str:
    found = f"only {fitting:,} stored alerts match a" if fitting else "no stored alert matches any"
    if not fitting_if_moved:
        return (
            f"{found} listed connection at any clock offset: "
            "is this the list for these alerts? Nothing was labelled"
        )
    distance = abs(offset)
    days = distance // times.DAY
    is_a_zone = not days and offset % OFFSET_STEP == 0
    amount = f"{distance / times.HOUR:g} hours" if is_a_zone else times.span(distance)
    clock = f"{'+' if offset > 0 else '-'}{distance // times.HOUR:02d}:{distance // times.MINUTE % 60:02d}"
    advice = "the alerts' --year" if days > 300 else "--timezone, here and when ingesting"
    return (
        f"{found} listed connection, so nothing was labelled. With the list's times {amount} "
        f"{'later' if offset > 0 else 'earlier'} (offset {clock}), "
        f"{fitting_if_moved:,} would match: check {advice}"
    )
