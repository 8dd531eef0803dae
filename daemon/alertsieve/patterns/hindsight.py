"""Hindsight: releasing what was lately hidden between hosts that turn suspect, or are labelled true."""

import polars as pl
from sqlalchemy import Connection

from alertsieve import times
from alertsieve.alerts import DST_END, PAIR, SRC_END
from alertsieve.patterns.signs import IS_ROUTINE, REACH
from alertsieve.triage.verdicts import VETO_WORDS
from alertsieve_db.database import Database
from alertsieve_db.queries import hindsight, selection
from alertsieve_db.queries.desk import labels
from alertsieve_db.queries.filters import Filter
from alertsieve_db.queries.ingest import streams
from alertsieve_db.schema.decisions import Decision

ORIGIN = "hindsight"
# A true label reaches this far around its alert, and as far back from the moment of labelling.
LABEL_REACH = times.DAY

GUESSED = (Decision.SUPPRESS_PATTERN, Decision.SUPPRESS_MODEL)


def after_signs(connection: Connection, stream_id: int, signs: pl.DataFrame, groups: pl.DataFrame) -> int:
    """Set down for release what these groups hid just before a sign under their `key`, and say how much."""
    match = Filter(groups=tuple(groups["group_id"].unique()), since=signs.select(pl.min("at")).item() - REACH)
    hidden = _hidden(connection, match, GUESSED).filter(pl.col("stream_id") == stream_id)
    following = (
        hidden.join(groups, on="group_id")
        .sort("id")
        .join_asof(
            signs.with_columns(sign_id="id").sort("id"),
            on="id",
            by="key",
            strategy="forward",
            check_sortedness=False,
        )
    )
    due = (
        following.filter(pl.col("time") >= pl.col("at") - REACH)
        .sort("sign_id", "veto")
        .unique("id", keep="first")
    )
    words = pl.col("veto").replace_strict(VETO_WORDS, return_dtype=pl.String)
    hindsight.add_due(connection, due.with_columns(note=pl.format("at alert {}, {}", "sign_id", words)))
    return due.height


def after_true_label(connection: Connection, action_id: int, true: pl.DataFrame, now: int) -> None:
    """Set down for release what was hidden between the hosts of `true` ranges, on any sensor."""
    due = between_hosts(connection, true, (*GUESSED, Decision.SUPPRESS_LABEL), LABEL_REACH, now)
    note = f"action {action_id} labelled an alert between these hosts true"
    hindsight.add_due(connection, due.with_columns(note=pl.lit(note)))


def between_hosts(
    connection: Connection, ranges: pl.DataFrame, decisions: tuple[Decision, ...], reach: int, now: int
) -> pl.DataFrame:
    """What is hidden between the hosts of some ranges, within `reach` of their last alerts or of `now`."""
    ids = tuple(ranges["group_id"].unique())
    ends = selection.find_groups(
        connection, Filter(groups=ids), ["group_id", "src_ip", "dst_ip", "src_name", "dst_name"]
    )
    pairs = (
        ends.select("group_id", SRC_END, DST_END)
        .join(ranges, on="group_id")
        .group_by(PAIR)
        .agg(first=pl.min("last_time") - reach, last=pl.max("last_time") + reach)
    )
    since = min(pairs.select(pl.min("first")).item(), now - reach)
    groups = hindsight.hiding_among_hosts(connection, ids, since).with_columns(PAIR).join(pairs, on="pair")
    match = Filter(groups=tuple(groups["group_id"]), since=since)
    hidden = _hidden(connection, match, decisions)
    is_near = pl.col("time").is_between("first", "last") | (pl.col("time") >= now - reach)
    return hidden.join(groups, on="group_id").filter(is_near)


def _hidden(connection: Connection, match: Filter, decisions: tuple[Decision, ...]) -> pl.DataFrame:
    columns = ("ordinal", "stream_id", "src_ip", "dst_ip", "src_name", "dst_name")
    hidden = hindsight.hidden_unlabelled(connection, match, decisions, *columns)
    return hidden.with_columns(SRC_END, DST_END).filter(~IS_ROUTINE)


def release_due(database: Database) -> tuple[pl.DataFrame, dict[int, int]]:
    """Release what has been set down, with one action for each cause.

    Returns those alerts, and the revision to which that moved each of their sensors.
    """
    with database.read() as connection:
        if (due := hindsight.due(connection)).is_empty():
            return due.with_columns(group_id="id"), {}
    with database.write() as connection:
        labels.take_turn(connection)
        due = hindsight.due(connection)
        match = Filter(ids=tuple(due["id"].sort()))
        sensor_ids = selection.find_alerts(connection, match, ["sensor_id"])["sensor_id"].unique()
        streams.lock_sensors(connection, sensor_ids)
        hidden = labels.suppressed_alerts(connection, match).join(due, on="id").sort("id")
        for alerts in hidden.partition_by("note"):
            signed = {"who": "alertsieve", "source": ORIGIN, "note": alerts["note"][0], "at": times.now()}
            labels.add_releases(connection, alerts, labels.begin_action(connection, kind="release", **signed))
        # Nobody can have seen these releases, so all of them are open.
        counts = hidden.group_by("group_id").len()
        groups = selection.find_groups(
            connection, Filter(groups=tuple(counts["group_id"])), ["group_id", "open_count", "open_released"]
        )
        reopened = groups.join(counts, on="group_id").select(
            pl.col("open_count", "open_released") + pl.col("len"), id="group_id"
        )
        labels.update_groups(connection, reopened)
        hindsight.remove_due(connection, due["id"])
        return hidden, {sensor: streams.revision(connection, sensor) for sensor in sensor_ids}
