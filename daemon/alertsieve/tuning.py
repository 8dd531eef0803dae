"""The false positives that a sensor could safely stop logging, as suppressions in its own syntax."""

import ipaddress
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl
from sqlalchemy import Connection

from alertsieve import times
from alertsieve.features.sides import Side, networks_of
from alertsieve.patterns import matching
from alertsieve.text import counted, plain
from alertsieve.times import Time
from alertsieve_db.queries.desk import history, labels, summaries
from alertsieve_db.queries.filters import Filter

_COLUMNS = (
    *("group_id", "gid", "sid", "signature", "family", "src_ip", "dst_ip", "src_name", "dst_name"),
    *(
        "first_seen",
        "last_seen",
        "alert_count",
        "suppressed_count",
        "open_count",
        "true_count",
        "false_count",
    ),
)
_IS_FALSE = (pl.col("false_count") > 0) & (pl.col("true_count") == 0)
_IS_TRUSTED = _IS_FALSE.fill_null(value=False) | (
    pl.col("pattern").is_not_null()
    & (pl.col("suppressed_count") == pl.col("alert_count"))
    & pl.col("true_count").is_null()
)
_KEY = ("gid", "sid", "track", "ip")
_LARGEST_SNORT3_GID = 8129
_LONGEST_MESSAGE = 120
_HEADING = "Proposed by alertsieve tune. A sensor never logs what these match: read each before you use it."
_BLOCKS = pl.col("action").str.contains(
    "(?i)drop|block|reject|reset|react|rewrite|den[yi]|prevent|discard|quarantin"
) & ~pl.col("action").str.contains("(?i)^(?:not|un)")


@dataclass(frozen=True)
class Suppression:
    gid: int
    sid: int
    track: str
    # An address, or a network that a pattern covers.
    ip: str
    pattern: int | None
    signature: str | None
    # The evidence: everything in history, on any sensor, that it matches.
    groups: int
    alerts: int
    labelled_false: int
    open_alerts: int
    first_seen: Time
    last_seen: Time
    # Of those groups, how many neither a false label nor a pattern vouches for. With any, it is not proposed.
    doubtful_groups: int
    # Its source has taken part in a true positive. Then it is not proposed either.
    source_attacked: bool
    # The sensor blocked an alert that it matches, or would have. Looked for only if all else allows it.
    blocked: bool

    def objection(self, syntax: str) -> str | None:
        """Return why it must not be proposed in a sensor's syntax, or None."""
        if self.doubtful_groups:
            return f"it would also hide {counted(self.doubtful_groups, 'group')} not labelled false"
        if self.source_attacked:
            return "that source has a true positive"
        if self.open_alerts:
            return f"it matches {counted(self.open_alerts, 'open alert')}, which nobody has reviewed"
        if self.blocked:
            return "the sensor blocks such traffic, or would inline, and might go on doing so with no alert"
        if syntax == "snort3" and self.gid > _LARGEST_SNORT3_GID:
            return f"Snort 3 refuses a gid above {_LARGEST_SNORT3_GID} in a suppression"
        return None


def candidates(connection: Connection, match: Filter, least_labelled: int) -> list[Suppression]:
    """The narrower suppression for each false group that matches; those that hide most come first."""
    # To a sensor, generator 0 and signature 0 mean every rule.
    false = summaries.find_active(connection, match, _COLUMNS, labelled=True).filter(
        _IS_FALSE, pl.col("gid") > 0, pl.col("sid") > 0
    )
    if false.is_empty():
        return []
    stored = _with_patterns(connection, summaries.groups_of_sids(connection, false["sid"].unique(), _COLUMNS))
    reach = (
        _by_side(stored)
        .group_by(_KEY)
        .agg(
            signature=pl.col("signature").sort_by("last_seen").last(),
            groups=pl.len(),
            alerts=pl.sum("alert_count"),
            labelled_false=pl.sum("false_count"),
            open_alerts=pl.sum("open_count"),
            first_seen=pl.min("first_seen"),
            last_seen=pl.max("last_seen"),
            doubtful_groups=(~_IS_TRUSTED).sum(),
        )
    )
    attackers = labels.true_positive_hosts(connection)["src_ip"].drop_nulls()
    attackers = pl.concat([attackers, networks_of(attackers)])
    narrower = (
        _by_side(stored.join(false, on="group_id", how="semi"))
        .filter("is_apt")
        .select("group_id", "pattern", *_KEY)
        .join(reach, on=_KEY)
        # On a tie, trust the one source rather than blind the sensor to all who attack the destination.
        .sort("groups", pl.col("track") != "by_src")
        .unique("group_id", keep="first")
        .drop("group_id")
        .sort("pattern", nulls_last=True)
        .unique(_KEY, keep="first")
        .filter(pl.col("labelled_false") >= least_labelled)
        .with_columns(source_attacked=(pl.col("track") == "by_src") & pl.col("ip").is_in(attackers.implode()))
    )
    allowed = narrower.filter(
        pl.col("doubtful_groups") == 0, pl.col("open_alerts") == 0, ~pl.col("source_attacked")
    )
    blocked = _blocked(connection, _by_side(stored).join(allowed, on=_KEY, how="semi"))
    narrower = narrower.join(blocked, on=_KEY, how="left").with_columns(pl.col("blocked").fill_null(False))
    return [Suppression(**row) for row in narrower.sort(-pl.col("alerts"), *_KEY).iter_rows(named=True)]


def _blocked(connection: Connection, matched: pl.DataFrame) -> pl.DataFrame:
    """Return the suppressions that match a blocked alert, given the groups that each one matches."""
    if matched.height:
        actions = history.sensor_actions(connection, tuple(matched["group_id"].unique()))
        matched = matched.join(actions.filter(_BLOCKS), on="group_id", how="semi")
    return matched.select(_KEY).unique().with_columns(blocked=True)


def _with_patterns(connection: Connection, groups: pl.DataFrame) -> pl.DataFrame:
    """The groups, each with the active `pattern` that covers it, if any."""
    # A sensor cannot suppress by name, so a pattern that is wide only for its names gains nothing here.
    applies = pl.col("is_active") & pl.col("covers_hosts") & ~pl.col("needs_name")
    return groups.hstack(matching.current(connection).place(groups).drop("family")).with_columns(
        pattern=pl.when(applies).then("pattern_id")
    )


def _by_side(groups: pl.DataFrame) -> pl.DataFrame:
    """A row for each suppression that would match a group, and whether it `is_apt` to propose for it."""
    rows = []
    for end in ("src", "dst"):
        has_pattern = pl.col("pattern").is_not_null()
        is_wide = has_pattern & (pl.col(f"any_{end}") | pl.col(f"by_{end}_network"))
        # The next host from outside will be another, so listing the past ones is no use.
        is_anyone = pl.col(f"any_{end}") & (pl.col(f"{end}_side") == int(Side.OUTSIDE))
        for ip, is_apt in ((f"{end}_ip", ~is_wide), (f"{end}_network", is_wide & ~is_anyone)):
            rows.append(groups.with_columns(track=pl.lit(f"by_{end}"), ip=ip, is_apt=is_apt))
    return pl.concat(rows).drop_nulls("ip")


def threshold_lines(suppressions: Sequence[Suppression], syntax: str) -> Iterator[str]:
    """A sensor's configuration, with alert text only inside comments. Snort 2 and Suricata spell it alike."""
    if syntax == "snort3":
        yield from (f"-- {_HEADING}", "suppress =", "{")
        for each in suppressions:
            yield from (f"    -- {line}" for line in _evidence(each))
            rule = f"gid = {each.gid:d}, sid = {each.sid:d}"
            yield f"    {{ {rule}, track = '{each.track}', ip = '{_ip(each)}' }},"
        yield "}"
        return
    yield f"# {_HEADING}"
    for each in suppressions:
        yield from ("", *(f"# {line}" for line in _evidence(each)))
        yield f"suppress gen_id {each.gid:d}, sig_id {each.sid:d}, track {each.track}, ip {_ip(each)}"


def _ip(suppression: Suppression) -> str:
    parse = ipaddress.ip_network if "/" in suppression.ip else ipaddress.ip_address
    return str(parse(suppression.ip.partition("%")[0]))


def _evidence(each: Suppression) -> Iterator[str]:
    # The closing quote keeps a last backslash from joining the next line to this one.
    message = plain(each.signature or "").encode("ascii", "backslashreplace").decode()
    yield f'"{message[:_LONGEST_MESSAGE]}"'
    yield (
        f"Matches {counted(each.alerts, 'alert')} in {counted(each.groups, 'group')}, "
        f"{times.readable(each.first_seen)[:10]} to {times.readable(each.last_seen)[:10]}: "
        f"{each.labelled_false:,} labelled false, none true, {each.open_alerts:,} open."
    )
    if each.pattern:
        yield f"From pattern {each.pattern:d}, without its checks of subjects, rates and hosts."
    if each.track == "by_dst":
        target = "network" if "/" in each.ip else "host"
        yield f"It will also hide this signature from any new source to this {target}."
